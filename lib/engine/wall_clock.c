/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread's side of the poll cores. */

#include "engine/wall.h"
#include "port/nic_pause.h"

#define POLL_PERIOD PS_PER_MS
/* Time enough for a command to reach a worker that has to be woken. */
#define COMMAND_LEAD (300 * PS_PER_US)
#define LINK_WAIT_S 15
/* So that a poll ends though a worker writes as fast as it is read. */
#define MOST_DELIVERED 65536

static struct wall_clock *wall_of(struct clock *clock)
{
	return (struct wall_clock *)clock;
}

static struct record_sink *records(struct clock *clock, uint32_t index)
{
	return &wall_of(clock)->workers[index]->sink;
}

static bool await_link(const struct device *device, GError **error)
{
	gint64 deadline = g_get_monotonic_time() + LINK_WAIT_S * G_TIME_SPAN_SECOND;

	while (!device_link_is_up(device)) {
		if (g_get_monotonic_time() > deadline)
			return device_error(
				device, error, "no link after %d s; %s", LINK_WAIT_S,
				port_is_memif(device->settings)
					? "is the other process running, with the same `queues`?"
					: "check the cable, the speed and FEC");
		g_usleep(G_TIME_SPAN_MILLISECOND);
	}
	return true;
}

static bool start(struct clock *clock, struct station **stations, GError **error)
{
	struct wall_clock *wall = wall_of(clock);

	if (!wall->scale.ps_per_tick)
		wall->scale = tsc_calibrate(&wall->host->opened);
	for (uint32_t i = 0; i < wall->worker_count; i++)
		if (!worker_start(wall->workers[i], stations[i], &wall->scale, error))
			return false;
	wall->running = true;
	return true;
}

static time_ps now(struct clock *clock)
{
	return wall_of(clock)->running ? tsc_now(&wall_of(clock)->scale) : 0;
}

static void collect_records(struct wall_clock *wall)
{
	for (uint32_t i = 0; i < wall->worker_count; i++) {
		struct spool *spool = &wall->workers[i]->records;
		const struct record *record;

		for (unsigned n = 0; n < MOST_DELIVERED && (record = spool_peek(spool)); n++) {
			g_array_append_vals(wall->records, record, 1);
			spool_pop(spool);
		}
	}
}

/* The sink may call the clock, which may collect more. */
static void deliver_records(struct wall_clock *wall)
{
	collect_records(wall);

	guint count = wall->records->len;

	for (guint i = 0; i < count; i++) {
		struct record record = g_array_index(wall->records, struct record, i);

		wall->request.records->put(wall->request.records, &record);
	}
	g_array_remove_range(wall->records, 0, count);
}

/* The earliest of the frames that the workers have copied. False if there is none. */
static bool deliver_frame(struct wall_clock *wall)
{
	struct tapped_frame *first = NULL;
	struct spool *source = NULL;

	for (uint32_t i = 0; i < wall->worker_count; i++) {
		struct tapped_frame *tapped = spool_peek(&wall->workers[i]->taps);

		if (tapped && (!first || tapped->time < first->time)) {
			first = tapped;
			source = &wall->workers[i]->taps;
		}
	}
	if (!first)
		return false;

	struct frame frame = {.data = first->bytes,
	                      .time = first->time,
	                      .length = first->length,
	                      .stored = first->length};

	wall->request.frames->put(wall->request.frames, first->port, first->received, &frame);
	spool_pop(source);
	return true;
}

static bool poll_clock(struct clock *clock, time_ps limit, GError **error G_GNUC_UNUSED)
{
	struct wall_clock *wall = wall_of(clock);
	time_ps present = now(clock);

	if (limit > present && !wall->records->len)
		bell_wait(control_bell(), time_min(limit - present, POLL_PERIOD));
	deliver_records(wall);
	for (unsigned n = 0; n < MOST_DELIVERED && deliver_frame(wall); n++)
		continue;
	return true;
}

void wall_visit(struct wall_clock *wall, worker_fn *fn, void *argument)
{
	for (uint32_t i = 0; i < wall->worker_count; i++) {
		if (wall->workers[i]->started)
			worker_send_errand(wall->workers[i], fn, argument);
		else
			fn(wall->workers[i], argument);
	}
	for (uint32_t i = 0; i < wall->worker_count; i++) {
		/* Else this and a worker with a full spool would wait for each other. */
		while (atomic_load(&wall->workers[i]->errand)) {
			bell_wait(control_bell(), POLL_PERIOD);
			collect_records(wall);
		}
	}
	/* The wait may have swallowed the ring for a record. */
	collect_records(wall);
}

static void change_scale(struct worker *worker, void *scale)
{
	worker->scale = *(const struct time_scale *)scale;
}

