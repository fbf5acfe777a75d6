/* SPDX-License-Identifier: BSD-3-Clause */
/* What the workers and devices have counted, and the verdict on it. */

#include "backend/dpdk/backend.h"
#include "backend/dpdk/tables.h"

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
struct worker_totals {
	time_ps time;
	struct worker_counters worker;
	struct share_counters shares[]; /* by port */
};

static void copy_totals(struct worker *worker, void *argument)
{
	struct worker_totals *totals = ((GPtrArray *)argument)->pdata[worker->index];

	totals->time = worker->now;
	totals->worker = worker->counters;
	for (uint32_t i = 0; i < worker->share_count; i++)
		totals->shares[worker->shares[i]->port->index] = worker->shares[i]->counters;
}

static GPtrArray *read_totals(struct dpdk_backend *dpdk)
{
	GPtrArray *workers = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t i = 0; i < dpdk->worker_count; i++)
		g_ptr_array_add(workers,
		                g_malloc0(sizeof(struct worker_totals) +
		                          dpdk->plan->port_count * sizeof(struct share_counters)));
	dpdk_visit(dpdk, copy_totals, workers);
	return workers;
}

static void add_share(struct share_counters *sum, const struct share_counters *share)
{
	if (share->frames_tx)
		sum->first_tx =
			sum->frames_tx ? time_min(sum->first_tx, share->first_tx) : share->first_tx;
	sum->frames_tx += share->frames_tx;
	sum->frames_rx += share->frames_rx;
	sum->handed_off += share->handed_off;
	sum->stamped += share->stamped;
	sum->last_tx = time_max(sum->last_tx, share->last_tx);
	sum->last_rx = time_max(sum->last_rx, share->last_rx);
	sum->shortfall = time_max(sum->shortfall, share->shortfall);
	for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
		sum->drops[reason] += share->drops[reason];
	/* Only a port's lead worker takes pause frames. */
	if (share->pause_reaction.count)
		sum->pause_reaction = share->pause_reaction;
}

static struct share_counters port_total(const GPtrArray *workers, uint32_t port)
{
	struct share_counters sum = {0};

	for (guint i = 0; i < workers->len; i++)
		add_share(&sum, &((const struct worker_totals *)workers->pdata[i])->shares[port]);
	return sum;
}

bool dpdk_is_quiet(struct backend *backend)
{
	struct dpdk_backend *dpdk = (struct dpdk_backend *)backend;
	g_autoptr(GPtrArray) workers = read_totals(dpdk);
	time_ps polled = TIME_NEVER;

	for (uint32_t i = 0; i < dpdk->worker_count; i++) {
		if (record_queue_peek(&dpdk->workers[i]->captured))
			return false;
		polled = time_min(polled, ((const struct worker_totals *)workers->pdata[i])->time);
	}
	for (uint32_t i = 0; i < dpdk->plan->port_count; i++) {
		const struct device *device = dpdk->ports[i].device;
		struct share_counters total = port_total(workers, i);

		if (device &&
		    polled < time_min(time_max(total.last_tx, total.last_rx) +
		                              (device->cable_peer ? RING_SETTLE : NETWORK_SETTLE),
		                      total.last_tx + LONGEST_SETTLE))
			return false;
	}
	return true;
}

/* A counter may fall: mlx5's for a priority vanish when the user turns its PFC off. */
static void add_device_counters(const struct dpdk_port *port, struct port_counters *sum)
{
	struct port_counters present = {0};
	const uint64_t *now = (const uint64_t *)&present;
	const uint64_t *before = (const uint64_t *)&port->counted_before;

	device_add_counters(port->device, &present);
	for (size_t word = 0; word < sizeof(*sum) / sizeof(uint64_t); word++)
		((uint64_t *)sum)[word] += now[word] - MIN(now[word], before[word]);
}

void dpdk_add_counters(struct backend *backend, struct port_counters *ports)
{
	struct dpdk_backend *dpdk = (struct dpdk_backend *)backend;
	g_autoptr(GPtrArray) workers = read_totals(dpdk);

	for (uint32_t i = 0; i < dpdk->plan->port_count; i++) {
		const struct dpdk_port *port = &dpdk->ports[i];
		struct share_counters total = port_total(workers, i);

		if (!port->device)
			continue;
		add_device_counters(port, &ports[i]);
		ports[i].link_down_events += port->link_losses;
		for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
			ports[i].drops[reason] += total.drops[reason];
	}
}

static double in_ns(time_ps time)
{
	return (double)time / PS_PER_NS;
}

