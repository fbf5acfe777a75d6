/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/set.h"

#include "coll/workload_barriers.h"
#include "shard/barriers.h"
#include "shard/flows.h"
#include "shard/listed_flows.h"
#include "shard/qps.h"
#include "shard/shard.h"

static void add_ports_and_nics(struct shard_set *set)
{
	const struct plan *plan = set->plan;
	const uint32_t *shard_of_port = set->setup.placement->shard_of_port;

	for (uint32_t port = 0; port < plan->port_count; port++)
		if (shard_of_port[port] != NO_INDEX)
			shard_add_port(set->shards[shard_of_port[port]], port);
	for (uint32_t index = 0; index < plan->nic_count; index++) {
		const struct plan_nic *nic = &plan->nics[index];
		struct shard *shard = shard_of_nic(set, index);

		if (!shard)
			continue;

		struct nic_port *port = set->port_of_nic[index] = shard_add_port(shard, nic->port);

		g_array_append_val(shard->nics, index);
		nic_port_add_nic(port, index, &nic->settings);
		/* Scripts that drive flows wait until every gateway is known. */
		if (!plan_has_workload(plan) && !ip_is_zero(&nic->settings.gateway))
			nic_port_watch_gateway(port, index);
		if (index == 0 && plan->attachment)
			plan->attachment->attach(plan->attachment, port);
	}
}

static void add_ranks(struct shard_set *set)
{
	const struct workload *workload = &set->plan->workload;

	for (uint32_t rank = 0; rank < workload->rank_count && workload->operation_count; rank++)
		if (shard_of_rank(set, rank))
			g_array_append_val(shard_of_rank(set, rank)->ranks, rank);
	for (uint32_t i = 0; i < set->shard_count; i++)
		shard_start_ranks(set->shards[i]);
}

struct shard_set *shard_set_new(const struct shard_setup *setup, struct record_sink **records)
{
	const struct plan *plan = setup->qp_map->plan;
	uint32_t qp_count = setup->qp_map->qp_count;
	struct shard_set *set = g_new(struct shard_set, 1);

	*set = (struct shard_set){
		.setup = *setup,
		.plan = plan,
		.shards = g_new(struct shard *, setup->placement->shard_count),
		.shard_count = setup->placement->shard_count,
		.raw_tag_places = raw_tag_places_of(plan->raw_flows, plan->raw_flow_count),
		.port_of_nic = g_new0(struct nic_port *, plan->nic_count),
		.qps = g_new0(struct qp_handle, qp_count),
		.qp_states = setup->snapshot ? setup->snapshot->qps : qp_states_new(qp_count),
		.probes = g_aligned_alloc0(qp_count + plan->qp_count, sizeof(struct latency_probe),
	                                   CACHE_LINE),
		.sampled = setup->series_interval ? g_new0(struct sampled_qp, qp_count) : NULL,
		.roce_flows = g_new0(struct roce_flow, plan->roce_flow_count),
		.raw_flow_refused = g_new0(bool, plan->raw_flow_count),
		.impairments =
			g_new0(struct impairment_counters, 2 * (size_t)plan->impairment_count),
		.addressed = g_array_new(false, false, sizeof(uint32_t)),
		.items_for_all = g_array_new(false, false, sizeof(uint32_t)),
		.report_lock = PTHREAD_MUTEX_INITIALIZER,
		.barrier_lock = PTHREAD_MUTEX_INITIALIZER,
		.barriers = workload_barriers_new(&plan->workload),
		.completed_barriers = g_array_new(false, false, sizeof(struct completed_barrier)),
	};
	if (setup->counts_paths)
		set->paths =
			setup->snapshot ? setup->snapshot->paths : path_counts_new(setup->qp_map);
	for (uint32_t i = 0; i < set->shard_count; i++)
		set->shards[i] = shard_new(set, i, records[i]);
	add_ports_and_nics(set);
	shard_set_add_qps(set);
	shard_set_add_flows(set);
	shard_set_add_listed_flows(set);
	add_ranks(set);
	return set;
}

