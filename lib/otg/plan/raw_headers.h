/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The bytes of a raw flow's headers, and which of them change. */

#include "otg/plan/header_stack.h"

/* `out` has its ports and turns. This also reads the flow's metric tags. */
bool build_raw_headers(struct planner *planner, const Otg__Flow *flow,
                       struct raw_direction direction, struct raw_flow_settings *out);
