/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What follows the headers of every raw frame but a pause frame, at an even offset. It fits a
 * 64-byte frame with a VLAN tag, IPv4 and UDP.
 *
 *   | magic (2) | flow (2) | sequence (4) | picoseconds at which the last bit left (6) |
 */

#include "nic/raw/settings.h"

#define RAW_TAG_BYTES 14
#define RAW_TAG_MAGIC 0xe3c5
#define RAW_MAX_FLOWS 65536
#define RAW_TAG_TIME_MASK ((UINT64_C(1) << 48) - 1)

struct raw_tag {
	uint32_t flow;
	uint32_t sequence;
	time_ps sent; /* the low 48 bits */
};

/* Where a plan's tags can be: their distances from the end of the VLAN tags, nearest first. */
struct raw_tag_places {
	uint32_t count;
	uint16_t distances[RAW_HEADER_MAX_BYTES / 2 + 1];
};

static inline unsigned raw_tag_offset(const struct raw_flow_settings *flow)
{
	return flow->header_bytes + flow->header_bytes % 2;
}

/* The shortest frame that the flow can send, with its FCS. */
static inline uint32_t raw_least_frame_bytes(const struct raw_flow_settings *flow)
{
	return FCS_BYTES + flow->padding +
	       (raw_flow_sends_pauses(flow) ? flow->header_bytes
	                                    : raw_tag_offset(flow) + RAW_TAG_BYTES);
}

struct raw_tag_places raw_tag_places_of(const struct raw_flow_settings *flows, uint32_t count);

/* The offset of the frame's tag if it is of one of these flows, and otherwise 0. */
unsigned raw_tag_find(const struct raw_tag_places *places, const struct raw_flow_settings *flows,
                      uint32_t flow_count, const struct frame *frame, const struct packet *packet);

/* Returns its share of an Internet checksum. */
static inline uint64_t raw_tag_write(uint8_t *at, const struct raw_tag *tag)
{
	uint32_t flow = (uint32_t)RAW_TAG_MAGIC << 16 | tag->flow;

	store_be64(at, (uint64_t)flow << 32 | tag->sequence);
	store_be16(at + 8, (uint16_t)(tag->sent >> 32));
	store_be32(at + 10, (uint32_t)tag->sent);
	return (uint64_t)flow + tag->sequence + (uint16_t)(tag->sent >> 32) + (uint32_t)tag->sent;
}

static inline bool raw_tag_read_at(const struct frame *frame, unsigned offset, struct raw_tag *tag)
{
	const uint8_t *at = frame->data + offset;

	if (offset + RAW_TAG_BYTES > frame->stored || load_be16(at) != RAW_TAG_MAGIC)
		return false;
	tag->flow = load_be16(at + 2);
	tag->sequence = load_be32(at + 4);
	tag->sent = (time_ps)load_be16(at + 8) << 32 | load_be32(at + 10);
	return true;
}

/* For the frames of flows whose last header is their only UDP header. */
static inline bool raw_tag_read(const struct frame *frame, const struct packet *packet,
                                struct raw_tag *tag)
{
	return packet->protocol == PROTOCOL_UDP &&
	       raw_tag_read_at(frame, packet->l4 + UDP_BYTES, tag);
}

/* The whole time at which it was sent, if that is within 140 s of its arrival. */
static inline time_ps raw_tag_sent(const struct raw_tag *tag, time_ps arrived)
{
	time_ps half = RAW_TAG_TIME_MASK / 2;

	return arrived + half - ((arrived + half - tag->sent) & RAW_TAG_TIME_MASK);
}

/* Right up to 140 s. A wall clock hands frames over a little early, which counts as no delay. */
static inline time_ps raw_tag_delay(const struct raw_tag *tag, time_ps arrived)
{
	time_ps delay = (arrived - tag->sent) & RAW_TAG_TIME_MASK;

	return delay > RAW_TAG_TIME_MASK / 2 ? 0 : delay;
}
