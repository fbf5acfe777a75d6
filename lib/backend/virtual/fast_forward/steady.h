/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Whether a group is steady, by its members' counts in one span after another. */

#include "backend/virtual/fast_forward/state.h"

/*
 * Take in each member's `span`. If the group is steady, set each member's rate and return for how
 * long those rates may be trusted, which may be TIME_NEVER. Otherwise return 0.
 */
time_ps steady_judge(struct fast_forward *forward, struct flow_group *group);
