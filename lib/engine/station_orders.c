/* SPDX-License-Identifier: BSD-3-Clause */
/* How a station carries out an order, on the thread that owns it. */

#include "base/compiler.h"
#include "engine/station_state.h"

#define ENDLESS_BYTES (UINT64_C(1) << 61)

static void flow_done(struct work *work, time_ps now);

static void post_flow(struct roce_flow *flow, time_ps now)
{
	flow->work.bytes = flow->bytes;
	flow->work.done = flow_done;
	flow->running = true;
	flow->stopping = flow->restart = false;
	qp_post(&flow->qp->qp, &flow->work, now);
	nic_qp_update(flow->qp, now);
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
	flow->qp->qp.requester.not_before = at;
	pacer_limit(&flow->qp->qp.pacer, settings->rate_limit_bps);
	post_flow(flow, at);
}

static void stop_roce_flow(struct roce_flow *flow, time_ps now)
{
	flow->restart = false;
	if (!flow->running)
		return;
	flow->stopping = true;
	qp_finish_early(&flow->qp->qp, now);
	nic_qp_update(flow->qp, now);
}

static void clear_counters(struct station *station, struct nic_qp *qp, bool source,
                           bool destination)
{
	if (!qp)
		return;
	if (source && station->crew->sampled_bytes)
		station->crew->sampled_bytes[qp->index] -= qp->qp.counters->source.bytes_tx;
	if (source)
		qp->qp.counters->source = (struct qp_source_counters){0};
	if (destination)
		qp->qp.counters->destination = (struct qp_destination_counters){0};
}

static void order_roce_flow(struct station *station, uint32_t index, const struct order *order,
                            time_ps now)
{
	const struct layout *layout = station->crew->layout;
	const struct plan_roce_flow *settings = &layout->plan->roce_flows[index];
	struct roce_flow *flow = &station->crew->roce_flows[index];
	uint32_t qp = layout_plan_qp(layout, settings->qp);
	bool both_ways = settings->verb == VERB_READ;

	if (order->kind == ORDER_RESET_FLOWS) {
		clear_counters(station, station_qp(station, qp), true, both_ways);
		clear_counters(station, station_qp(station, layout_qp_peer(layout, qp)), both_ways,
		               true);
	} else if (station_qp(station, qp) && order->kind == ORDER_START_FLOWS) {
		start_roce_flow(flow, settings, order->at);
	} else if (station_qp(station, qp)) {
		stop_roce_flow(flow, now);
	}
}

static bool sends_raw_flow(const struct station *station, uint32_t flow)
{
	return crew_raw_flow_station(station->crew, flow) == station->index;
}

static void order_raw_flow(struct station *station, uint32_t flow, const struct order *order,
                           time_ps now)
{
	if (order->kind == ORDER_RESET_FLOWS)
		raw_flows_reset(station->raw_flows, flow);
	else if (order->kind == ORDER_STOP_FLOWS)
		raw_flows_stop(station->raw_flows, flow);
	else if (order->kind == ORDER_PAUSE_FLOWS)
		raw_flows_pause(station->raw_flows, flow, now);
	else if (sends_raw_flow(station, flow))
		station->crew->raw_flow_refused[flow] =
			!raw_flows_start(station->raw_flows, flow, order->at);
}

static void order_flows(struct station *station, const struct order *order, time_ps now)
{
	uint32_t raw_count = station->crew->layout->plan->raw_flow_count;

	for (uint32_t i = 0; i < order->flow_count; i++) {
		if (order->flows[i] < raw_count)
			order_raw_flow(station, order->flows[i], order, now);
		else
			order_roce_flow(station, order->flows[i] - raw_count, order, now);
	}
}

static void start_round(struct station *station, const struct order *order)
{
	if (!station->scheduler)
		return;
	scheduler_start(station->scheduler, &order->round, order->at);
	station->next_start = time_min(station->next_start, order->at);
}

static void stop_workload(struct station *station, time_ps now)
{
	if (station->scheduler)
		scheduler_stop(station->scheduler);
	for (guint i = 0; i < station->qps->len; i++) {
		struct nic_qp *qp = station->qps->pdata[i];

		if (layout_configured_qp(station->crew->layout, qp->index))
			continue;
		qp_halt(&qp->qp, QP_HEALTHY);
		nic_qp_update(qp, now);
	}
}

