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

uint32_t flow_qp(const struct qp_map *qp_map, uint32_t flow)
{
	return qp_map_plan_qp(qp_map, roce_flow(qp_map->plan, flow)->qp);
}

bool flow_reads(const struct plan *plan, uint32_t flow)
{
	return roce_flow(plan, flow)->verb == VERB_READ;
}

struct flow_data flow_data(const struct qp_map *qp_map, const struct snapshot *now, uint32_t flow)
{
	uint32_t own = flow_qp(qp_map, flow), peer = qp_map_peer(qp_map, own);
	bool reads = flow_reads(qp_map->plan, flow);
	uint32_t from = reads ? peer : own, to = reads ? own : peer;
	struct flow_data data = {.has_source = from != NO_INDEX, .has_destination = to != NO_INDEX};

	if (data.has_source)
		data.counters.source = snapshot_qp_counters(now, from).source;
	if (data.has_destination)
		data.counters.destination = snapshot_qp_counters(now, to).destination;
	return data;
}
