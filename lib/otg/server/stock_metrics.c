/* SPDX-License-Identifier: BSD-3-Clause */
/* The port, flow and RoCEv2 metrics of stock OTG, from a snapshot. */

#include "otg/server/flows.h"
#include "otg/server/metrics.h"
#include "otg/server/rates.h"
#include "otg/server/request.h"
#include "wire/frame.h"

static void put_text(json_t *row, const char *key, const char *text)
{
	json_object_set_new(row, key, json_string(text));
}

static void put_count(json_t *row, const char *key, uint64_t count)
{
	json_object_set_new(row, key, json_integer((json_int_t)count));
}

static void put_real(json_t *row, const char *key, double number)
{
	json_object_set_new(row, key, json_real(number));
}

static void put_started(json_t *row, const char *key, bool started)
{
	put_text(row, key, started ? "started" : "stopped");
}

static double in_ns(time_ps time)
{
	return (double)time / PS_PER_NS;
}

static double mean_ns(const struct delay_stats *delays)
{
	return (double)delays->sum_ns / (double)delays->count;
}

static bool *transmitting_ports(const struct loaded *loaded)
{
	const struct plan *plan = loaded->plan;
	enum run_state state = session_workload_state(loaded->session);
	uint32_t ranks =
		state == RUN_STARTED || state == RUN_STOPPING ? plan->workload.rank_count : 0;
	g_autofree bool *running = session_running_flows(loaded->session);
	bool *transmitting = g_new0(bool, plan->port_count);

	for (uint32_t flow = 0; flow < plan_flow_count(plan); flow++)
		transmitting[flow_tx_port(plan, flow)] |= running[flow];
	for (uint32_t r = 0; r < ranks; r++)
		for (uint32_t i = 0; i < plan->workload.ranks[r].nic_count; i++)
			transmitting[plan->nics[plan->workload.ranks[r].nics[i]].port] = true;
	return transmitting;
}

static json_t *port_row(const struct loaded *loaded, const struct snapshot *now, uint32_t index,
                        bool transmitting)
{
	const struct plan_port *port = &loaded->plan->ports[index];
	const struct port_counters *counters = &now->ports[index];
	struct rate rate = rate_of_port(loaded->rates, now, index);
	json_t *row = json_object();

	put_text(row, "name", port->name);
	put_text(row, "location", port->location);
	put_text(row, "link", now->link_up[index] ? "up" : "down");
	put_started(row, "capture", loaded->capturing[index]);
	put_started(row, "transmit", transmitting);
	put_count(row, "frames_tx", counters->frames_tx);
	put_count(row, "frames_rx", counters->frames_rx);
	put_count(row, "bytes_tx", counters->bytes_tx);
	put_count(row, "bytes_rx", counters->bytes_rx);
	put_real(row, "frames_tx_rate", rate.frames_tx);
	put_real(row, "frames_rx_rate", rate.frames_rx);
	put_real(row, "bytes_tx_rate", rate.bytes_tx);
	put_real(row, "bytes_rx_rate", rate.bytes_rx);
	put_count(row, "speed", llround(port->settings.line_rate_bps / 8e3)); /* in kB/s */
	if (loaded->link_changed[index])
		put_count(row, "last_change", loaded->link_changed[index]);
	return row;
}

/* A name that matches nothing is no error here: the extension's sample asks for two such ports. */
json_t *port_metrics(const struct loaded *loaded, json_t *request, GError **error G_GNUC_UNUSED)
{
	g_autofree bool *transmitting = transmitting_ports(loaded);
	const struct snapshot *now = session_snapshot(loaded->session);
	json_t *rows = json_array();

	for (uint32_t i = 0; i < loaded->plan->port_count; i++)
		if (request_lists(json_object_get(request, "port_names"),
		                  loaded->plan->ports[i].name))
			json_array_append_new(rows, port_row(loaded, now, i, transmitting[i]));
	return rows;
}

static void put_raw_rates(json_t *row, const char *direction, double frames, double bytes)
{
	const struct {
		const char *format;
		double value;
	} rates[] = {
		{"frames_%s_rate", frames},
		{"%s_rate_bytes", bytes},
		{"%s_rate_bps", 8 * bytes},
		{"%s_rate_kbps", 8e-3 * bytes},
		{"%s_rate_mbps", 8e-6 * bytes},
		{"%s_l1_rate_bps", 8 * (bytes + frames * PREAMBLE_GAP_BYTES)},
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
		g_autofree char *key = g_strdup_printf(rates[i].format, direction);

		put_real(row, key, rates[i].value);
	}
}

static double frame_ns(const struct plan *plan, const struct raw_flow_settings *flow, uint32_t port)
{
	return 8e9 * flow->frame_bytes / plan->ports[port].settings.line_rate_bps;
}

