/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/planner.h"

bool plan_rocev2(struct planner *planner)
{
	return !planner->config->stateful_flows ||
	       REFUSE(planner, planner->config->stateful_flows, "is not supported");
}