void wall_set_scale(struct clock *clock, const struct time_scale *scale)
{
	struct wall_clock *wall = wall_of(clock);

	wall->scale = *scale;
	wall_visit(wall, change_scale, &wall->scale);
}

struct station_call {
	station_fn *fn;
	void *argument;
};

static void call_station(struct worker *worker, void *argument)
{
	const struct station_call *call = argument;

	call->fn(worker->station, worker->now, call->argument);
}

static void call(struct clock *clock, station_fn *fn, void *argument)
{
	wall_visit(wall_of(clock), call_station, &(struct station_call){fn, argument});
}

static time_ps soonest(struct clock *clock)
{
	return now(clock) + COMMAND_LEAD;
}

struct lane_change {
	const struct wall_port *port;
	bool taps_sent, taps_received, down;
};

static void change_taps(struct worker *worker, void *argument)
{
	const struct lane_change *change = argument;
	struct lane *lane = change->port->lanes[worker->index];

	if (lane) {
		lane->taps_sent = change->taps_sent;
		lane->taps_received = change->taps_received;
	}
}

static void tap(struct clock *clock, uint32_t port, bool sent, bool received)
{
	struct wall_clock *wall = wall_of(clock);

	wall_visit(wall, change_taps,
	           &(struct lane_change){.port = &wall->ports[port],
	                                 .taps_sent = sent,
	                                 .taps_received = received});
}

static void change_link(struct worker *worker, void *argument)
{
	const struct lane_change *change = argument;
	struct lane *lane = change->port->lanes[worker->index];

	if (lane)
		lane->down = change->down;
}

static void set_link(struct clock *clock, uint32_t index, bool up)
{
	struct wall_clock *wall = wall_of(clock);
	struct wall_port *port = &wall->ports[index];

	wall_visit(wall, change_link, &(struct lane_change){.port = port, .down = !up});
	if (port->device && port->down == up)
		device_set_link(port->device, up);
	port->down = !up;
}

static unsigned hop_count(struct clock *clock G_GNUC_UNUSED, uint32_t from G_GNUC_UNUSED,
                          uint32_t to G_GNUC_UNUSED)
{
	return 0;
}

static void free_clock(struct clock *clock)
{
	struct wall_clock *wall = wall_of(clock);

	for (uint32_t i = 0; i < wall->worker_count; i++)
		worker_stop(wall->workers[i]);
	for (uint32_t i = 0; i < wall->plan->port_count; i++)
		if (wall->ports[i].device && wall->ports[i].down)
			device_set_link(wall->ports[i].device, true);
	for (uint32_t i = 0; i < wall->worker_count; i++)
		worker_free(wall->workers[i]);
	wall_unplace(wall);
	port_host_set_polling(wall->host, false);
	g_array_unref(wall->records);
	g_free(wall);
}

static const struct clock_ops wall_ops = {
	.name = "wall",
	.records = records,
	.start = start,
	.now = now,
	.poll = poll_clock,
	.call = call,
	.soonest = soonest,
	.is_quiet = wall_is_quiet,
	.tap = tap,
	.set_link = set_link,
	.hop_count = hop_count,
	.add_counters = wall_add_counters,
	.report = wall_report,
	.free = free_clock,
};

/* Wait for links, and forget what came, and what was counted, before this plan. */
static bool prepare_devices(struct wall_clock *wall, GError **error)
{
	struct wall_port *end = wall->ports + wall->plan->port_count;

	for (struct wall_port *port = wall->ports; port < end; port++)
		if (port->device && !await_link(port->device, error))
			return false;
	port_host_set_polling(wall->host, true);
	for (struct wall_port *port = wall->ports; port < end; port++) {
		enum flow_control flow_control =
			wall->plan->ports[port->index].settings.flow_control;

		if (!port->device)
			continue;
		if (port->device->settings->pfc == PFC_BY_NIC && flow_control != FLOW_CONTROL_OFF)
			nic_pause_enable(port->device, flow_control == FLOW_CONTROL_PFC);
		device_drain(port->device);
		device_add_counters(port->device, &port->counted_before);
	}
	return true;
}

struct clock *local_clock_new(struct wall_host *host, const struct clock_request *request,
                              GError **error)
{
	struct wall_clock *wall = g_new0(struct wall_clock, 1);

	wall->clock.ops = &wall_ops;
	wall->host = host->ports;
	wall->request = *request;
	wall->plan = request->layout->plan;
	wall->records = g_array_new(false, false, sizeof(struct record));
	wall->worker_count = wall->host->cores->worker_count;
	for (uint32_t i = 0; i < wall->worker_count; i++)
		wall->workers[i] = worker_new(wall->host, i);
	if (wall_place(wall, error) && prepare_devices(wall, error))
		return &wall->clock;
	free_clock(&wall->clock);
	return NULL;
}
