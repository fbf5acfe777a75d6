/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/flows.h"

static const struct plan_roce_flow *roce_flow(const struct plan *plan, uint32_t flow)
{
	return &plan->roce_flows[flow - plan->raw_flow_count];
}

const char *flow_name(const struct plan *plan, uint32_t flow)
{
	return flow < plan->raw_flow_count ? plan->raw_flows[flow].name
	                                   : roce_flow(plan, flow)->name;
}

uint32_t flow_tx_port(const struct plan *plan, uint32_t flow)
{
	if (flow < plan->raw_flow_count)
		return plan->raw_flows[flow].tx_port;
	return plan->nics[plan->qps[roce_flow(plan, flow)->qp].nic].port;
}

uint32_t flow_qp(const struct layout *layout, uint32_t flow)
{
	return layout_plan_qp(layout, roce_flow(layout->plan, flow)->qp);
}

bool flow_reads(const struct plan *plan, uint32_t flow)
{
	return roce_flow(plan, flow)->verb == VERB_READ;
}

struct flow_data flow_data(const struct layout *layout, const struct snapshot *now, uint32_t flow)
{
	uint32_t own = flow_qp(layout, flow), peer = layout_qp_peer(layout, own);
	bool reads = flow_reads(layout->plan, flow);
	uint32_t from = reads ? peer : own, to = reads ? own : peer;

	return (struct flow_data){from == NO_INDEX ? NULL : &now->qps[from].counters.source,
	                          to == NO_INDEX ? NULL : &now->qps[to].counters.destination};
}
