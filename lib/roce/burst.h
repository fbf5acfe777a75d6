/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "wire/frame.h"

/* Frames being sent back to back. */
struct burst {
	uint8_t *const *buffers;
	struct frame *frames;
	unsigned count;
	unsigned room; /* count may grow to this */
	time_ps at;    /* when the next frame's first bit leaves */
	time_ps until; /* no frame starts at or after this */
	byte_time line;
	uint64_t bytes; /* as counters count them */
	uint8_t priority;
	/* On the wall clock, when the frames really go to the device; else 0. */
	time_ps handed_over;
};

static inline bool burst_has_room(const struct burst *burst)
{
	return burst->count < burst->room && burst->at < burst->until;
}

/* The next frame, with its buffer. Fill it, then call burst_commit(). */
static inline struct frame *burst_frame(struct burst *burst)
{
	struct frame *frame = &burst->frames[burst->count];

	frame->data = burst->buffers[burst->count];
	return frame;
}

static inline void burst_commit(struct burst *burst)
{
	struct frame *frame = &burst->frames[burst->count++];

	burst->at += time_for_bytes(burst->line, frame_wire_bytes(frame->length));
	burst->bytes += frame_counted_bytes(frame->length);
	frame->time = burst->at;
	frame->priority = burst->priority;
}
