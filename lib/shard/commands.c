/* SPDX-License-Identifier: BSD-3-Clause */
/* How a shard carries out a command, on the thread that owns it. */

#include "base/compiler.h"
#include "shard/state.h"

#define ENDLESS_BYTES (UINT64_C(1) << 61)

static void flow_done(struct work *work, time_ps now);

static void post_flow(struct roce_flow *flow, time_ps now)
{
	flow->work.bytes = flow->bytes;
	flow->work.done = flow_done;
	flow->running = true;
	flow->stopping = flow->restart = false;
	nic_qp_post(flow->qp, &flow->work, now);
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
	nic_qp_limit(flow->qp, settings->rate_limit_bps, at);
	post_flow(flow, at);
}

static void stop_roce_flow(struct roce_flow *flow, time_ps now)
{
	flow->restart = false;
	if (!flow->running)
		return;
	flow->stopping = true;
	nic_qp_finish_early(flow->qp, now);
}

static void clear_counters(struct shard *shard, uint32_t qp, bool source, bool destination)
{
	if (!shard_has_qp(shard, qp))
		return;
	if (source && shard->set->sampled_bytes)
		shard->set->sampled_bytes[qp] -= shard->set->qp_states[qp].counters.source.bytes_tx;
	if (source)
		shard->set->qp_states[qp].counters.source = (struct qp_source_counters){0};
	if (destination)
		shard->set->qp_states[qp].counters.destination =
			(struct qp_destination_counters){0};
}

static void command_roce_flow(struct shard *shard, uint32_t index,
                              const struct shard_command *command, time_ps now)
{
	const struct qp_map *qp_map = shard->set->qp_map;
	const struct plan_roce_flow *settings = &qp_map->plan->roce_flows[index];
	struct roce_flow *flow = &shard->set->roce_flows[index];
	uint32_t qp = qp_map_plan_qp(qp_map, settings->qp);
	bool both_ways = settings->verb == VERB_READ;

	if (command->kind == COMMAND_RESET_FLOWS) {
		clear_counters(shard, qp, true, both_ways);
		clear_counters(shard, qp_map_peer(qp_map, qp), both_ways, true);
	} else if (shard_has_qp(shard, qp) && command->kind == COMMAND_START_FLOWS) {
		start_roce_flow(flow, settings, command->at);
	} else if (shard_has_qp(shard, qp)) {
		stop_roce_flow(flow, now);
	}
}

static bool sends_raw_flow(const struct shard *shard, uint32_t flow)
{
	return shard_set_raw_flow_shard(shard->set, flow) == shard->index;
}

static void command_raw_flow(struct shard *shard, uint32_t flow,
                             const struct shard_command *command, time_ps now)
{
	if (command->kind == COMMAND_RESET_FLOWS)
		raw_flows_reset(shard->raw_flows, flow);
	else if (command->kind == COMMAND_STOP_FLOWS)
		raw_flows_stop(shard->raw_flows, flow);
	else if (command->kind == COMMAND_PAUSE_FLOWS)
		raw_flows_pause(shard->raw_flows, flow, now);
	else if (sends_raw_flow(shard, flow))
		shard->set->raw_flow_refused[flow] =
			!raw_flows_start(shard->raw_flows, flow, command->at);
}

static void command_flows(struct shard *shard, const struct shard_command *command, time_ps now)
{
	uint32_t raw_count = shard->set->qp_map->plan->raw_flow_count;

	for (uint32_t i = 0; i < command->flow_count; i++) {
		if (command->flows[i] < raw_count)
			command_raw_flow(shard, command->flows[i], command, now);
		else
			command_roce_flow(shard, command->flows[i] - raw_count, command, now);
	}
}

static void start_round(struct shard *shard, const struct shard_command *command)
{
	if (!shard->scheduler)
		return;
	scheduler_start(shard->scheduler, &command->round, command->at);
	shard->next_start = time_min(shard->next_start, command->at);
}

static void stop_workload(struct shard *shard, time_ps now)
{
	if (shard->scheduler)
		scheduler_stop(shard->scheduler);
	for (guint i = 0; i < shard->qps->len; i++) {
		uint32_t qp = g_array_index(shard->qps, uint32_t, i);

		if (qp_map_configured_qp(shard->set->qp_map, qp))
			continue;
		nic_qp_halt(shard->set->qps[qp], QP_HEALTHY, now);
	}
}

