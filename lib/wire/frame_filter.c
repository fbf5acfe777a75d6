/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/frame_filter.h"

#include "wire/packet.h"

static bool find_anchor(const struct frame_match *match, const uint8_t *frame, unsigned length,
                        unsigned *offset)
{
	unsigned network = network_header_offset(frame, length);

	if (match->anchor == MATCH_FRAME) {
		*offset = 0;
		return true;
	}
	if (match->anchor == MATCH_VLAN) {
		*offset = ETHERNET_BYTES + match->vlan * VLAN_BYTES;
		return *offset < network;
	}
	*offset = network;
	return network <= length && load_be16(frame + network - 2) ==
	                                    (match->anchor == MATCH_IPV4 ? ETHER_IPV4 : ETHER_IPV6);
}

static bool meets(const struct frame_match *match, const uint8_t *frame, unsigned length)
{
	unsigned anchor;

	if (!find_anchor(match, frame, length, &anchor) ||
	    8 * anchor + match->bit_offset + match->bits > 8 * length)
		return false;

	uint128 found = load_bits(frame + anchor, match->bit_offset, match->bits);

	return !((found ^ match->value) & ~match->ignored) != match->negate;
}

bool frame_filter_passes(const struct frame_filter *filter, const uint8_t *frame, unsigned length)
{
	for (uint32_t i = 0; i < filter->match_count; i++)
		if (!meets(&filter->matches[i], frame, length))
			return false;
	return true;
}
