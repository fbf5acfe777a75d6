/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How long a raw flow's frames are, how fast they go, and for how long. */

#include "otg/plan/planner.h"

/* `out` has its sending port and its headers. */
bool read_raw_load(struct planner *planner, const Otg__Flow *flow, struct raw_flow_settings *out);
