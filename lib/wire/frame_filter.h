/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Choosing frames by the bits of their headers. */

#include <stdbool.h>

#include "wire/bits.h"

/* Where a match counts its offset from. A frame that lacks the header does not match. */
enum match_anchor {
	MATCH_FRAME,
	MATCH_VLAN, /* the priority bits of a tag */
	MATCH_IPV4, /* the header that follows any VLAN tags */
	MATCH_IPV6,
};

struct frame_match {
	uint128 value, ignored;
	enum match_anchor anchor;
	uint32_t vlan; /* which tag, from 0 for the outermost */
	uint32_t bit_offset, bits;
	bool negate;
};

/* A frame passes if it meets every match. */
struct frame_filter {
	const struct frame_match *matches;
	uint32_t match_count;
	uint32_t snap_length; /* how much to keep of it; 0 for all */
};

bool frame_filter_passes(const struct frame_filter *filter, const uint8_t *frame, unsigned length);
