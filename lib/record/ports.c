/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/state.h"

#include "port/settings.h"
#include "record/qp_totals.h"
#include "record/recorder.h"

/* What is on a port. */
struct port_contents {
	struct qp_counters counters;
	uint32_t qps, ready_qps;
	uint64_t impaired_tx; /* the frames that the drop impairment took on the way out */
	GString *ranks, *hosts, *nics;
	const struct rank *last_rank;
	const char *last_nic;
};

static void list_append(GString **list, const char *item)
{
	if (*list)
		g_string_append_printf(*list, ",%s", item);
	else
		*list = g_string_new(item);
}

static void list_append_number(GString **list, uint32_t number)
{
	char text[sizeof("4294967295")];

	g_snprintf(text, sizeof(text), "%u", number);
	list_append(list, text);
}

static char *list_take(GString *list)
{
	return list ? g_string_free(list, false) : NULL;
}

static void add_rank(struct port_contents *port, const struct rank *rank)
{
	if (port->last_rank != rank)
		list_append_number(&port->ranks, rank->id);
	if (!port->last_rank || port->last_rank->host != rank->host)
		list_append_number(&port->hosts, rank->host);
	port->last_rank = rank;
}

static struct port_contents *gather_contents(const struct recorder *recorder,
                                             const struct snapshot *snapshot)
{
	const struct plan *plan = recorder->plan;
	struct port_contents *ports = g_new0(struct port_contents, plan->port_count);

	for (uint32_t port = 0; port < plan->port_count; port++)
		ports[port].counters = recorder->port_cleared[port];
	for (uint32_t qp = 0; qp < recorder->qp_map->qp_count; qp++) {
		struct port_contents *port = &ports[qp_map_port(recorder->qp_map, qp)];

		qp_counters_add_compact(&port->counters, &snapshot->qps[qp].counters);
		port->qps++;
		port->ready_qps += snapshot->qps[qp].ready && !snapshot->qps[qp].failure;
	}
	for (uint32_t nic = 0; snapshot->flow_qps && nic < plan->nic_count; nic++) {
		struct port_contents *port = &ports[plan->nics[nic].port];
		const struct flow_qp_totals *totals = &snapshot->flow_qps[nic];

		qp_counters_add(&port->counters, &totals->counters);
		port->qps += totals->opened;
		port->ready_qps += totals->opened - totals->failed;
	}
	for (uint32_t i = 0; i < plan->impairment_count; i++) {
		const struct plan_impairment *rule = &plan->impairments[i];
		uint32_t nic =
			rule->impairment.at_destination ? rule->destination_nic : rule->source_nic;

		ports[plan->nics[nic].port].impaired_tx += snapshot->impairments[i].tx_drops;
	}
	for (uint32_t i = 0; i < plan->nic_count; i++) {
		const struct plan_nic *nic = &plan->nics[i];

		if (g_strcmp0(ports[nic->port].last_nic, nic->ethernet_name) != 0)
			list_append(&ports[nic->port].nics, nic->ethernet_name);
		ports[nic->port].last_nic = nic->ethernet_name;
	}
	for (uint32_t i = 0; i < plan->workload.rank_count; i++) {
		const struct rank *rank = &plan->workload.ranks[i];

		for (uint32_t nic = 0; nic < rank->nic_count; nic++)
			add_rank(&ports[plan->nics[rank->nics[nic]].port], rank);
	}
	return ports;
}

static const char *device_at(const struct testbed *testbed, const char *location)
{
	const struct device_settings *devices = testbed->devices;

	return devices ? devices->ports[device_settings_find(devices, location)].device : "fabric";
}

static void set_roce_columns(struct ports_row *row, const struct port_contents *port)
{
	const struct qp_source_counters *source = &port->counters.source;
	const struct qp_destination_counters *destination = &port->counters.destination;

	row->cnp_tx = (int64_t)destination->cnp_tx;
	row->cnp_rx = (int64_t)source->cnp_rx;
	row->roce_v2_qps_configured = port->qps;
	row->roce_v2_qps_ready = port->ready_qps;
	row->roce_v2_data_frames_tx = (int64_t)source->frames_tx;
	row->roce_v2_data_frames_rx = (int64_t)destination->frames_rx;
	row->roce_v2_ack_tx = (int64_t)destination->ack_tx;
	row->roce_v2_ack_rx = (int64_t)source->ack_rx;
	row->roce_v2_nack_tx = row->roce_v2_nak_tx = (int64_t)destination->nack_tx;
	row->roce_v2_nack_rx = row->roce_v2_nak_rx = (int64_t)source->nack_rx;
	row->roce_v2_frame_sequence_errors = (int64_t)destination->frames_seq_error;
	row->reorder_depth = destination->reorder_depth;
	row->sack_tx = (int64_t)destination->sack_tx;
	row->sack_rx = (int64_t)source->sack_rx;
	row->probes_tx = source->probes_tx;
	row->probes_rx = destination->probes_rx;
	row->frames_retx = (int64_t)source->frames_retx;
}

