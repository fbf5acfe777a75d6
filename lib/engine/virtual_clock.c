/* SPDX-License-Identifier: BSD-3-Clause */
/* Stations on the built-in fabric. All of this happens between its windows. */

#include "base/compiler.h"
#include "base/sets.h"
#include "engine/virtual_seat.h"

#define POLL_US 1000
#define PORTS_IN_CACHE 64
#define STEPS_PER_CLOCK_READ 16

static struct virtual_clock *self(struct clock *clock)
{
	return CONTAINER_OF(clock, struct virtual_clock, clock);
}

static time_ps now(struct clock *clock)
{
	return fabric_now(self(clock)->fabric);
}

static void call(struct clock *base, station_fn *fn, void *argument)
{
	struct virtual_clock *clock = self(base);

	for (uint32_t i = 0; i < base->placement.station_count; i++) {
		struct seat *seat = &clock->seats[i];
		time_ps before = seat->deadline;

		fn(seat->station, now(base), argument);
		if (seat_deadline(seat) < before)
			fabric_wake(clock->fabric, i, time_max(seat->deadline, now(base)));
	}
}

static void advance(struct station *station, time_ps time, void *argument G_GNUC_UNUSED)
{
	station_advance(station, time);
}

static bool is_stalled(struct clock *base)
{
	struct virtual_clock *clock = self(base);

	for (uint32_t i = 0; i < base->placement.station_count; i++)
		if (clock->seats[i].deadline != TIME_NEVER)
			return false;
	return fabric_is_empty(clock->fabric);
}

static bool poll(struct clock *base, time_ps limit, GError **error)
{
	struct virtual_clock *clock = self(base);
	gint64 end = g_get_monotonic_time() + POLL_US;

	clock->must_return = false;
	seats_deliver_news(clock);
	for (unsigned steps = 1; !clock->must_return && now(base) < limit; steps++) {
		bool moved = fabric_step(clock->fabric, time_min(limit, clock->next_sample));

		if (now(base) >= clock->next_sample) {
			clock->next_sample += clock->request.series_interval;
			call(base, advance, NULL);
			fabric_sample(clock->fabric, clock->request.rows);
		}
		seats_deliver_news(clock);
		if (fabric_deadlock(clock->fabric))
			return run_error(error, "%s", fabric_deadlock(clock->fabric));
		if (!moved && limit == TIME_NEVER &&
		    (clock->next_sample == TIME_NEVER || is_stalled(base)))
			break;
		if (steps % STEPS_PER_CLOCK_READ == 0 && g_get_monotonic_time() >= end)
			break;
	}
	return true;
}

static struct record_sink *records(struct clock *clock, uint32_t index)
{
	return &self(clock)->seats[index].sink;
}

static bool start(struct clock *base, struct station **stations, GError **error G_GNUC_UNUSED)
{
	for (uint32_t i = 0; i < base->placement.station_count; i++) {
		struct seat *seat = &self(base)->seats[i];

		seat->station = stations[i];
		for (uint32_t k = 0; k < seat->lane_count; k++)
			seat->lanes[k].nic = station_port(stations[i], seat->lanes[k].port);
	}
	call(base, advance, NULL);
	return true;
}

static bool is_quiet(struct clock *clock)
{
	return fabric_is_empty(self(clock)->fabric);
}

static void tap(struct clock *clock, uint32_t port, bool sent, bool received)
{
	self(clock)->lane_of_port[port]->tap_sent = sent;
	self(clock)->lane_of_port[port]->tap_received = received;
}

static void set_link(struct clock *clock, uint32_t port, bool up)
{
	fabric_set_link(self(clock)->fabric, port, up);
}

static unsigned hop_count(struct clock *clock, uint32_t from, uint32_t to)
{
	return fabric_hop_count(self(clock)->fabric, from, to);
}

static void add_counters(struct clock *clock G_GNUC_UNUSED,
                         struct port_counters *ports G_GNUC_UNUSED)
{
	/* There are no devices to count anything. */
}

static void report(struct clock *clock, struct row_sink *rows, struct clock_verdict *verdict)
{
	*verdict = (struct clock_verdict){0};
	fabric_report(self(clock)->fabric, rows);
}

static void free_clock(struct clock *base)
{
	struct virtual_clock *clock = self(base);

	if (clock->fabric)
		fabric_free(clock->fabric);
	for (uint32_t i = 0; i < base->placement.station_count; i++) {
		g_array_unref(clock->seats[i].records);
		g_array_unref(clock->seats[i].frames);
	}
	g_array_unref(clock->frames);
	g_free(clock->seats);
	g_free(clock->lanes);
	g_free(clock->lane_of_port);
	g_free(clock->has_news);
	g_free(clock->ports);
	g_free(clock->addresses);
	g_free(base->placement.station_of_nic);
	g_free(base->placement.station_of_port);
	g_free(clock);
}

