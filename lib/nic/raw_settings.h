/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A stateless OTG flow, in plain units. */

#include "wire/packet.h"

#define RAW_HEADER_MAX_BYTES 96

/* A header field that changes from frame to frame. */
struct raw_field {
	uint16_t bit_offset;           /* from the start of the frame */
	uint16_t bits;                 /* at most 128 */
	uint32_t count;                /* values, before they repeat */
	unsigned __int128 *values;     /* a list, or NULL for start + i * step */
	unsigned __int128 start, step; /* modulo 2^bits */
};

struct raw_flow_settings {
	const char *name;
	uint32_t tx_port;
	uint32_t *rx_ports; /* where its frames count as received; none means anywhere */
	uint32_t rx_port_count;
	/* With a NIC, the destination MAC is that NIC's next hop towards `towards`. */
	uint32_t nic;
	struct ip_addr towards;

	/* The first frame's headers. Lengths and checksums are filled in when it is sent. */
	uint8_t header[RAW_HEADER_MAX_BYTES];
	uint32_t header_bytes;
	struct raw_field *fields;
	uint32_t field_count;
	uint32_t frame_bytes; /* with the FCS */
	int priority;         /* from `pfc_queue`; -1: by each frame's DSCP, else its VLAN tag */

	double frames_per_second;
	time_ps delay;
	time_ps duration;     /* or TIME_NEVER */
	uint64_t frame_count; /* or 0 for no limit */
	bool cut_through;     /* the API gives its latency from first bit out, not from last */
};