/* It is measured between last bits. OTG's two modes, from RFC 1242, end at the first bit in. */
static json_t *raw_latency(const struct plan *plan, const struct raw_flow_settings *flow,
                           const struct delay_stats *measured)
{
	double sending = flow->cut_through ? frame_ns(plan, flow, flow->tx_port) : 0;
	double receiving =
		frame_ns(plan, flow, flow->rx_port_count ? flow->rx_ports[0] : flow->tx_port);
	double shift = sending - receiving;

	return json_pack("{sf sf sf}", "minimum_ns", fmax(in_ns(measured->min) + shift, 0),
	                 "maximum_ns", fmax(in_ns(measured->max) + shift, 0), "average_ns",
	                 fmax(mean_ns(measured) + shift, 0));
}

static json_t *raw_flow_row(const struct loaded *loaded, const struct snapshot *now, uint32_t index,
                            bool running)
{
	const struct plan *plan = loaded->plan;
	const struct raw_flow_settings *flow = &plan->raw_flows[index];
	const struct raw_flow_counters *counters = &now->raw_flows[index];
	struct rate rate = rate_of_flow(loaded->rates, now, index);
	double lost = (double)counters->frames_tx - (double)counters->frames_rx;
	json_t *row = json_object();

	put_text(row, "name", flow->name);
	put_text(row, "port_tx", plan->ports[flow->tx_port].name);
	if (flow->rx_port_count == 1)
		put_text(row, "port_rx", plan->ports[flow->rx_ports[0]].name);
	put_text(row, "transmit",
	         running                 ? "started"
	         : loaded->paused[index] ? "paused"
	                                 : "stopped");
	put_count(row, "frames_tx", counters->frames_tx);
	put_count(row, "frames_rx", counters->frames_rx);
	put_count(row, "bytes_tx", counters->bytes_tx);
	put_count(row, "bytes_rx", counters->bytes_rx);
	put_real(row, "loss", lost > 0 ? 100 * lost / (double)counters->frames_tx : 0);
	put_raw_rates(row, "tx", running * rate.frames_tx, running * rate.bytes_tx);
	put_raw_rates(row, "rx", rate.frames_rx, rate.bytes_rx);
	if (counters->latency.count)
		json_object_set_new(row, "latency", raw_latency(plan, flow, &counters->latency));
	if (counters->frames_rx)
		json_object_set_new(row, "timestamps",
		                    json_pack("{sf sf}", "first_timestamp_ns",
		                              in_ns(counters->first_rx), "last_timestamp_ns",
		                              in_ns(counters->last_rx)));
	return row;
}

json_t *raw_flow_metrics(const struct loaded *loaded, json_t *request, GError **error)
{
	g_autoptr(GArray) flows = request_flows(
		loaded->plan, json_object_get(request, "flow_names"), "flow.flow_names", error);

	if (!flows)
		return NULL;

	g_autofree bool *running = session_running_flows(loaded->session);
	const struct snapshot *now = session_snapshot(loaded->session);
	json_t *rows = json_array();

	for (unsigned i = 0; i < flows->len; i++) {
		uint32_t flow = g_array_index(flows, uint32_t, i);

		if (flow < loaded->plan->raw_flow_count)
			json_array_append_new(rows, raw_flow_row(loaded, now, flow, running[flow]));
	}
	return rows;
}

static void put_source(json_t *row, const struct qp_source_counters *source)
{
	put_count(row, "data_frames_tx", source->frames_tx);
	put_count(row, "data_frames_retransmitted", source->frames_retx);
	put_count(row, "tx_bytes", source->bytes_tx);
	put_count(row, "cnp_rx", source->cnp_rx);
	put_count(row, "ack_rx", source->ack_rx);
	put_count(row, "nak_rx", source->nack_rx);
	if (!source->latency.count)
		return;
	put_count(row, "min_latency", llround(in_ns(source->latency.min)));
	put_count(row, "avg_latency", llround(mean_ns(&source->latency)));
	put_count(row, "max_latency", llround(in_ns(source->latency.max)));
}

static void put_destination(json_t *row, const struct qp_destination_counters *destination)
{
	put_count(row, "data_frames_rx", destination->frames_rx);
	put_count(row, "frame_sequence_error", destination->frames_seq_error);
	put_count(row, "rx_bytes", destination->bytes_rx);
	put_count(row, "ecn_ce_rx", destination->ecn_ce_rx);
	put_count(row, "cnp_tx", destination->cnp_tx);
	put_count(row, "ack_tx", destination->ack_tx);
	put_count(row, "nak_tx", destination->nack_tx);
}

