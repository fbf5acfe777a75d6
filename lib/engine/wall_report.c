/* SPDX-License-Identifier: BSD-3-Clause */
/* What the workers and devices have counted, and the verdict on it. */

#include "engine/wall.h"
#include "engine/wall_tables.h"

TABLE_DEFINE(cores, CORES_COLUMNS, "One row for each poll core, on the wall clock");
TABLE_DEFINE(devices, DEVICES_COLUMNS, "One row for each port's device, on the wall clock");

/* The generator is the limit if it lost more than both of these. */
#define SHORTFALL_PERCENT 1.0
#define SHORTFALL_LEAST (20 * PS_PER_US)

/* How long frames may take to arrive, and how long to put up with another's chatter. */
#define RING_SETTLE PS_PER_MS
#define NETWORK_SETTLE (100 * PS_PER_MS)
#define LONGEST_SETTLE PS_PER_S

/* A copy of what one worker has counted. */
struct tally {
	time_ps time;
	struct worker_counters worker;
	struct lane_counters lanes[]; /* by port */
};

static void fill_tally(struct worker *worker, void *argument)
{
	struct tally *tally = ((GPtrArray *)argument)->pdata[worker->index];

	tally->time = worker->now;
	tally->worker = worker->counters;
	for (uint32_t i = 0; i < worker->lane_count; i++)
		tally->lanes[worker->lanes[i]->port->index] = worker->lanes[i]->counters;
}

static GPtrArray *take_tallies(struct wall_clock *wall)
{
	GPtrArray *tallies = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t i = 0; i < wall->worker_count; i++)
		g_ptr_array_add(tallies,
		                g_malloc0(sizeof(struct tally) +
		                          wall->plan->port_count * sizeof(struct lane_counters)));
	wall_visit(wall, fill_tally, tallies);
	return tallies;
}

static void add_lane(struct lane_counters *sum, const struct lane_counters *lane)
{
	if (lane->frames_tx)
		sum->first_tx =
			sum->frames_tx ? time_min(sum->first_tx, lane->first_tx) : lane->first_tx;
	sum->frames_tx += lane->frames_tx;
	sum->frames_rx += lane->frames_rx;
	sum->handed_off += lane->handed_off;
	sum->stamped += lane->stamped;
	sum->last_tx = time_max(sum->last_tx, lane->last_tx);
	sum->last_rx = time_max(sum->last_rx, lane->last_rx);
	sum->shortfall = time_max(sum->shortfall, lane->shortfall);
	for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
		sum->drops[reason] += lane->drops[reason];
	/* Only a port's lead worker takes pause frames. */
	if (lane->pause_reaction.count)
		sum->pause_reaction = lane->pause_reaction;
}

static struct lane_counters port_total(const GPtrArray *tallies, uint32_t port)
{
	struct lane_counters sum = {0};

	for (guint i = 0; i < tallies->len; i++)
		add_lane(&sum, &((const struct tally *)tallies->pdata[i])->lanes[port]);
	return sum;
}

bool wall_is_quiet(struct clock *clock)
{
	struct wall_clock *wall = (struct wall_clock *)clock;
	g_autoptr(GPtrArray) tallies = take_tallies(wall);
	time_ps polled = TIME_NEVER;

	for (uint32_t i = 0; i < wall->worker_count; i++) {
		if (spool_peek(&wall->workers[i]->taps))
			return false;
		polled = time_min(polled, ((const struct tally *)tallies->pdata[i])->time);
	}
	for (uint32_t i = 0; i < wall->plan->port_count; i++) {
		const struct device *device = wall->ports[i].device;
		struct lane_counters total = port_total(tallies, i);

		if (device &&
		    polled < time_min(time_max(total.last_tx, total.last_rx) +
		                              (device->cable_peer ? RING_SETTLE : NETWORK_SETTLE),
		                      total.last_tx + LONGEST_SETTLE))
			return false;
	}
	return true;
}

void wall_add_counters(struct clock *clock, struct port_counters *ports)
{
	struct wall_clock *wall = (struct wall_clock *)clock;
	g_autoptr(GPtrArray) tallies = take_tallies(wall);

	for (uint32_t i = 0; i < wall->plan->port_count; i++) {
		const struct wall_port *port = &wall->ports[i];
		struct lane_counters total = port_total(tallies, i);
		const uint64_t *before = (const uint64_t *)&port->counted_before;

		if (!port->device)
			continue;
		device_add_counters(port->device, &ports[i]);
		for (size_t word = 0; word < sizeof(ports[i]) / sizeof(uint64_t); word++)
			((uint64_t *)&ports[i])[word] -= before[word];
		for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
			ports[i].drops[reason] += total.drops[reason];
	}
}

