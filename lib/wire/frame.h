/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/time.h"

#define FCS_BYTES 4
#define MIN_FRAME_BYTES 60 /* without the FCS */
#define PREAMBLE_BYTES 8
#define PREAMBLE_GAP_BYTES 20
#define PRIORITIES 8

/*
 * A buffer this long holds the stored part of any frame. A connection-manager message needs the
 * second, as does a frame with a feedback trailer or a long stack of raw headers.
 */
#define FRAME_HEAD_BYTES 128
#define FRAME_CM_HEAD_BYTES 384
#define FRAME_PATTERN_BYTES 16384 /* no frame is longer */

/*
 * A view of one Ethernet frame. The frames of a run share one pattern, which gives the byte at each
 * offset from a frame's start, so a frame need not store its payload. A NULL pattern is all zeros.
 *
 *   |<-- stored, at data -->|<- pattern ->|<- trailer ->|
 *   |<-------------------- length --------------------->|
 *
 * If stored < length, the last four bytes are `trailer` (the ICRC, in memory order; 0 for other
 * traffic) and stored <= length - 4. Otherwise the whole frame is at `data`. Whoever builds a frame
 * may scribble on its buffer up to FRAME_HEAD_BYTES, but leaves the pattern beyond `stored` there.
 * A frame with a feedback trailer is stored in a way of its own; see feedback.h.
 */
struct frame {
	uint8_t *data;
	time_ps time; /* when its last bit left or arrived */
	uint32_t trailer;
	uint16_t length; /* without the FCS */
	uint16_t stored;
	/* Free for a switch to use while it holds the frame. */
	uint32_t hash;
	uint16_t port;
	uint8_t priority;
	uint8_t flags;
};

/* Both lengths, for comparing at once. */
static inline uint32_t frame_lengths(const struct frame *frame)
{
	return frame->length | (uint32_t)frame->stored << 16;
}

/* What byte counters count. */
static inline uint32_t frame_counted_bytes(uint32_t length)
{
	return (length < MIN_FRAME_BYTES ? MIN_FRAME_BYTES : length) + FCS_BYTES;
}

/* What the frame takes of the line. */
static inline uint32_t frame_wire_bytes(uint32_t length)
{
	return frame_counted_bytes(length) + PREAMBLE_GAP_BYTES;
}

/* Write the pattern to the bytes [from, to) of the frame that starts at `data`. */
static inline void frame_fill(uint8_t *data, const uint8_t *pattern, unsigned from, unsigned to)
{
	if (pattern)
		memcpy(data + from, pattern + from, to - from);
	else
		memset(data + from, 0, to - from);
}

/* Write all `length` bytes of the frame to `out`. */
void frame_expand_over(const struct frame *frame, const uint8_t *pattern, uint8_t *out);

static inline void frame_expand(const struct frame *frame, uint8_t *out)
{
	frame_expand_over(frame, NULL, out);
}
