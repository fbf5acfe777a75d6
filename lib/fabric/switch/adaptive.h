/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Adaptive routing: the least loaded of a frame's next hops. The choice depends on the queues, so
 * forward.c only flags the frame, and run.c has it made when the frame's time has come.
 */

#include "fabric/switch/state.h"

/* Loads are times, of which adaptive.full_queue is 100%. */
struct port_load {
	int64_t past, future; /* moving averages */
	time_ps busy_at_sample;
	uint64_t last_flowlet; /* the number of the last that took this port */
	struct random random;  /* for the frames that come in by this port */
};

/* Once the ports have been seeded. */
void adaptive_init(struct fabric_switch *sw);

/* Take every sample that is due up to and at `time`. No event before it may be left to run. */
void adaptive_sample(struct fabric_switch *sw, time_ps time);

/* Set the egress of a FRAME_UNDECIDED that arrives now, or drop it and return false. */
bool adaptive_route(struct fabric_switch *sw, uint32_t ingress, struct frame *frame);
