/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>

#include "base/time.h"

#define FCS_BYTES 4
#define MIN_FRAME_BYTES 60 /* without the FCS */
#define PREAMBLE_GAP_BYTES 20
#define PRIORITIES 8

/* A buffer this long holds the stored part of any frame but a connection-manager message. */
#define FRAME_HEAD_BYTES 128
#define FRAME_CM_HEAD_BYTES 384

/*
 * A view of one Ethernet frame. Payloads are all zeros, so a frame need not store its own:
 *
 *   |<-- stored, at data -->|<-- zeros -->|<- trailer ->|
 *   |<-------------------- length --------------------->|
 *
 * If stored < length, the last four bytes are `trailer` (the ICRC, in memory order; 0 for other
 * traffic) and stored <= length - 4. Otherwise the whole frame is at `data`. Whoever builds a frame
 * may scribble on its buffer up to FRAME_HEAD_BYTES, but leaves zeros beyond `stored` there.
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

/* Write all `length` bytes of the frame to `out`. */
void frame_expand(const struct frame *frame, uint8_t *out);
