/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How deep a switch's egress queues were as frames joined them, in four ranges to an octave. */

#include <stdint.h>

#define DEPTH_STEP_BITS 2
#define DEPTH_STEPS (1U << DEPTH_STEP_BITS)
#define DEPTH_RANGES (64 * DEPTH_STEPS)

/* Most frames find an empty queue, so those are not counted: they are all the others. */
struct depth_counts {
	uint64_t discarded; /* frames that joined a queue and never left by the line */
	uint64_t skipped;   /* frames that fast-forward has counted as sent, and that joined none */
	uint64_t frames[DEPTH_RANGES];
};

/* `depth` is 0, or at least one frame. */
static inline void depth_counts_add(struct depth_counts *counts, uint64_t depth)
{
	if (!depth)
		return;

	unsigned shift = (63 ^ (unsigned)__builtin_clzll(depth - 1)) - DEPTH_STEP_BITS;

	counts->frames[(uint64_t)shift * DEPTH_STEPS + ((depth - 1) >> shift) - DEPTH_STEPS]++;
}

/* The greatest depth in a range. */
static inline uint64_t depth_range_top(unsigned range)
{
	return (uint64_t)(DEPTH_STEPS + range % DEPTH_STEPS + 1) << range / DEPTH_STEPS;
}