static void report_core(const struct dpdk_backend *dpdk, uint32_t index,
                        const struct worker_totals *totals, struct row_sink *rows)
{
	const struct poll_core *core = &dpdk->workers[index]->core;
	g_autofree char *locations =
		core_plan_locations(dpdk->host->cores, dpdk->host->settings, index);
	struct cores_row row = cores_row_absent();
	struct share_counters sum = {0};
	const struct worker_counters *counters = &totals->worker;

	for (uint32_t port = 0; port < dpdk->plan->port_count; port++)
		add_share(&sum, &totals->shares[port]);
	row.process = dpdk->host->process;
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

static const char *pfc_text(const struct dpdk_backend *dpdk, const struct dpdk_port *port)
{
	if (port->device->pauses.state.priorities || port->device->pauses.state.global)
		return "nic";
	return dpdk->plan->ports[port->index].settings.flow_control == FLOW_CONTROL_OFF
	               ? "off"
	               : "software";
}

static char *nic_pfc_text(const struct pause_state *state)
{
	if (!state->priorities)
		return g_strdup(state->knows_pfc ? "off" : ABSENT_TEXT);

	GString *text = g_string_new(NULL);

	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		if (state->priorities >> priority & 1)
			g_string_append_printf(text, "%s%u", text->len ? " " : "", priority);
	return g_string_free(text, false);
}

static void set_device_columns(struct devices_row *row, const struct dpdk_port *port)
{
	const struct device *device = port->device;

	row->device = device->settings->device;
	row->driver = device->driver_name;
	if (port->link.mbps)
		row->speed_gbps = port->link.mbps / 1e3;
	row->mtu = device->max_frame - RTE_ETHER_HDR_LEN;
	row->rx_queues = device->rx_queues;
	row->tx_queues = device->tx_queues;
	if (device->flow_rules || device->flow_rules_refused) {
		row->flow_rules = device->flow_rules;
		row->flow_rules_refused = device->flow_rules_refused;
	}
	if (device->pauses.state.knows_global)
		row->nic_global_pause = device->pauses.state.global ? "on" : "off";
	row->trust = device->pauses.state.trust;
	row->ip_checksum = device->checks_ip_checksum ? "nic" : ABSENT_TEXT;
}

/* Returns whether the generator was the limit on this port. */
static bool report_device(const struct dpdk_backend *dpdk, const struct dpdk_port *port,
                          const struct share_counters *total, struct row_sink *rows)
{
	const struct delay_stats *reaction = &total->pause_reaction;
	struct devices_row row = devices_row_absent();
	g_autofree char *nic_pfc = nic_pfc_text(&port->device->pauses.state);

	row.port = dpdk->plan->ports[port->index].name;
	row.process = dpdk->host->process;
	set_device_columns(&row, port);
	row.nic_pfc = nic_pfc;
	row.cores = 0;
	for (uint32_t i = 0; i < dpdk->worker_count; i++)
		row.cores += port->shares[i] != NULL;
	row.pfc = pfc_text(dpdk, port);
	if (reaction->count) {
		row.pause_reaction_mean_ns = MIN((double)reaction->sum_ns / (double)reaction->count,
		                                 in_ns(reaction->max));
		row.pause_reaction_max_ns = in_ns(reaction->max);
	}
	row.timestamps = total->stamped ? "nic" : "software";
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

void dpdk_report(struct backend *backend, struct row_sink *rows, struct backend_verdict *verdict)
{
	struct dpdk_backend *dpdk = (struct dpdk_backend *)backend;
	g_autoptr(GPtrArray) workers = read_totals(dpdk);

	*verdict = (struct backend_verdict){0};
	for (uint32_t i = 0; i < dpdk->worker_count; i++) {
		const struct worker_totals *totals = workers->pdata[i];

		report_core(dpdk, i, totals, rows);
		verdict->records_lost += totals->worker.records_lost;
		verdict->captured_frames_lost += totals->worker.captured_frames_lost;
	}
	for (uint32_t i = 0; i < dpdk->plan->port_count; i++) {
		struct share_counters total = port_total(workers, i);

		if (dpdk->ports[i].device)
			verdict->generator_limited |=
				report_device(dpdk, &dpdk->ports[i], &total, rows);
	}
}

static bool has_warning(const struct dpdk_port *port, const char *text)
{
	return port->device &&
	       g_ptr_array_find_with_equal_func(port->device->warnings, text, g_str_equal, NULL);
}

/* Like ports give like warnings, so one names them all. */
static char *warning_with_ports(const struct dpdk_backend *dpdk, const char *text)
{
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned count = 0;

	for (uint32_t i = 0; i < dpdk->plan->port_count; i++)
		if (has_warning(&dpdk->ports[i], text))
			g_string_append_printf(names, "%s\"%s\"", count++ ? ", " : "",
			                       dpdk->plan->ports[i].name);
	return g_strdup_printf("port%s %s: %s", count > 1 ? "s" : "", names->str, text);
}

void dpdk_add_warnings(struct backend *backend, GPtrArray *warnings)
{
	struct dpdk_backend *dpdk = (struct dpdk_backend *)backend;
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t i = 0; i < dpdk->plan->port_count; i++) {
		const struct device *device = dpdk->ports[i].device;

		for (guint j = 0; device && j < device->warnings->len; j++)
			if (g_hash_table_add(seen, device->warnings->pdata[j]))
				g_ptr_array_add(
					warnings,
					warning_with_ports(dpdk, device->warnings->pdata[j]));
	}
}
