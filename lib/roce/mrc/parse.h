/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The checks of an MRC frame, and then its fields. The readers take the BTH of a sound frame. */

#include "roce/mrc/headers.h"
#include "roce/parse.h"

/* As roce_parse(). A trimmed frame is not sound. */
enum roce_verdict mrc_parse(const struct frame *frame, const struct packet *packet,
                            bool read_payload, const struct payload *payload,
                            struct roce_packet *out);

/* Whether what a switch has left of a WRITE's frame is enough, and fit, to draw a NACK. */
bool mrc_trimmed_is_sound(const struct frame *frame, const struct packet *packet);

/* These two also read a sound trimmed frame. The timestamp is 0 if it has none. */
struct mrc_head mrc_read_head(const struct frame *frame, const struct packet *packet);
uint16_t mrc_read_timestamp(const struct frame *frame, const struct packet *packet);

struct mrc_write mrc_read_write(const struct roce_packet *packet);
struct mrc_sack mrc_read_sack(const uint8_t *bth);
struct mrc_nack mrc_read_nack(const uint8_t *bth);
struct mrc_probe mrc_read_probe(const uint8_t *bth);

static inline uint16_t mrc_read_udp_bytes(const uint8_t *bth)
{
	return load_be16(bth - UDP_BYTES + 4);
}
