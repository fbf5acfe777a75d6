/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "fabric/topology/cabling.h"
#include "plan/plan.h"

/* A plan's port, as the built-in fabric sees it. */
static inline struct fabric_host_port plan_fabric_port(const struct plan_port *port)
{
	return (struct fabric_host_port){
		.name = port->name,
		.location = port->location,
		.speed_bps = port->settings.line_rate_bps,
		.pfc = port->settings.flow_control == FLOW_CONTROL_PFC,
		.telemetry = port->settings.roce.cc.needs & ROCEMU_CC_TELEMETRY,
	};
}
