/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Which frame a full lossy queue loses. Were it always the one that arrives, the sender that comes
 * first after each departure would get every place: no clock drifts here, so it would come first
 * for ever. The arrival therefore competes with the frames that came just before it. The queue
 * loses as many bytes as it would have, and what stays keeps its order.
 */

#include "fabric/switch/state.h"

/*
 * Drop at least `needed` bytes from the frame's queue, and return how many. Returns 0 if it is the
 * frame that must go. The caller keeps the shared buffer's account.
 */
uint32_t overflow_make_room(struct fabric_switch *sw, uint32_t ingress, const struct frame *frame,
                            uint32_t needed);
