/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The life of one group: it is measured, held while its frames are counted, and released. */

#include "backend/virtual/fast_forward/state.h"

/* It takes over the flows, which have routes and need no frames. Free it with g_free(). */
struct flow_group *flow_group_new(struct fast_forward *forward, const struct tracked_flow *flows,
                                  uint32_t count);

/* Do what is due, and set `due` again. False if the group is at an end, and holds no flow. */
bool flow_group_run(struct fast_forward *forward, struct flow_group *group);

/* Count the frames that its held flows would have sent by now. */
void flow_group_settle(struct fast_forward *forward, struct flow_group *group);