static void report_flows(struct station *station, time_ps now, struct snapshot *snapshot)
{
	const struct crew *crew = station->crew;
	const struct plan *plan = crew->layout->plan;

	raw_flows_add_counters(station->raw_flows, now, snapshot->raw_flows);
	for (uint32_t i = 0; i < plan->raw_flow_count; i++) {
		if (!sends_raw_flow(station, i))
			continue;
		snapshot->flows[i] = crew->raw_flow_refused[i]        ? FLOW_NO_NEIGHBOUR
		                     : snapshot->raw_flows[i].running ? FLOW_RUNNING
		                                                      : FLOW_IDLE;
	}
	for (uint32_t i = 0; i < plan->roce_flow_count; i++) {
		const struct nic_qp *qp =
			station_qp(station, layout_plan_qp(crew->layout, plan->roce_flows[i].qp));

		if (qp && crew->roce_flows[i].running && !qp->qp.halted)
			snapshot->flows[plan->raw_flow_count + i] = FLOW_RUNNING;
	}
}

static void report(struct station *station, time_ps now, struct snapshot *snapshot)
{
	const struct plan *plan = station->crew->layout->plan;

	pthread_mutex_lock(&station->crew->report_lock);
	for (guint i = 0; i < station->ports->len; i++) {
		const struct station_port *port =
			&g_array_index(station->ports, struct station_port, i);
		struct port_counters counters;

		nic_port_read_counters(port->port, now, &counters);
		/* Every worker that shares the port saw the same link go down. */
		snapshot->ports[port->index].link_down_events = 0;
		port_counters_add(&snapshot->ports[port->index], &counters);
		snapshot->connecting |= nic_port_is_resolving(port->port) ||
		                        (port->cm && cm_agent_is_busy(port->cm));
	}
	for (uint32_t i = 0; i < plan->impairment_count; i++)
		impairment_counters_add(&snapshot->impairments[i], &station->impairments[i]);
	report_flows(station, now, snapshot);
	snapshot->late_starts = time_max(snapshot->late_starts, station->late_starts);
	pthread_mutex_unlock(&station->crew->report_lock);

	for (guint i = 0; i < station->nics->len; i++) {
		uint32_t index = g_array_index(station->nics, uint32_t, i);
		const struct plan_nic *nic = &plan->nics[index];
		const struct mac_addr *mac = nic_port_next_hop(station_port(station, nic->port),
		                                               index, &nic->settings.gateway);

		snapshot->gateways[index] =
			mac ? (struct gateway_state){true, *mac} : (struct gateway_state){0};
	}
}

static bool is_of_job(const struct layout *layout, const struct nic_qp *qp, uint32_t job)
{
	return qp->index < layout_plan_qp(layout, 0) &&
	       layout->connections.list[qp->index / 2].job == job;
}

static void report_qps(struct station *station, const struct order *order,
                       struct snapshot *snapshot)
{
	for (guint i = 0; i < station->qps->len; i++) {
		const struct nic_qp *qp = station->qps->pdata[i];
		const struct requester *requester = &qp->qp.requester;
		struct qp_state *state = &snapshot->qps[qp->index];

		if (order->kind == ORDER_END_SIZE &&
		    !is_of_job(station->crew->layout, qp, order->round.job))
			continue;
		if (qp->qp.counters != &state->counters)
			state->counters = *qp->qp.counters;
		state->failure = qp->qp.failure;
		state->ready = nic_qp_is_ready(qp);
		state->busy = requester->head;
		state->waits_untimed = state->busy && requester->asked > requester->unacked &&
		                       requester->timer == TIME_NEVER;
	}
}

static void clear_job(struct station *station, uint32_t job)
{
	for (guint i = 0; i < station->qps->len; i++)
		if (is_of_job(station->crew->layout, station->qps->pdata[i], job))
			clear_counters(station, station->qps->pdata[i], true, true);
}

void station_obey(struct station *station, const struct order *order, time_ps now,
                  struct snapshot *snapshot)
{
	switch (order->kind) {
	case ORDER_REPORT_QPS:
	case ORDER_END_SIZE:
		report_qps(station, order, snapshot);
		G_GNUC_FALLTHROUGH;
	case ORDER_REPORT:
		report(station, now, snapshot);
		break;
	case ORDER_CONNECT:
	case ORDER_DISCONNECT:
		station_order_connections(station, order->kind, now);
		break;
	case ORDER_CLEAR_JOB:
		clear_job(station, order->round.job);
		break;
	case ORDER_START_ROUND:
		start_round(station, order);
		break;
	case ORDER_STOP_WORKLOAD:
		stop_workload(station, now);
		break;
	case ORDER_RESET_FLOWS:
	case ORDER_START_FLOWS:
	case ORDER_STOP_FLOWS:
	case ORDER_PAUSE_FLOWS:
		order_flows(station, order, now);
		break;
	case ORDER_SET_LINK:
		if (station_port(station, order->port))
			nic_port_set_link(station_port(station, order->port), order->up, now);
		break;
	}
}
