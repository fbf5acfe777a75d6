/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/state.h"

static struct shard *shard_of_nic(const struct shard_set *set, uint32_t nic)
{
	uint32_t index = set->placement->shard_of_nic[nic];

	return index == NO_INDEX ? NULL : set->shards[index];
}

uint32_t shard_set_raw_flow_shard(const struct shard_set *set, uint32_t flow)
{
	const struct raw_flow_settings *settings = &set->qp_map->plan->raw_flows[flow];
	const struct shard_placement *placement = set->placement;

	return settings->nic == NO_INDEX ? placement->shard_of_port[settings->tx_port]
	                                 : placement->shard_of_nic[settings->nic];
}

static void add_ports_and_nics(struct shard_set *set)
{
	const struct plan *plan = set->qp_map->plan;
	const uint32_t *shard_of_port = set->placement->shard_of_port;

	for (uint32_t port = 0; port < plan->port_count; port++)
		if (shard_of_port[port] != NO_INDEX)
			shard_add_port(set->shards[shard_of_port[port]], port);
	for (uint32_t index = 0; index < plan->nic_count; index++) {
		const struct plan_nic *nic = &plan->nics[index];
		struct shard *shard = shard_of_nic(set, index);

		if (!shard)
			continue;

		struct nic_port *port = shard_add_port(shard, nic->port);

		g_array_append_val(shard->nics, index);
		nic_port_add_nic(port, index, &nic->settings);
		/* Scripts that drive flows wait until every gateway is known. */
		if (!plan->workload.operation_count && !ip_is_zero(&nic->settings.gateway))
			nic_port_watch_gateway(port, index);
		if (index == 0 && plan->attachment)
			plan->attachment->attach(plan->attachment, port);
	}
}

static void reserve_qps(struct shard_set *set)
{
	const struct qp_map *qp_map = set->qp_map;

	for (uint32_t qp = 0; qp < qp_map->qp_count; qp++) {
		uint32_t nic = qp_map_nic(qp_map, qp);

		if (shard_of_nic(set, nic))
			shard_find_port(shard_of_nic(set, nic), qp_map->plan->nics[nic].port)
				->qp_count++;
	}
	for (uint32_t i = 0; i < set->shard_count; i++) {
		for (guint k = 0; k < set->shards[i]->ports->len; k++) {
			const struct shard_port *port =
				&g_array_index(set->shards[i]->ports, struct shard_port, k);

			nic_port_reserve_qps(port->port, port->qp_count);
		}
	}
}

static void add_qp(struct shard_set *set, uint32_t index)
{
	const struct qp_map *qp_map = set->qp_map;
	uint32_t nic = qp_map_nic(qp_map, index), peer = qp_map_peer(qp_map, index);
	struct shard *shard = shard_of_nic(set, nic);

	if (!shard)
		return;

	bool has_local_peer = peer != NO_INDEX && shard_of_nic(set, qp_map_nic(qp_map, peer));
	struct nic_qp_setup setup = {
		.index = index,
		.nic = nic,
		.transport = &rc_transport,
		.settings = qp_map_settings(qp_map, index),
		.serves_reads = qp_map_configured_qp(qp_map, index),
		.awaits_connection = qp_map_uses_cm(qp_map, index),
		.counters = &set->qp_states[index].counters,
		.probe = has_local_peer ? &set->probes[index] : NULL,
		.peer_probe = has_local_peer ? &set->probes[peer] : NULL,
	};

	set->qps[index] = nic_qp_open(shard_port(shard, qp_map->plan->nics[nic].port), &setup, 0);
	g_array_append_val(shard->qps, index);
	if (setup.awaits_connection)
		shard_add_cm_endpoint(shard, &setup);
}

static void add_impairment(struct shard_set *set, uint32_t index, uint32_t qp, bool at_source)
{
	struct shard *shard = shard_of_nic(set, qp_map_nic(set->qp_map, qp));

	if (shard)
		nic_qp_impair(set->qps[qp], &set->qp_map->plan->impairments[index].impairment,
		              at_source, &shard->impairments[index]);
}

static void add_flows(struct shard_set *set)
{
	const struct plan *plan = set->qp_map->plan;

	for (uint32_t i = 0; i < plan->roce_flow_count; i++)
		set->roce_flows[i].qp =
			set->qps[qp_map_plan_qp(set->qp_map, plan->roce_flows[i].qp)];
	for (uint32_t i = 0; i < plan->raw_flow_count; i++) {
		uint32_t shard = shard_set_raw_flow_shard(set, i),
			 port = plan->raw_flows[i].tx_port;

		if (shard != NO_INDEX)
			raw_flows_send_from(set->shards[shard]->raw_flows, i,
			                    shard_port(set->shards[shard], port),
			                    &plan->ports[port].settings);
	}
}

static void add_schedulers(struct shard_set *set)
{
	const struct workload *workload = &set->qp_map->plan->workload;

	for (uint32_t rank = 0; rank < workload->rank_count && workload->operation_count; rank++) {
		struct shard *shard = shard_of_nic(set, workload->ranks[rank].nics[0]);

		if (shard)
			g_array_append_val(shard->ranks, rank);
	}
	for (uint32_t i = 0; i < set->shard_count; i++) {
		struct shard *shard = set->shards[i];

		if (shard->ranks->len)
			shard->scheduler =
				scheduler_new(workload, &set->qp_map->channel_map,
			                      &g_array_index(shard->ranks, uint32_t, 0),
			                      shard->ranks->len, &shard->access, shard->records);
	}
}

struct shard_set *shard_set_new(const struct shard_set_options *options)
{
	const struct qp_map *qp_map = options->qp_map;
	const struct plan *plan = qp_map->plan;
	struct shard_set *set = g_new(struct shard_set, 1);

	*set = (struct shard_set){
		.qp_map = qp_map,
		.placement = options->placement,
		.wall = options->wall,
		.unshaped = options->unshaped,
		.series_interval = options->series_interval,
		.shards = g_new(struct shard *, options->placement->shard_count),
		.shard_count = options->placement->shard_count,
		.qps = g_new0(struct qp_handle, qp_map->qp_count),
		.own_qp_states =
			options->qp_states ? NULL : g_new0(struct qp_state, qp_map->qp_count),
		.probes = g_new0(struct latency_probe, qp_map->qp_count),
		.sampled_bytes =
			options->series_interval ? g_new0(uint64_t, qp_map->qp_count) : NULL,
		.roce_flows = g_new0(struct roce_flow, plan->roce_flow_count),
		.raw_flow_refused = g_new0(bool, plan->raw_flow_count),
		.report_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	set->qp_states = options->qp_states ? options->qp_states : set->own_qp_states;
	for (uint32_t i = 0; i < set->shard_count; i++)
		set->shards[i] = shard_new(set, i, options->records[i]);
	add_ports_and_nics(set);
	reserve_qps(set);
	for (uint32_t qp = 0; qp < qp_map->qp_count; qp++)
		add_qp(set, qp);
	for (uint32_t i = 0; i < plan->impairment_count; i++) {
		add_impairment(set, i, qp_map->impaired_qps[i], true);
		add_impairment(set, i, qp_map_peer(qp_map, qp_map->impaired_qps[i]), false);
	}
	add_flows(set);
	add_schedulers(set);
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
	g_free(set->own_qp_states);
	g_free(set->probes);
	g_free(set->sampled_bytes);
	g_free(set->roce_flows);
	g_free(set->raw_flow_refused);
	g_free(set);
}

struct shard **shard_set_shards(const struct shard_set *set)
{
	return set->shards;
}
