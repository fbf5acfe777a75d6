/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The bytes of a raw flow's headers, and which of them change. */

#include "otg/plan/planner.h"

/* One pair of devices of a raw flow, in one direction. */
struct raw_direction {
	const struct plan_nic *from, *to; /* NULL in a flow between ports */
	bool reversed;                    /* the way back of a bidirectional flow */
};

/* `out` has its ports and turns. This also reads the flow's metric tags. */
bool build_raw_headers(struct planner *planner, const Otg__Flow *flow,
                       struct raw_direction direction, struct raw_flow_settings *out);
