/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which flows form a group, and when groups come apart. */

#include "backend/virtual/fast_forward/state.h"

/* A flow with so many frames began at `at`. The groups whose links it crosses come apart. */
void grouping_add(struct fast_forward *forward, struct tracked_flow *tracked, uint64_t frames,
                  time_ps at);

/* The same for a flow of this port that is tracked already. */
void grouping_renew(struct fast_forward *forward, uint32_t port, uint64_t frames, time_ps at);

/* The group's flows go back to frames at once, or as soon as they have drained. */
void grouping_interrupt(struct fast_forward *forward, struct flow_group *group);
void grouping_interrupt_all(struct fast_forward *forward);

/* Run the groups that are due, and form new ones if that is due. */
void grouping_run(struct fast_forward *forward);

void grouping_clear(struct fast_forward *forward);
