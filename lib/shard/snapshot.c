/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/snapshot.h"

#include "base/pages.h"
#include "metrics/nic_tables.h"

struct qp_state *qp_states_new(uint32_t count)
{
	return pages_new(count * sizeof(struct qp_state));
}

void qp_states_free(struct qp_state *states, uint32_t count)
{
	for (uint32_t qp = 0; qp < count; qp++)
		g_free(states[qp].counters.rare);
	pages_free(states, count * sizeof(*states));
}

void qp_state_copy(struct qp_state *to, const struct qp_state *from)
{
	struct compact_counters counters = to->counters;

	compact_counters_copy(&counters, &from->counters);
	*to = *from;
	to->counters = counters;
}

struct snapshot *snapshot_new(const struct qp_map *qp_map, bool counts_paths)
{
	const struct plan *plan = qp_map->plan;
	struct snapshot *snapshot = g_new(struct snapshot, 1);

	/* The spare entries keep every array from being NULL. */
	*snapshot = (struct snapshot){
		.flows = g_new0(uint8_t, plan_flow_count(plan) + 1),
		.ports = g_new0(struct port_counters, plan->port_count + 1),
		.link_up = g_new(bool, plan->port_count + 1),
		.link_lost = g_new0(time_ps, plan->port_count),
		.gateways = g_new0(struct gateway_state, plan->nic_count + 1),
		.qps = qp_states_new(qp_map->qp_count),
		.qp_count = qp_map->qp_count,
		.flow_qps = plan->flow_list ? g_new0(struct flow_qp_totals, plan->nic_count) : NULL,
		.impairments = g_new0(struct impairment_counters, plan->impairment_count + 1),
		.raw_flows = g_new0(struct raw_flow_counters, plan_raw_counter_count(plan) + 1),
	};
	if (counts_paths)
		snapshot->paths = path_counts_new(qp_map);
	memset(snapshot->link_up, true, plan->port_count);
	return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	g_free(snapshot->flows);
	g_free(snapshot->ports);
	g_free(snapshot->link_up);
	g_free(snapshot->link_lost);
	g_free(snapshot->gateways);
	qp_states_free(snapshot->qps, snapshot->qp_count);
	path_counts_clear(&snapshot->paths);
	g_free(snapshot->flow_qps);
	g_free(snapshot->impairments);
	g_free(snapshot->raw_flows);
	g_free(snapshot);
}

void snapshot_reset(struct snapshot *snapshot, const struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;

	snapshot->connecting = false;
	snapshot->next_flow_end = TIME_NEVER;
	memset(snapshot->flows, FLOW_IDLE, plan_flow_count(plan));
	memset(snapshot->ports, 0, plan->port_count * sizeof(*snapshot->ports));
	memset(snapshot->impairments, 0, plan->impairment_count * sizeof(*snapshot->impairments));
	memset(snapshot->raw_flows, 0, plan_raw_counter_count(plan) * sizeof(*snapshot->raw_flows));
}

/* The columns and the counters have the same names. */
#define ADD_SOURCE(name, type, help) sum->source.name += counters->source.name;
#define ADD_DESTINATION(name, type, help) sum->destination.name += counters->destination.name;

void qp_counters_add(struct qp_counters *sum, const struct qp_counters *counters)
{
	QP_SOURCE_COLUMNS(ADD_SOURCE)
	QP_DESTINATION_COLUMNS(ADD_DESTINATION)
	MRC_SOURCE_COLUMNS(ADD_SOURCE)
	MRC_DESTINATION_COLUMNS(ADD_DESTINATION)
	sum->destination.reorder_depth =
		MAX(sum->destination.reorder_depth, counters->destination.reorder_depth);
	delay_stats_merge(&sum->source.latency, &counters->source.latency);
	delay_stats_merge(&sum->source.rtt, &counters->source.rtt);
	sum->source.ack_waits += counters->source.ack_waits;
	for (enum qp_activity activity = 0; activity < QP_ACTIVITIES; activity++)
		sum->source.spent[activity] += counters->source.spent[activity];
}

void qp_counters_add_compact(struct qp_counters *sum, const struct compact_counters *counters)
{
	compact_counters_add_usual(sum, counters);
	if (counters->rare)
		qp_counters_add(sum, counters->rare);
}

void port_counters_add(struct port_counters *total, const struct port_counters *part)
{
	for (size_t i = 0; i < sizeof(*total) / sizeof(uint64_t); i++)
		((uint64_t *)total)[i] += ((const uint64_t *)part)[i];
}

void impairment_counters_add(struct impairment_counters *total,
                             const struct impairment_counters *part)
{
	total->tx_drops += part->tx_drops;
	total->rx_drops += part->rx_drops;
	total->matched |= part->matched;
	/* Each is noted at one end only. */
	total->first_drop = time_max(total->first_drop, part->first_drop);
	total->first_nak = time_max(total->first_nak, part->first_nak);
	if (total->matched && total->first_nak > total->first_drop)
		total->nak_delay = total->first_nak - total->first_drop;
}
