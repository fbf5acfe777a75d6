/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Flows of one port that have the same interval and delay would all send at one moment of each
 * interval, in one burst. They start spread evenly over it instead, in the plan's order.
 */

#include "plan/plan.h"

/* For each flow of the plan, how much later it starts. The caller frees it. */
time_ps *spread_flows(const struct plan *plan);
