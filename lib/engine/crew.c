/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/station_state.h"

static struct station *station_of_nic(const struct crew *crew, uint32_t nic)
{
	uint32_t index = crew->clock->placement.station_of_nic[nic];

	return index == NO_INDEX ? NULL : crew->stations[index];
}

uint32_t crew_raw_flow_station(const struct crew *crew, uint32_t flow)
{
	const struct raw_flow_settings *settings = &crew->layout->plan->raw_flows[flow];
	const struct placement *placement = &crew->clock->placement;

	return settings->nic == NO_INDEX ? placement->station_of_port[settings->tx_port]
	                                 : placement->station_of_nic[settings->nic];
}

static void add_ports_and_nics(struct crew *crew)
{
	const struct plan *plan = crew->layout->plan;
	const uint32_t *station_of_port = crew->clock->placement.station_of_port;

	for (uint32_t port = 0; port < plan->port_count; port++)
		if (station_of_port[port] != NO_INDEX)
			station_add_port(crew->stations[station_of_port[port]], port);
	for (uint32_t index = 0; index < plan->nic_count; index++) {
		const struct plan_nic *nic = &plan->nics[index];
		struct station *station = station_of_nic(crew, index);

		if (!station)
			continue;

		struct nic_port *port = station_add_port(station, nic->port);

		g_array_append_val(station->nics, index);
		nic_port_add_nic(port, index, &nic->settings);
		/* Scripts that drive flows wait until every gateway is known. */
		if (!plan->workload.job_count && !ip_is_zero(&nic->settings.gateway))
			nic_port_watch_gateway(port, index);
		if (index == 0 && plan->attachment)
			plan->attachment->attach(plan->attachment, port);
	}
}

static void reserve_qps(struct crew *crew)
{
	const struct layout *layout = crew->layout;

	for (uint32_t qp = 0; qp < layout->qp_count; qp++) {
		uint32_t nic = layout_qp_nic(layout, qp);

		if (station_of_nic(crew, nic))
			station_find_port(station_of_nic(crew, nic), layout->plan->nics[nic].port)
				->qp_count++;
	}
	for (uint32_t i = 0; i < crew->station_count; i++) {
		for (guint k = 0; k < crew->stations[i]->ports->len; k++) {
			const struct station_port *port =
				&g_array_index(crew->stations[i]->ports, struct station_port, k);

			nic_port_reserve_qps(port->port, port->qp_count);
		}
	}
}

static void add_qp(struct crew *crew, uint32_t index)
{
	const struct layout *layout = crew->layout;
	uint32_t nic = layout_qp_nic(layout, index), peer = layout_qp_peer(layout, index);
	struct station *station = station_of_nic(crew, nic);

	if (!station)
		return;

	bool has_local_peer = peer != NO_INDEX && station_of_nic(crew, layout_qp_nic(layout, peer));
	struct nic_qp_setup setup = {
		.index = index,
		.nic = nic,
		.settings = layout_qp_settings(layout, index),
		.serves_reads = layout_configured_qp(layout, index),
		.awaits_connection = layout_qp_uses_cm(layout, index),
		.counters = &crew->qp_states[index].counters,
		.probe = has_local_peer ? &crew->probes[index] : NULL,
		.peer_probe = has_local_peer ? &crew->probes[peer] : NULL,
	};

	crew->qps[index] =
		nic_port_add_qp(station_port(station, layout->plan->nics[nic].port), &setup);
	g_ptr_array_add(station->qps, crew->qps[index]);
	if (setup.awaits_connection)
		station_add_cm_endpoint(station, &setup);
}

static void add_impairment(struct crew *crew, uint32_t index, uint32_t qp, bool at_source)
{
	struct station *station = station_of_nic(crew, layout_qp_nic(crew->layout, qp));

	if (station)
		nic_qp_impair(crew->qps[qp], &crew->layout->plan->impairments[index].impairment,
		              at_source, &station->impairments[index]);
}

