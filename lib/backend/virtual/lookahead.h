/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How far a step of virtual time may go in a run of collectives. One barrier time after a barrier's
 * last arrival, or after a QP fails, every rank must hear of it, so no step may pass that moment.
 * A step is longer than the barrier time only while neither event can be near:
 *
 * - A rank that has just sent new data reaches no barrier until the ACK has come back.
 * - A QP does not fail without retrying first.
 */

#include "backend/virtual/window_output.h"
#include "plan/plan.h"

struct lookahead {
	time_ps barrier_time;
	time_ps round_trip; /* the least; 0 if the plan gives no ground for those two rules */
};

struct lookahead lookahead_of(const struct plan *plan, time_ps least_round_trip);

/* The latest end of a step that begins at `start`. */
time_ps lookahead_step_end(const struct lookahead *lookahead, struct sending sending,
                           time_ps start);