static void report_flows(struct shard *shard, time_ps now, struct snapshot *snapshot)
{
	const struct shard_set *set = shard->set;
	const struct plan *plan = set->qp_map->plan;

	raw_flows_add_counters(shard->raw_flows, now, snapshot->raw_flows);
	for (uint32_t i = 0; i < plan->raw_flow_count; i++) {
		if (!sends_raw_flow(shard, i))
			continue;
		snapshot->flows[i] = set->raw_flow_refused[i]         ? FLOW_NO_NEIGHBOUR
		                     : snapshot->raw_flows[i].running ? FLOW_RUNNING
		                                                      : FLOW_IDLE;
	}
	for (uint32_t i = 0; i < plan->roce_flow_count; i++) {
		uint32_t qp = qp_map_plan_qp(set->qp_map, plan->roce_flows[i].qp);

		if (shard_has_qp(shard, qp) && set->roce_flows[i].running &&
		    !nic_qp_status(set->qps[qp]).halted)
			snapshot->flows[plan->raw_flow_count + i] = FLOW_RUNNING;
	}
}

static void report(struct shard *shard, time_ps now, struct snapshot *snapshot)
{
	const struct plan *plan = shard->set->qp_map->plan;

	pthread_mutex_lock(&shard->set->report_lock);
	for (guint i = 0; i < shard->ports->len; i++) {
		const struct shard_port *port = &g_array_index(shard->ports, struct shard_port, i);
		struct port_counters counters;

		nic_port_read_counters(port->port, now, &counters);
		/* Every worker that shares the port saw the same link go down. */
		snapshot->ports[port->index].link_down_events = 0;
		port_counters_add(&snapshot->ports[port->index], &counters);
		snapshot->connecting |= nic_port_is_resolving(port->port) ||
		                        (port->cm && cm_agent_is_busy(port->cm));
	}
	for (uint32_t i = 0; i < plan->impairment_count; i++)
		impairment_counters_add(&snapshot->impairments[i], &shard->impairments[i]);
	report_flows(shard, now, snapshot);
	snapshot->late_starts = time_max(snapshot->late_starts, shard->late_starts);
	pthread_mutex_unlock(&shard->set->report_lock);

	for (guint i = 0; i < shard->nics->len; i++) {
		uint32_t index = g_array_index(shard->nics, uint32_t, i);
		const struct plan_nic *nic = &plan->nics[index];
		const struct mac_addr *mac = nic_port_next_hop(shard_port(shard, nic->port), index,
		                                               &nic->settings.gateway);

		snapshot->gateways[index] =
			mac ? (struct gateway_state){true, *mac} : (struct gateway_state){0};
	}
}

static bool is_of_operation(const struct qp_map *qp_map, uint32_t qp, uint32_t operation)
{
	return qp < qp_map_plan_qp(qp_map, 0) &&
	       qp_map->channel_map.channels[qp / 2].operation == operation;
}

static void report_qps(struct shard *shard, const struct shard_command *command,
                       struct snapshot *snapshot)
{
	for (guint i = 0; i < shard->qps->len; i++) {
		uint32_t qp = g_array_index(shard->qps, uint32_t, i);
		struct qp_status status = nic_qp_status(shard->set->qps[qp]);
		struct qp_state *state = &snapshot->qps[qp];

		if (command->kind == COMMAND_END_SIZE &&
		    !is_of_operation(shard->set->qp_map, qp, command->round.operation))
			continue;
		if (state != &shard->set->qp_states[qp])
			state->counters = shard->set->qp_states[qp].counters;
		state->failure = status.failure;
		state->ready = status.ready;
		state->busy = status.busy;
		state->waits_untimed = status.waits_untimed;
	}
}

static void clear_operation(struct shard *shard, uint32_t operation)
{
	for (guint i = 0; i < shard->qps->len; i++)
		if (is_of_operation(shard->set->qp_map, g_array_index(shard->qps, uint32_t, i),
		                    operation))
			clear_counters(shard, g_array_index(shard->qps, uint32_t, i), true, true);
}

void shard_execute(struct shard *shard, const struct shard_command *command, time_ps now,
                   struct snapshot *snapshot)
{
	switch (command->kind) {
	case COMMAND_REPORT_QPS:
	case COMMAND_END_SIZE:
		report_qps(shard, command, snapshot);
		G_GNUC_FALLTHROUGH;
	case COMMAND_REPORT:
		report(shard, now, snapshot);
		break;
	case COMMAND_CONNECT:
	case COMMAND_DISCONNECT:
		shard_command_connections(shard, command->kind, now);
		break;
	case COMMAND_CLEAR_OPERATION:
		clear_operation(shard, command->round.operation);
		break;
	case COMMAND_START_ROUND:
		start_round(shard, command);
		break;
	case COMMAND_STOP_WORKLOAD:
		stop_workload(shard, now);
		break;
	case COMMAND_RESET_FLOWS:
	case COMMAND_START_FLOWS:
	case COMMAND_STOP_FLOWS:
	case COMMAND_PAUSE_FLOWS:
		command_flows(shard, command, now);
		break;
	case COMMAND_SET_LINK:
		if (shard_port(shard, command->port))
			nic_port_set_link(shard_port(shard, command->port), command->up, now);
		break;
	}
}
