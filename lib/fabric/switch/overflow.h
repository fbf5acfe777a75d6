/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Which frame a full lossy queue loses. Were it always the one that arrives, the sender that comes
 * first after each departure would get every place: no clock drifts here, so it would come first
 * for ever. The arrival therefore competes with the frames that came just before it. The queue
 * loses as many bytes as it would have, and what stays keeps its order.
 */

#include "fabric/switch/state.h"

enum overflow_cause {
	OVERFLOW_BUFFER,
	OVERFLOW_TRIM_DEPTH, /* only trimmable frames compete */
};

/* Drop a frame that port `egress` has no place for, or add it to sw->to_trim. */
void overflow_reject(struct fabric_switch *sw, uint32_t ingress, uint32_t egress,
                     const struct frame *frame);

/*
 * Reject at least `needed` bytes of the frame's queue, and return how many. Returns 0 if it is the
 * frame that must go. The caller keeps the shared buffer's account.
 */
uint32_t overflow_make_room(struct fabric_switch *sw, uint32_t ingress, const struct frame *frame,
                            uint32_t needed, enum overflow_cause cause);