static void set_drop_columns(struct ports_row *row, const uint64_t *drops, uint64_t impaired_tx)
{
	row->crc_errors = (int64_t)drops[DROP_BAD_ICRC];
	row->trimmed_rx = (int64_t)drops[DROP_TRIMMED];
	row->queue_buffer_overflows_rx =
		(int64_t)(drops[DROP_RX_BUFFER] + drops[DROP_RX_MISSED] + drops[DROP_NO_MBUF]);
	row->discards_tx = (int64_t)(impaired_tx + drops[DROP_TX_STALLED]);
	row->discards_rx = -row->discards_tx;
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		row->discards_rx += (int64_t)drops[reason];
}

static int64_t frames_between(const struct port_counters *counters, unsigned shortest,
                              unsigned longest)
{
	static const unsigned limits[SIZE_BINS] = {SIZE_BIN_LIMITS};
	uint64_t frames = 0;

	for (unsigned bin = 0; bin < SIZE_BINS; bin++)
		if (limits[bin] >= shortest && limits[bin] <= longest)
			frames += counters->frames_rx_by_size[bin];
	return (int64_t)frames;
}

#define SET_SIZE_BIN(shortest, longest) \
	row->frames_rx_##shortest##_##longest##b = frames_between(counters, shortest, longest)

static void set_size_columns(struct ports_row *row, const struct port_counters *counters)
{
	row->frames_rx_64b = frames_between(counters, 0, 64);
	SET_SIZE_BIN(65, 127);
	SET_SIZE_BIN(128, 255);
	SET_SIZE_BIN(256, 511);
	SET_SIZE_BIN(512, 1023);
	SET_SIZE_BIN(1024, 1518);
	SET_SIZE_BIN(1519, 2047);
	SET_SIZE_BIN(2048, 4095);
	SET_SIZE_BIN(4096, 8191);
	SET_SIZE_BIN(8192, 10239);
	SET_SIZE_BIN(4096, 9216);
	SET_SIZE_BIN(9217, 16383);
}

#define SET_PRIORITY(P)                                                                        \
	row->bytes_tx_priority_##P = (int64_t)priority[P].bytes_tx;                            \
	row->bytes_rx_priority_##P = (int64_t)priority[P].bytes_rx;                            \
	row->frames_tx_priority_##P = (int64_t)priority[P].frames_tx;                          \
	row->frames_rx_priority_##P = (int64_t)priority[P].frames_rx;                          \
	row->pause_frames_tx_priority_##P = (int64_t)priority[P].pause_frames_tx;              \
	row->pause_frames_rx_priority_##P = (int64_t)priority[P].pause_frames_rx;              \
	row->pause_duration_rx_priority_##P = llround((double)priority[P].paused / PS_PER_US); \
	row->pause_transition_rx_priority_##P = (int64_t)priority[P].pause_transitions_rx;     \
	row->discards_rx_priority_##P = (int64_t)priority[P].discards_rx

static void set_priority_columns(struct ports_row *row, const struct priority_counters *priority)
{
	SET_PRIORITY(0);
	SET_PRIORITY(1);
	SET_PRIORITY(2);
	SET_PRIORITY(3);
	SET_PRIORITY(4);
	SET_PRIORITY(5);
	SET_PRIORITY(6);
	SET_PRIORITY(7);
}

