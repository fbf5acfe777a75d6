/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/flows/bind.h"

#include "base/number_table.h"

/* A new array: how many of the ranks' NICs each port has. */
static uint32_t *count_rank_nics(const struct plan *plan)
{
	const struct workload *workload = &plan->workload;
	uint32_t *counts = g_new0(uint32_t, plan->port_count);

	for (const struct rank *rank = workload->ranks;
	     rank < workload->ranks + workload->rank_count; rank++)
		for (uint32_t i = 0; i < rank->nic_count; i++)
			counts[plan->nics[rank->nics[i]].port]++;
	return counts;
}

double *rank_line_rates(const struct plan *plan)
{
	const struct workload *workload = &plan->workload;
	g_autofree uint32_t *sharers = count_rank_nics(plan);
	double *rates = g_new0(double, workload->rank_count);

	for (uint32_t rank = 0; rank < workload->rank_count; rank++) {
		for (uint32_t i = 0; i < workload->ranks[rank].nic_count; i++) {
			uint32_t port = plan->nics[workload->ranks[rank].nics[i]].port;

			rates[rank] += plan->ports[port].settings.line_rate_bps / sharers[port];
		}
	}
	return rates;
}

double ranks_capacity_bytes(const struct plan *plan, time_ps time)
{
	g_autofree double *rates = rank_line_rates(plan);
	double bps = 0;

	for (uint32_t rank = 0; rank < plan->workload.rank_count; rank++)
		bps += rates[rank];
	return bps / 8 * (double)time / PS_PER_S;
}

void set_offered_load(const struct plan *plan, struct flow_list *list, time_ps until)
{
	time_ps from = list->settings.warmup;
	double bytes = 0;

	for (uint32_t i = 0; i < list->flow_count; i++) {
		const struct listed_flow *flow = &list->flows[i];

		if (!flow->is_incast && flow->start >= from && flow->start <= until)
			bytes += (double)flow->bytes;
	}
	list->settings.arrival_time = until > from && until != TIME_NEVER ? until : 0;
	list->settings.offered_load = list->settings.arrival_time
	                                      ? bytes / ranks_capacity_bytes(plan, until - from)
	                                      : NAN;
}

uint32_t *rank_nodes(const struct plan *plan, const struct topology_file *topology)
{
	const struct workload *workload = &plan->workload;
	g_autofree uint32_t *sharers = count_rank_nics(plan);
	uint32_t *nodes = g_new(uint32_t, workload->rank_count);
	/* The fabric will refuse more ports than the file has hosts. */
	bool follows_file = topology && plan->port_count <= topology->hosts->len;

	for (uint32_t port = 0; port < plan->port_count; port++)
		follows_file &= sharers[port] <= 1;
	for (uint32_t i = 0; i < workload->rank_count; i++) {
		const struct rank *rank = &workload->ranks[i];

		nodes[i] =
			follows_file
				? topology_file_host(topology, plan->nics[rank->nics[0]].port)->id
				: rank->id;
	}
	return nodes;
}

/* A QP has one priority. Ranks are fewer than 2^20. */
static void *pair_key(const struct listed_flow *flow, uint64_t turn)
{
	return GSIZE_TO_POINTER(turn << 44 | (uint64_t)flow->priority << 40 |
	                        (uint64_t)flow->rank[FLOW_SENDER] << 20 |
	                        flow->rank[FLOW_RECEIVER]);
}

static void share_qps(struct flow_list *list)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(hash_number, NULL);
	g_autoptr(GHashTable) first_flows = g_hash_table_new(hash_number, NULL);

	for (uint32_t i = 0; i < list->flow_count; i++) {
		struct listed_flow *flow = &list->flows[i];
		guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, pair_key(flow, 0)));
		void *key = pair_key(flow, count % list->settings.transport.qps_per_pair);

		g_hash_table_insert(counts, pair_key(flow, 0), GUINT_TO_POINTER(count + 1));
		if (count < list->settings.transport.qps_per_pair)
			g_hash_table_insert(first_flows, key, GUINT_TO_POINTER(i));
		flow->connection = GPOINTER_TO_UINT(g_hash_table_lookup(first_flows, key));
		flow->shares_qps = true;
	}
}

static const char *fault_of(const struct plan *plan, const struct flow_list *list, uint32_t index)
{
	const struct listed_flow *flow = &list->flows[index];

	if (flow->shares_qps && flow_done_trigger(list, index, FLOW_RECEIVER) != NO_INDEX)
		return "the flow shares its QP, so its receiver cannot tell when to activate its "
		       "recv_done_trigger";
	for (enum flow_end end = FLOW_SENDER; end <= FLOW_RECEIVER; end++)
		if (plan_data_class(plan, &plan->nics[flow_nic(plan->workload.ranks, flow, end)],
		                    flow->priority) < 0)
			return "no DSCP maps to the flow's priority; add one to "
			       "nic.dscp_to_priority";
	return NULL;
}

bool plan_add_flow_list(struct plan *plan, struct flow_list *list, GError **error)
{
	plan->flow_list = list;
	if (plan->workload.operation_count)
		return input_error(error, "collective_communications.workload: the flows are the "
		                          "workload, so the config cannot have one");
	if (list->settings.transport.reuse_qps)
		share_qps(list);
	flow_list_index_triggers(list);
	for (uint32_t i = 0; i < list->flow_count; i++) {
		const char *fault = fault_of(plan, list, i);
		g_autofree char *flow = fault ? flow_describe(list, i) : NULL;

		if (fault)
			return input_error(error, "%s: %s", flow, fault);
	}
	return true;
}
