/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What frames carry besides their payload. Each transport states its share; see transports.h. */

#include <stdbool.h>

#include "wire/work.h"

/* In bytes, without the FCS. */
struct overhead {
	uint16_t data; /* of every data frame */
	uint16_t ack;  /* a whole acknowledgement */
	/* What some data frames have as well. */
	uint16_t write;     /* the first of a WRITE */
	uint16_t immediate; /* the last of a message with immediate data */
	uint16_t response;  /* the first and the last of a READ's response */
};

/* With `outer_bytes` around the transport's own: headers before them, or a trailer behind. */
static inline struct overhead overhead_within(struct overhead overhead, unsigned outer_bytes)
{
	overhead.data += outer_bytes;
	overhead.ack += outer_bytes;
	return overhead;
}

/* The longest data frame of `verb`, without the FCS. */
uint32_t overhead_longest_frame(const struct overhead *overhead, enum verb verb, uint32_t mtu);

/* What the data frames of one message take of the line. For a READ, they are the response. */
uint64_t overhead_message_wire_bytes(const struct overhead *overhead, enum verb verb,
                                     uint64_t bytes, uint32_t mtu);

/* The share of the line that is payload, in a long message. */
double overhead_payload_share(const struct overhead *overhead, uint32_t mtu);