static double in_ns(time_ps time)
{
	return (double)time / PS_PER_NS;
}

static void report_core(const struct wall_clock *wall, uint32_t index, const struct tally *tally,
                        struct row_sink *rows)
{
	const struct poll_core *core = &wall->workers[index]->core;
	g_autofree char *locations =
		core_plan_locations(wall->host->cores, wall->host->settings, index);
	struct cores_row row = cores_row_absent();
	struct lane_counters sum = {0};
	const struct worker_counters *counters = &tally->worker;

	for (uint32_t port = 0; port < wall->plan->port_count; port++)
		add_lane(&sum, &tally->lanes[port]);
	row.process = wall->host->process;
	row.worker = index;
	if (core->cpu >= 0) {
		row.cpu = core->cpu;
		row.numa_node = core->node;
	}
	row.locations = locations;
	if (counters->busy)
		row.busy_percent = 100.0 * (double)counters->busy /
		                   (double)(counters->busy_until - counters->busy_from);
	row.frames_tx = (int64_t)sum.frames_tx;
	row.frames_rx = (int64_t)sum.frames_rx;
	row.handed_off = (int64_t)sum.handed_off;
	row.longest_stall_ns = (int64_t)(counters->longest_round / PS_PER_NS);
	rows->put(rows, cores_table(), &row);
}

static const char *pfc_text(const struct wall_clock *wall, const struct wall_port *port)
{
	if (port->device->settings->pfc == PFC_BY_NIC)
		return "nic";
	return wall->plan->ports[port->index].settings.flow_control == FLOW_CONTROL_OFF
	               ? "off"
	               : "software";
}

/* Returns whether the generator was the limit on this port. */
static bool report_device(const struct wall_clock *wall, const struct wall_port *port,
                          const struct lane_counters *total, struct row_sink *rows)
{
	const struct delay_stats *reaction = &total->pause_reaction;
	struct devices_row row = devices_row_absent();

	row.port = wall->plan->ports[port->index].name;
	row.process = wall->host->process;
	row.device = port->device->settings->device;
	row.cores = 0;
	for (uint32_t i = 0; i < wall->worker_count; i++)
		row.cores += port->lanes[i] != NULL;
	row.pfc = pfc_text(wall, port);
	if (reaction->count) {
		row.pause_reaction_mean_ns = (double)reaction->sum_ns / (double)reaction->count;
		row.pause_reaction_max_ns = in_ns(reaction->max);
	}
	row.timestamps = total->stamped ? "nic" : "software";
	row.ip_checksum = port->device->checks_ip_checksum ? "nic" : ABSENT_TEXT;
	if (port->rate) {
		row.catch_up_ns = in_ns(port->catch_up);
		row.shortfall_ns = in_ns(total->shortfall);
		row.shortfall_percent =
			100 * row.shortfall_ns /
			in_ns(time_max(total->last_tx - total->first_tx, total->shortfall) + 1);
	}
	rows->put(rows, devices_table(), &row);
	return total->shortfall > SHORTFALL_LEAST && row.shortfall_percent > SHORTFALL_PERCENT;
}

void wall_report(struct clock *clock, struct row_sink *rows, struct clock_verdict *verdict)
{
	struct wall_clock *wall = (struct wall_clock *)clock;
	g_autoptr(GPtrArray) tallies = take_tallies(wall);

	*verdict = (struct clock_verdict){0};
	for (uint32_t i = 0; i < wall->worker_count; i++) {
		const struct tally *tally = tallies->pdata[i];

		report_core(wall, i, tally, rows);
		verdict->records_lost += tally->worker.records_lost;
		verdict->captured_frames_lost += tally->worker.taps_lost;
	}
	for (uint32_t i = 0; i < wall->plan->port_count; i++) {
		struct lane_counters total = port_total(tallies, i);

		if (wall->ports[i].device)
			verdict->generator_limited |=
				report_device(wall, &wall->ports[i], &total, rows);
	}
}