static const struct clock_ops ops = {
	.name = "virtual",
	.records = records,
	.start = start,
	.now = now,
	.poll = poll,
	.call = call,
	.soonest = now,
	.is_quiet = is_quiet,
	.tap = tap,
	.set_link = set_link,
	.hop_count = hop_count,
	.add_counters = add_counters,
	.report = report,
	.free = free_clock,
	.is_stalled = is_stalled,
};

/* A station for each set of ports that ranks or interconnects join. */
static struct placement place(const struct layout *layout)
{
	const struct plan *plan = layout->plan;
	g_autofree uint32_t *sets = sets_new(plan->port_count);
	struct placement placement = {.station_of_nic = g_new(uint32_t, plan->nic_count),
	                              .station_of_port = g_new(uint32_t, plan->port_count)};

	for (uint32_t nic = 0; nic < plan->nic_count; nic++)
		sets_join(sets, plan->nics[nic].port, plan->nics[layout->nic_groups[nic]].port);
	for (uint32_t port = 0; port < plan->port_count; port++) {
		uint32_t lowest = sets_lowest(sets, port);

		placement.station_of_port[port] = lowest == port
		                                          ? placement.station_count++
		                                          : placement.station_of_port[lowest];
	}
	for (uint32_t nic = 0; nic < plan->nic_count; nic++)
		placement.station_of_nic[nic] = placement.station_of_port[plan->nics[nic].port];
	return placement;
}

static void add_seats(struct virtual_clock *clock, uint32_t port_count)
{
	const struct placement *placement = &clock->clock.placement;
	struct lane *lanes = clock->lanes = g_new0(struct lane, port_count);

	clock->seats = g_new0(struct seat, placement->station_count);
	clock->has_news = g_new0(bool, placement->station_count);
	clock->lane_of_port = g_new(struct lane *, port_count);
	for (uint32_t port = 0; port < port_count; port++)
		clock->seats[placement->station_of_port[port]].lane_count++;
	for (uint32_t i = 0; i < placement->station_count; i++) {
		uint32_t lane_count = clock->seats[i].lane_count;

		clock->seats[i] = (struct seat){
			.lanes = lanes,
			.deadline = TIME_NEVER,
			.sink = {seat_keep_record},
			.clock = clock,
			.records = g_array_new(false, false, sizeof(struct record)),
			.frames = g_array_new(false, false, sizeof(struct tapped_frame)),
		};
		lanes += lane_count;
	}
	for (uint32_t port = 0; port < port_count; port++) {
		struct seat *seat = &clock->seats[placement->station_of_port[port]];

		clock->lane_of_port[port] = &seat->lanes[seat->lane_count++];
		clock->lane_of_port[port]->port = port;
	}
}

static struct fabric_edge describe_edge(struct virtual_clock *clock, const struct layout *layout)
{
	const struct plan *plan = layout->plan;
	struct fabric_edge edge = {
		.ports = clock->ports = g_new(struct fabric_host_port, plan->port_count),
		.port_count = plan->port_count,
		.addresses = clock->addresses = g_new(struct fabric_address, plan->nic_count),
		.address_count = plan->nic_count,
		.station_count = clock->clock.placement.station_count,
		.buffer_bytes = FRAME_HEAD_BYTES,
		.run_station = seat_run,
		.prefetch_station = plan->port_count > PORTS_IN_CACHE ? seat_prefetch : NULL,
		.context = clock,
	};

	for (uint32_t i = 0; i < plan->port_count; i++) {
		const struct plan_port *port = &plan->ports[i];

		clock->ports[i] = (struct fabric_host_port){
			.name = port->name,
			.speed_bps = port->settings.line_rate_bps,
			.pfc = port->settings.flow_control == FLOW_CONTROL_PFC,
			.station = clock->clock.placement.station_of_port[i]};
		edge.max_frame_bytes = MAX(edge.max_frame_bytes, layout_max_frame(layout, i));
	}
	for (uint32_t i = 0; i < plan->nic_count; i++) {
		const struct nic_settings *nic = &plan->nics[i].settings;

		clock->addresses[i] = (struct fabric_address){plan->nics[i].port, nic->mac, nic->ip,
		                                              nic->gateway, nic->vlan};
	}
	for (uint32_t qp = 0; qp < layout->qp_count; qp++)
		if (layout_qp_uses_cm(layout, qp))
			edge.buffer_bytes = FRAME_CM_HEAD_BYTES;
	return edge;
}

struct clock *virtual_clock_new(const struct testbed *testbed, const struct clock_request *request,
                                GError **error)
{
	const struct layout *layout = request->layout;
	struct virtual_clock *clock = g_new0(struct virtual_clock, 1);

	clock->clock = (struct clock){&ops, place(layout)};
	clock->request = *request;
	clock->next_sample = request->series_interval ? request->series_interval : TIME_NEVER;
	clock->frames = g_array_new(false, false, sizeof(struct tapped_frame));
	add_seats(clock, layout->plan->port_count);

	struct fabric_edge edge = describe_edge(clock, layout);

	clock->fabric =
		fabric_new(testbed->fabric, &edge, layout->seed, MAX(request->threads, 1), error);
	if (clock->fabric)
		return &clock->clock;
	free_clock(&clock->clock);
	return NULL;
}
