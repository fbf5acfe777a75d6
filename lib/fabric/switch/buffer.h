/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The shared buffer, with dynamic thresholds. A lossy frame counts against its egress queue. A
 * lossless one counts against its ingress port and priority, and past their threshold it takes
 * headroom, which is apart from the shared buffer, while the sender is paused.
 */

#include "fabric/switch/state.h"

/* Whether no threshold can be crossed, in whatever order the frames come and go. */
bool buffer_is_ample(const struct fabric_switch *sw, const struct demand *demand);

/*
 * Charge for a frame that arrives now, or return false. It may displace others. Those that are left
 * without a place have been dropped, or are in sw->to_trim.
 */
bool buffer_admit(struct fabric_switch *sw, uint32_t ingress, const struct frame *frame);

/* Give back what a queued frame took, and resume its sender if that is enough. */
void buffer_release(struct fabric_switch *sw, const struct frame *frame, time_ps now);

/* The same two when the buffer is ample. A negative `bytes` gives back. */
static inline void buffer_charge(struct fabric_switch *sw, struct switch_port *ingress,
                                 const struct frame *frame, int64_t bytes)
{
	unsigned lossless = frame->flags & FRAME_LOSSLESS;

	sw->used[lossless] += (uint64_t)bytes;
	if (lossless)
		ingress->shared_used[frame->priority] += (uint64_t)bytes;
}