static void put_ends(json_t *row, const struct qp_map *qp_map, uint32_t qp)
{
	const struct plan *plan = qp_map->plan;
	const struct plan_nic *nic = &plan->nics[qp_map_nic(qp_map, qp)];
	struct qp_settings settings = qp_map_settings(qp_map, qp);
	uint32_t peer = qp_map_peer(qp_map, qp);

	put_text(row, "port_tx", plan->ports[nic->port].name);
	if (peer != NO_INDEX)
		put_text(row, "port_rx",
		         plan->ports[plan->nics[qp_map_nic(qp_map, peer)].port].name);
	put_count(row, "src_qp", settings.local.number);
	put_count(row, "dest_qp", settings.remote.number);
	if (ip_is_v4(&nic->settings.ip)) {
		put_text(row, "src_ipv4", ip_text(&nic->settings.ip).text);
		put_text(row, "dest_ipv4", ip_text(&settings.remote_ip).text);
	}
}

static json_t *roce_flow_row(const struct loaded *loaded, const struct qp_map *qp_map,
                             const struct snapshot *now, uint32_t flow, bool running)
{
	uint32_t qp = flow_qp(qp_map, flow);
	const struct qp_source_counters *posted = &now->qps[qp].counters.source;
	struct flow_data data = flow_data(qp_map, now, flow);
	struct rate rate = rate_of_flow(loaded->rates, now, flow);
	/* Scripts take a rate of exactly 0 to mean that the flow has stopped and drained. */
	double gbps_per_byte = running ? 8e-9 : 0;
	json_t *row = json_object();

	put_text(row, "flow_name", flow_name(loaded->plan, flow));
	put_ends(row, qp_map, qp);
	put_count(row, "message_tx", posted->messages_sent + posted->messages_failed);
	put_count(row, "message_fail", posted->messages_failed);
	if (data.source) {
		put_source(row, data.source);
		put_real(row, "data_tx_rate", rate.bytes_tx * gbps_per_byte);
	}
	if (data.destination) {
		put_destination(row, data.destination);
		put_real(row, "data_rx_rate", rate.bytes_rx * gbps_per_byte);
		put_count(row, "message_complete_rx",
		          flow_reads(loaded->plan, flow) ? posted->messages_sent
		                                         : data.destination->messages_received);
	}
	if (data.source && data.destination)
		put_count(row, "frame_delta",
		          data.source->frames_tx -
		                  MIN(data.source->frames_tx, data.destination->frames_rx));
	return row;
}

json_t *roce_flow_metrics(const struct loaded *loaded, json_t *request G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
	const struct qp_map *qp_map = session_qp_map(loaded->session);
	g_autofree bool *running = session_running_flows(loaded->session);
	const struct snapshot *now = session_snapshot(loaded->session);
	json_t *rows = json_array();

	for (uint32_t flow = loaded->plan->raw_flow_count; flow < plan_flow_count(loaded->plan);
	     flow++)
		json_array_append_new(rows,
		                      roce_flow_row(loaded, qp_map, now, flow, running[flow]));
	return rows;
}

static void add_count(json_t *row, const char *key, uint64_t count)
{
	put_count(row, key, json_integer_value(json_object_get(row, key)) + count);
}

static json_t *peer_metrics(const struct loaded *loaded, json_t *request, bool v4)
{
	const struct plan *plan = loaded->plan;
	const struct qp_map *qp_map = session_qp_map(loaded->session);
	const struct snapshot *now = session_snapshot(loaded->session);
	g_autoptr(json_t) by_name = json_object();
	json_t *rows = json_array();

	for (uint32_t i = 0; i < plan->qp_count; i++) {
		const struct plan_qp *qp = &plan->qps[i];
		const struct qp_state *state = &now->qps[qp_map_plan_qp(qp_map, i)];
		bool up = state->ready && state->failure == QP_HEALTHY;

		if (!qp->peer_name || ip_is_v4(&plan->nics[qp->nic].settings.ip) != v4 ||
		    !request_lists(json_object_get(request, "peer_names"), qp->peer_name))
			continue;

		json_t *row = json_object_get(by_name, qp->peer_name);

		if (!row) {
			row = json_pack("{ss}", "name", qp->peer_name);
			json_object_set_new(by_name, qp->peer_name, row);
			json_array_append(rows, row);
		}
		add_count(row, "qp_configured", 1);
		add_count(row, "qp_up", up);
		add_count(row, "qp_down", !up);
	}
	return rows;
}

json_t *roce_ipv4_peer_metrics(const struct loaded *loaded, json_t *request,
                               GError **error G_GNUC_UNUSED)
{
	return peer_metrics(loaded, request, true);
}

json_t *roce_ipv6_peer_metrics(const struct loaded *loaded, json_t *request,
                               GError **error G_GNUC_UNUSED)
{
	return peer_metrics(loaded, request, false);
}
