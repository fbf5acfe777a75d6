/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/overhead.h"

#include "wire/frame.h"

/* Of a message that takes one frame. */
static uint32_t extension_bytes(const struct overhead *overhead, enum verb verb)
{
	bool writes = verb == VERB_WRITE || verb == VERB_WRITE_IMMEDIATE;
	bool immediate = verb == VERB_WRITE_IMMEDIATE || verb == VERB_SEND_IMMEDIATE;

	if (verb == VERB_READ)
		return overhead->response;
	return (writes ? overhead->write : 0) + (immediate ? overhead->immediate : 0);
}

uint32_t overhead_longest_frame(const struct overhead *overhead, enum verb verb, uint32_t mtu)
{
	return overhead->data + extension_bytes(overhead, verb) + mtu;
}

uint64_t overhead_message_wire_bytes(const struct overhead *overhead, enum verb verb,
                                     uint64_t bytes, uint32_t mtu)
{
	uint64_t frames = bytes ? (bytes - 1) / mtu + 1 : 1;
	uint32_t extensions = extension_bytes(overhead, verb);

	if (verb == VERB_READ && frames > 1)
		extensions *= 2;
	return bytes + -bytes % 4 + frames * (overhead->data + FCS_BYTES + PREAMBLE_GAP_BYTES) +
	       extensions;
}

double overhead_payload_share(const struct overhead *overhead, uint32_t mtu)
{
	return (double)mtu / frame_wire_bytes(overhead->data + mtu);
}
