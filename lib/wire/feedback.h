/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * rocemu's own feedback trailer. Switches add their telemetry to a data frame's, and the ACK brings
 * it back. It follows the IP packet, which it leaves as it was, ICRC and all.
 * docs/reference/telemetry.rst gives the format.
 *
 * A long frame is "folded", so that its payload still need not be stored:
 *
 *   on the wire   | headers | payload | ICRC | feedback |
 *   stored        | headers | feedback |                     with the ICRC in frame.trailer
 *
 * Folded or whole, a frame's stored bytes end with its feedback trailer.
 */

#include "wire/packet.h"

#define FEEDBACK_MAX_HOPS 8
#define FEEDBACK_HOP_BYTES 12
#define FEEDBACK_BYTES(room) (FEEDBACK_HOPS + FEEDBACK_HOP_BYTES * (room))
#define FEEDBACK_MAX_BYTES FEEDBACK_BYTES(FEEDBACK_MAX_HOPS)

#define FEEDBACK_MAGIC 0xfeed

enum feedback_offset {
	FEEDBACK_KIND = 2,
	FEEDBACK_HOP_COUNTS = 3, /* the room for hops in the high four bits, and the hops filled */
	FEEDBACK_PATH = 4,
	FEEDBACK_MARKS = 6,
	FEEDBACK_TIME = 8,
	FEEDBACK_RECEIVER_WORD = 12,
	FEEDBACK_HOPS = 16,
};

enum feedback_kind {
	FEEDBACK_OUTBOUND = 1,
	FEEDBACK_ECHO = 2, /* switches leave it alone */
};

struct feedback_hop {
	double speed_bps;
	uint64_t queue_bytes;
	uint32_t time_ns, wire_bytes; /* both wrap */
};

static inline unsigned feedback_room(const uint8_t *feedback)
{
	return feedback[FEEDBACK_HOP_COUNTS] >> 4;
}

static inline unsigned feedback_hop_count(const uint8_t *feedback)
{
	return feedback[FEEDBACK_HOP_COUNTS] & 0xf;
}

static inline unsigned feedback_bytes(const uint8_t *feedback)
{
	return FEEDBACK_BYTES(feedback_room(feedback));
}

/* Where in frame->data a RoCEv2 frame has a feedback trailer, sound or not; or 0. */
static inline unsigned feedback_offset(const struct frame *frame, const struct packet *packet)
{
	unsigned after = frame->length - packet->end;

	if (after < FEEDBACK_BYTES(0) || !packet_is_roce(frame, packet) ||
	    frame->stored < packet->l4 + UDP_BYTES + after)
		return 0;
	return load_be16(frame->data + frame->stored - after) == FEEDBACK_MAGIC
	               ? frame->stored - after
	               : 0;
}

/* `offset` is from feedback_offset(). Only a sound trailer may be read or changed. */
bool feedback_is_sound(const struct frame *frame, unsigned offset);

/*
 * Lengthen a frame that has just been built, and whose IP packet ends at `end`, by a trailer of
 * `bytes`. Returns the place for it.
 */
uint8_t *feedback_append(struct frame *frame, unsigned end, unsigned bytes, const uint8_t *pattern);

/* A trailer on its way out, with no hops yet. */
void feedback_begin(uint8_t *feedback, unsigned room, uint32_t time_ns);

/* It has room for a hop. Once it is full, the hop takes the last place. */
void feedback_add_hop(uint8_t *feedback, const struct feedback_hop *hop, uint64_t port_id);
struct feedback_hop feedback_hop_at(const uint8_t *feedback, unsigned index);

/* What a folded frame has after its payload: the ICRC and the feedback trailer. */
#define FRAME_TAIL_MAX_BYTES (4U + FEEDBACK_MAX_BYTES)
struct frame_tail {
	uint8_t bytes[FRAME_TAIL_MAX_BYTES];
	unsigned length;
};

/* If the frame is folded, copy out its tail and leave only its headers stored. */
bool feedback_unfold(struct frame *frame, struct frame_tail *tail);
