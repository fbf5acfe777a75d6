/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The state of a raw flow at its sender, and when each frame is due: frame k, k periods after the
 * start. A flow has a subflow for each priority that its frames have, so that a pause holds back
 * only that priority's frames.
 */

#include "nic/raw/frame.h"
#include "nic/sender.h"

/* Picoseconds with 32 fractional bits, so that no rate drifts. */
typedef uint128 fine_time;

struct subflow {
	struct sender sender;
	struct raw_source *source;
	fine_time due;
	uint64_t index;    /* of its next frame, among all the flow's */
	uint32_t cycle_at; /* the same, in source->priorities */
};

struct sent_count {
	uint64_t frames, bytes;
};

struct raw_source {
	const struct raw_flow_settings *settings;
	struct nic_port *port;
	struct sent_count sent;
	struct sent_count *sent_in_cycle; /* of the metric tags; NULL without any */
	time_ps last_tx;                  /* of any start */
	uint32_t flow;
	bool is_regular;       /* its frames have one size, one priority and one period */
	bool is_tracked;       /* by fast-forward */
	fine_time period;      /* from one frame of the port's turns to the next, on average */
	fine_time byte_period; /* the same for each byte, if the period follows the size; else 0 */
	fine_time line_byte;   /* the time of one byte at the line rate */
	uint32_t steady_bytes; /* the size by which all frames are timed; 0 if each is by its own */
	time_ps phase;
	uint64_t frame_limit;
	uint64_t send_limit;           /* the same, unless fast-forward holds the flow */
	time_ps begin, end;            /* `end` is 0 when the flow is stopped or paused */
	time_ps paused_at, paused_end; /* `paused_end` keeps `end` during a pause, and is else 0 */
	uint8_t *priorities;           /* of each frame, until they repeat after `cycle` frames */
	uint32_t cycle;
	uint32_t subflow_count;
	struct raw_template template;
	struct raw_load load;
	struct subflow subflows[];
};

static inline fine_time fine_time_at(time_ps time)
{
	/* The half makes whole_time() round to the nearest. */
	return (fine_time)time << 32 | UINT32_C(1) << 31;
}

static inline time_ps whole_time(fine_time time)
{
	return time >> 96 ? TIME_NEVER : (time_ps)(time >> 32);
}

/* `frame` counts the frames of all the port's turns. */
static inline uint32_t source_frame_bytes(const struct raw_source *source, uint64_t frame)
{
	return raw_size_of_frame(&source->load, source->flow, frame);
}

/* From the start of that frame, which has `bytes`, to the start of the one `count` later. */
static inline fine_time time_of_frames(const struct raw_source *source, uint64_t frame,
                                       uint64_t count, uint32_t bytes)
{
	const struct raw_flow_settings *settings = source->settings;
	fine_time period = source->byte_period
	                           ? source->byte_period * (bytes + source->load.overhead)
	                           : source->period;

	if (!settings->burst_frames)
		return count * period;

	uint64_t gaps = (frame % settings->burst_frames + count) / settings->burst_frames;

	return (count - gaps) * period +
	       gaps * (source->line_byte * ((source->steady_bytes ?: bytes) + PREAMBLE_BYTES) +
	               ((fine_time)settings->burst_gap << 32));
}

/* Move on by one frame, and return the size of the one passed. */
static inline uint32_t subflow_step(struct subflow *subflow)
{
	const struct raw_source *source = subflow->source;
	struct raw_turn turn = source->settings->on_port;
	uint64_t frame = raw_turn_frame(turn, subflow->index++);
	uint32_t bytes = source_frame_bytes(source, frame);

	subflow->due += time_of_frames(source, frame, turn.others + 1, bytes);
	if (++subflow->cycle_at == source->cycle)
		subflow->cycle_at = 0;
	return bytes;
}

/* Pass over the frames of other subflows, and return when the next of this one is due. */
static inline time_ps subflow_seek(struct subflow *subflow)
{
	const struct raw_source *source = subflow->source;

	while (source->priorities[subflow->cycle_at] != subflow->sender.priority)
		subflow_step(subflow);

	time_ps due = whole_time(subflow->due);

	return subflow->index < source->send_limit && due < source->end ? due : TIME_NEVER;
}