/* Frees the lists in `contents`. */
static void write_port(struct recorder *recorder, uint32_t index, const struct snapshot *snapshot,
                       struct port_contents *contents)
{
	const struct plan_port *port = &recorder->plan->ports[index];
	const struct port_counters *counters = &snapshot->ports[index];
	g_autofree char *ranks = list_take(contents->ranks);
	g_autofree char *nics = list_take(contents->nics);
	g_autofree char *hosts = list_take(contents->hosts);
	g_autofree char *speed = g_strdup_printf("%gG", port->settings.line_rate_bps / 1e9);
	struct ports_row row = {
		.port_name = port->name,
		.port = port->location,
		.device = device_at(recorder->options.testbed, port->location),
		.ranks = ranks,
		.nic_name = nics,
		.server = hosts,
		.link_speed = recorder->options.unshaped ? NULL : speed,
		.link_state = snapshot->link_up[index] ? "UP" : "DOWN",
		.frames_tx = (int64_t)counters->frames_tx,
		.frames_rx = (int64_t)counters->frames_rx,
		.bytes_tx = (int64_t)counters->bytes_tx,
		.bytes_rx = (int64_t)counters->bytes_rx,
		.pause_frames_tx = (int64_t)counters->pause_frames_tx,
		.pause_frames_rx = (int64_t)counters->pause_frames_rx,
		.global_pause_frames_rx = (int64_t)counters->global_pause_frames_rx,
		.ecn_ce_rx = (int64_t)counters->ecn_ce_rx,
		.link_down_events = (int64_t)counters->link_down_events,
		.buffer_threshold_passed_rx = (int64_t)counters->rx_threshold_passed,
	};

	set_roce_columns(&row, contents);
	set_drop_columns(&row, counters->drops, contents->impaired_tx);
	set_size_columns(&row, counters);
	set_priority_columns(&row, counters->priority);
	results_replace(recorder->results, ports_table(), index, &row);
}

static void write_drops(struct recorder *recorder, uint32_t port, const uint64_t *drops)
{
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
		struct drops_row row =
			drops_row_of(recorder->plan->ports[port].name, reason, drops[reason]);

		if (drops[reason])
			recorder->rows->put(recorder->rows, drops_table(), &row);
	}
}

void recorder_write_ports(struct recorder *recorder, const struct snapshot *snapshot)
{
	uint32_t count = recorder->plan->port_count;

	results_clear_table(recorder->results, drops_table()->name);
	for (uint32_t port = 0; port < count; port++)
		write_drops(recorder, port, snapshot->ports[port].drops);
	if (recorder->options.skip_ports)
		return;

	g_autofree struct port_contents *contents = gather_contents(recorder, snapshot);

	for (uint32_t port = 0; port < count; port++)
		write_port(recorder, port, snapshot, &contents[port]);
}

void recorder_link_event(struct recorder *recorder, const struct record *record, const char *utc,
                         bool traffic_begun)
{
	struct link_events_row row = {
		.time_ms = traffic_begun ? recorder_ms(recorder, record->time) : ABSENT_REAL,
		.utc = utc,
		.port_name = recorder->plan->ports[record->link.port].name,
		.link_state = record->link.up ? "UP" : "DOWN",
		.speed_gbps = record->link.mbps ? record->link.mbps / 1e3 : ABSENT_REAL,
	};

	recorder->rows->put(recorder->rows, link_events_table(), &row);
}

void recorder_port_sample(struct recorder *recorder, const struct record *record)
{
	double paused = (double)record->port_sample.paused;
	struct port_series_row row = {
		.time_ms = recorder_ms(recorder, record->time),
		.port_name = recorder->plan->ports[record->port_sample.port].name,
		.bytes_tx = (int64_t)record->port_sample.bytes_tx,
		.bytes_rx = (int64_t)record->port_sample.bytes_rx,
		.tx_gbps = sample_gbps(record, record->port_sample.bytes_tx),
		.rx_gbps = sample_gbps(record, record->port_sample.bytes_rx),
		.paused_us = paused / PS_PER_US,
		.paused_pct = 100 * paused / (double)record->span,
	};

	/* Workers that share a port each send a sample of their own. */
	results_merge(
		recorder->results, port_series_table(),
		record->time / recorder->options.series_interval * recorder->plan->port_count +
			record->port_sample.port,
		&row,
		"bytes_tx = bytes_tx + excluded.bytes_tx, bytes_rx = bytes_rx + excluded.bytes_rx,"
		" tx_gbps = tx_gbps + excluded.tx_gbps, rx_gbps = rx_gbps + excluded.rx_gbps,"
		" paused_us = max(paused_us, excluded.paused_us), paused_pct = max(paused_pct, "
		"excluded.paused_pct)");
}
