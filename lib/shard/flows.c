/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/flows.h"

#include "shard/qps.h"
#include "shard/spread.h"

#define ENDLESS_BYTES (UINT64_C(1) << 61)

static void flow_done(struct work *work, time_ps now);

static void post_flow(struct roce_flow *flow, time_ps now)
{
	flow->work.bytes = flow->bytes;
	flow->work.done = flow_done;
	flow->running = true;
	flow->stopping = flow->restart = false;
	nic_qp_post(*flow->qp, &flow->work, now);
}

static void flow_done(struct work *work, time_ps now)
{
	struct roce_flow *flow = CONTAINER_OF(work, struct roce_flow, work);

	flow->running = false;
	if (flow->restart)
		post_flow(flow, now);
}

static void start_roce_flow(struct roce_flow *flow, const struct plan_roce_flow *settings,
                            time_ps at)
{
	if (flow->running) {
		flow->restart = flow->stopping;
		return;
	}
	flow->work = (struct work){.message_bytes = settings->message_bytes,
	                           .immediate = settings->immediate,
	                           .verb = settings->verb};
	flow->bytes = settings->message_count ? settings->message_count * settings->message_bytes
	                                      : ENDLESS_BYTES;
	nic_qp_limit(*flow->qp, settings->rate_limit_bps, at + flow->phase);
	post_flow(flow, at + flow->phase);
}

static void stop_roce_flow(struct roce_flow *flow, time_ps now)
{
	flow->restart = false;
	if (!flow->running)
		return;
	flow->stopping = true;
	nic_qp_finish_early(*flow->qp, now);
}

static uint32_t qp_of_flow(const struct shard_set *set, uint32_t roce_flow)
{
	return qp_map_plan_qp(set->setup.qp_map, set->plan->roce_flows[roce_flow].qp);
}

struct shard *shard_of_flow(const struct shard_set *set, uint32_t flow)
{
	if (flow >= set->plan->raw_flow_count)
		return shard_of_qp(set, qp_of_flow(set, flow - set->plan->raw_flow_count));

	const struct raw_flow_settings *settings = &set->plan->raw_flows[flow];

	return settings->nic == NO_INDEX
	               ? shard_at(set, set->setup.placement->shard_of_port[settings->tx_port])
	               : shard_of_nic(set, settings->nic);
}

void shard_set_add_flows(struct shard_set *set)
{
	const struct plan *plan = set->plan;
	g_autofree time_ps *phases = spread_flows(plan);

	for (uint32_t i = 0; i < plan->roce_flow_count; i++)
		set->roce_flows[i] = (struct roce_flow){.qp = &set->qps[qp_of_flow(set, i)],
		                                        .phase = phases[plan->raw_flow_count + i]};
	for (uint32_t flow = 0; flow < plan_flow_count(plan); flow++) {
		struct shard *shard = shard_of_flow(set, flow);

		if (!shard)
			continue;
		g_array_append_val(shard->flows, flow);
		if (flow >= plan->raw_flow_count)
			continue;

		uint32_t port = plan->raw_flows[flow].tx_port;

		raw_flows_send_from(shard->raw_flows, flow, shard_find_port(shard, port)->port,
		                    &plan->ports[port].settings);
		raw_flows_set_phase(shard->raw_flows, flow, phases[flow]);
	}
}

static void reset_qps(struct shard *shard, uint32_t index, time_ps now)
{
	const struct shard_set *set = shard->set;
	uint32_t qp = qp_of_flow(set, index), peer = qp_map_peer(set->setup.qp_map, qp);

	if (shard_of_qp(set, peer) == shard)
		shard_reopen_qp(shard, peer, now);
	if (shard_of_qp(set, qp) == shard) {
		shard_reopen_qp(shard, qp, now);
		set->roce_flows[index].running = false;
	}
}

static void command_roce_flow(struct shard *shard, uint32_t index,
                              const struct shard_command *command, time_ps now)
{
	const struct shard_set *set = shard->set;
	const struct plan_roce_flow *settings = &set->plan->roce_flows[index];
	uint32_t qp = qp_of_flow(set, index), peer = qp_map_peer(set->setup.qp_map, qp);
	bool both_ways = settings->verb == VERB_READ;

	if (command->kind == COMMAND_RESET_FLOWS && shard_of_qp(set, peer) == shard)
		shard_clear_qp_counters(shard, peer, both_ways, true, now);
	if (shard_of_qp(set, qp) != shard)
		return;
	if (command->kind == COMMAND_RESET_FLOWS)
		shard_clear_qp_counters(shard, qp, true, both_ways, now);
	else if (command->kind == COMMAND_START_FLOWS)
		start_roce_flow(&set->roce_flows[index], settings, command->at);
	else
		stop_roce_flow(&set->roce_flows[index], now);
}

void shard_command_flow(struct shard *shard, uint32_t flow, const struct shard_command *command,
                        time_ps now)
{
	uint32_t raw_count = shard->set->plan->raw_flow_count;

	if (command->kind == COMMAND_RESET_QPS)
		reset_qps(shard, flow - raw_count, now);
	else if (flow >= raw_count)
		command_roce_flow(shard, flow - raw_count, command, now);
	else if (command->kind == COMMAND_RESET_FLOWS)
		raw_flows_reset(shard->raw_flows, flow, command->at);
	else if (command->kind == COMMAND_STOP_FLOWS)
		raw_flows_stop(shard->raw_flows, flow);
	else if (command->kind == COMMAND_PAUSE_FLOWS)
		raw_flows_pause(shard->raw_flows, flow, now);
	else if (command->kind == COMMAND_SET_LOAD)
		raw_flows_set_load(shard->raw_flows, flow, &command->load, now);
	else
		shard->set->raw_flow_refused[flow] =
			!raw_flows_start(shard->raw_flows, flow, command->at);
}

static enum flow_state state_of(const struct shard_set *set, uint32_t flow,
                                const struct snapshot *snapshot)
{
	if (flow >= set->plan->raw_flow_count) {
		const struct roce_flow *roce = &set->roce_flows[flow - set->plan->raw_flow_count];

		return roce->running && !nic_qp_status(*roce->qp).halted ? FLOW_RUNNING : FLOW_IDLE;
	}
	if (set->raw_flow_refused[flow])
		return FLOW_NO_NEIGHBOUR;
	return snapshot->raw_flows[flow].running ? FLOW_RUNNING : FLOW_IDLE;
}

void shard_report_flows(struct shard *shard, time_ps now, struct snapshot *snapshot)
{
	raw_flows_add_counters(shard->raw_flows, now, snapshot->raw_flows);
	snapshot->next_flow_end =
		time_min(snapshot->next_flow_end, raw_flows_next_end(shard->raw_flows, now));
	for (guint i = 0; i < shard->flows->len; i++) {
		uint32_t flow = g_array_index(shard->flows, uint32_t, i);

		snapshot->flows[flow] = state_of(shard->set, flow, snapshot);
	}
}