static void add_flows(struct crew *crew)
{
	const struct plan *plan = crew->layout->plan;

	for (uint32_t i = 0; i < plan->roce_flow_count; i++)
		crew->roce_flows[i].qp =
			crew->qps[layout_plan_qp(crew->layout, plan->roce_flows[i].qp)];
	for (uint32_t i = 0; i < plan->raw_flow_count; i++) {
		uint32_t station = crew_raw_flow_station(crew, i),
			 port = plan->raw_flows[i].tx_port;

		if (station != NO_INDEX)
			raw_flows_send_from(crew->stations[station]->raw_flows, i,
			                    station_port(crew->stations[station], port),
			                    &plan->ports[port].settings);
	}
}

static void add_schedulers(struct crew *crew)
{
	const struct workload *workload = &crew->layout->plan->workload;

	for (uint32_t rank = 0; rank < workload->rank_count && workload->job_count; rank++) {
		struct station *station = station_of_nic(crew, workload->ranks[rank].nics[0]);

		if (station)
			g_array_append_val(station->ranks, rank);
	}
	for (uint32_t i = 0; i < crew->station_count; i++) {
		struct station *station = crew->stations[i];

		if (station->ranks->len)
			station->scheduler = scheduler_new(
				workload, &crew->layout->connections,
				&g_array_index(station->ranks, uint32_t, 0), station->ranks->len,
				&station->access, station->records);
	}
}

struct crew *crew_new(struct clock *clock, const struct clock_request *request, bool wall)
{
	const struct layout *layout = request->layout;
	const struct plan *plan = layout->plan;
	struct crew *crew = g_new(struct crew, 1);

	*crew = (struct crew){
		.layout = layout,
		.clock = clock,
		.wall = wall,
		.unshaped = request->unshaped,
		.series_interval = request->series_interval,
		.stations = g_new(struct station *, clock->placement.station_count),
		.station_count = clock->placement.station_count,
		.qps = g_new0(struct nic_qp *, layout->qp_count),
		.own_qp_states =
			request->qp_states ? NULL : g_new0(struct qp_state, layout->qp_count),
		.probes = g_new0(struct latency_probe, layout->qp_count),
		.sampled_bytes =
			request->series_interval ? g_new0(uint64_t, layout->qp_count) : NULL,
		.roce_flows = g_new0(struct roce_flow, plan->roce_flow_count),
		.raw_flow_refused = g_new0(bool, plan->raw_flow_count),
		.report_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	crew->qp_states = request->qp_states ? request->qp_states : crew->own_qp_states;
	for (uint32_t i = 0; i < crew->station_count; i++)
		crew->stations[i] = station_new(crew, i);
	add_ports_and_nics(crew);
	reserve_qps(crew);
	for (uint32_t qp = 0; qp < layout->qp_count; qp++)
		add_qp(crew, qp);
	for (uint32_t i = 0; i < plan->impairment_count; i++) {
		add_impairment(crew, i, layout->impaired_qps[i], true);
		add_impairment(crew, i, layout_qp_peer(layout, layout->impaired_qps[i]), false);
	}
	add_flows(crew);
	add_schedulers(crew);
	return crew;
}

bool crew_start(struct crew *crew, GError **error)
{
	return crew->clock->ops->start(crew->clock, crew->stations, error);
}

void crew_free(struct crew *crew)
{
	if (!crew)
		return;
	for (uint32_t i = 0; i < crew->station_count; i++)
		station_free(crew->stations[i]);
	g_free(crew->stations);
	g_free(crew->qps);
	g_free(crew->own_qp_states);
	g_free(crew->probes);
	g_free(crew->sampled_bytes);
	g_free(crew->roce_flows);
	g_free(crew->raw_flow_refused);
	g_free(crew);
}

struct errand {
	const struct order *order;
	struct snapshot *snapshot;
};

static void run_errand(struct station *station, time_ps now, void *argument)
{
	const struct errand *errand = argument;

	station_obey(station, errand->order, now, errand->snapshot);
}

void crew_order(struct crew *crew, const struct order *order, struct snapshot *snapshot)
{
	struct clock *clock = crew->clock;

	if (snapshot)
		snapshot_reset(snapshot, crew->layout);
	if (order->kind == ORDER_SET_LINK)
		clock->ops->set_link(clock, order->port, order->up);
	clock->ops->call(clock, run_errand, &(struct errand){order, snapshot});
	if (snapshot) {
		snapshot->time = clock->ops->now(clock);
		clock->ops->add_counters(clock, snapshot->ports);
	}
	if (clock->ops->relay)
		clock->ops->relay(clock, order, snapshot);
}