void shard_set_free(struct shard_set *set)
{
	if (!set)
		return;
	for (uint32_t i = 0; i < set->shard_count; i++)
		shard_free(set->shards[i]);
	g_free(set->shards);
	g_free(set->qps);
	if (!set->setup.snapshot) {
		qp_states_free(set->qp_states, set->setup.qp_map->qp_count);
		path_counts_clear(&set->paths);
	}
	g_aligned_free(set->probes);
	g_free(set->sampled);
	g_free(set->roce_flows);
	g_free(set->raw_flow_refused);
	g_free(set->impairments);
	g_free(set->flow_qps);
	g_free(set->flow_qp_totals);
	g_free(set->trigger_activations);
	buckets_clear(&set->timed_flows);
	g_free(set->port_of_nic);
	g_array_unref(set->addressed);
	g_array_unref(set->items_for_all);
	g_array_unref(set->completed_barriers);
	barriers_free(set->barriers);
	g_free(set);
}

struct shard **shard_set_shards(const struct shard_set *set)
{
	return set->shards;
}

static void give_item(struct shard *shard, uint32_t item)
{
	if (!shard || (shard->items->len &&
	               g_array_index(shard->items, uint32_t, shard->items->len - 1) == item))
		return;
	if (!shard->items->len)
		g_array_append_val(shard->set->addressed, shard->index);
	g_array_append_val(shard->items, item);
}

static void give_members(struct shard_set *set, uint32_t communicator)
{
	const struct channel_map *map = &set->setup.qp_map->channel_map;

	for (uint32_t m = map->first_membership[communicator];
	     m < map->first_membership[communicator + 1]; m++)
		give_item(shard_of_rank(set, map->memberships[m].rank), m);
}

/* On the wall clock, several shards may share a port. */
static void give_to_port(struct shard_set *set, uint32_t port, uint32_t item)
{
	if (!set->setup.wall)
		give_item(set->shards[set->setup.placement->shard_of_port[port]], item);
	for (uint32_t i = 0; set->setup.wall && i < set->shard_count; i++)
		if (shard_find_port(set->shards[i], port))
			give_item(set->shards[i], item);
}

static void give_to_receivers(struct shard_set *set, uint32_t flow)
{
	const struct plan *plan = set->plan;
	const struct qp_map *map = set->setup.qp_map;

	if (flow >= plan->raw_flow_count) {
		uint32_t qp = qp_map_plan_qp(map, plan->roce_flows[flow - plan->raw_flow_count].qp);

		give_item(shard_of_qp(set, qp_map_peer(map, qp)), flow);
		return;
	}

	const struct raw_flow_settings *raw = &plan->raw_flows[flow];

	if (!raw->rx_port_count)
		g_array_append_val(set->items_for_all, flow);
	for (uint32_t i = 0; i < raw->rx_port_count; i++)
		give_to_port(set, raw->rx_ports[i], flow);
}

static void hand_out(struct shard_set *set, enum command_kind kind, uint32_t item)
{
	if (command_sets_links(kind))
		give_to_port(set, item, item);
	else if (kind == COMMAND_READ_COUNTERS || kind == COMMAND_CLEAR_COUNTERS)
		give_members(set, item);
	else if (kind == COMMAND_START_LISTED_FLOWS)
		give_item(shard_of_rank(set, set->plan->flow_list->flows[item].rank[FLOW_SENDER]),
		          item);
	else
		give_item(shard_of_flow(set, item), item);
	if (kind == COMMAND_RESET_FLOWS || kind == COMMAND_RESET_QPS)
		give_to_receivers(set, item);
}

const GArray *shard_set_prepare(struct shard_set *set, const struct shard_command *command,
                                struct snapshot *snapshot)
{
	/* Devices count pauses too, and their counters are read for all ports at once. */
	bool is_for_all =
		!command->item_count || (command->kind == COMMAND_READ_COUNTERS && set->setup.wall);

	for (guint i = 0; i < set->addressed->len; i++)
		g_array_set_size(set->shards[g_array_index(set->addressed, uint32_t, i)]->items, 0);
	g_array_set_size(set->addressed, 0);
	g_array_set_size(set->items_for_all, 0);
	if (command->kind == COMMAND_OPEN_BARRIER) {
		shard_set_open_barrier(set, &command->barrier);
		return set->addressed;
	}
	for (uint32_t i = 0; i < command->item_count; i++)
		hand_out(set, command->kind, command->items[i]);
	if (is_for_all || set->items_for_all->len) {
		g_array_set_size(set->addressed, 0);
		for (uint32_t i = 0; i < set->shard_count; i++)
			g_array_append_val(set->addressed, i);
	}
	if (is_for_all && snapshot)
		snapshot_reset(snapshot, set->setup.qp_map);
	return set->addressed;
}
