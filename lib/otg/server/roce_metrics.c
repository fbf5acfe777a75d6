/* SPDX-License-Identifier: BSD-3-Clause */
/* The metrics of RoCEv2 flows and peers in stock OTG, from a snapshot. */

#include "otg/server/flows.h"
#include "otg/server/metric_rows.h"
#include "otg/server/rates.h"
#include "otg/server/request.h"
#include "session/restart.h"

static void put_source(Otg__Rocev2FlowMetricPerQP *row, const struct qp_source_counters *source)
{
	OTG_SET(row, data_frames_tx, source->frames_tx);
	OTG_SET(row, data_frames_retransmitted, source->frames_retx);
	OTG_SET(row, tx_bytes, source->bytes_tx);
	OTG_SET(row, cnp_rx, source->cnp_rx);
	OTG_SET(row, ack_rx, source->ack_rx);
	OTG_SET(row, nak_rx, source->nack_rx);
	if (!source->latency.count)
		return;
	OTG_SET(row, min_latency, llround(in_ns(source->latency.min)));
	OTG_SET(row, avg_latency, llround(mean_ns(&source->latency)));
	OTG_SET(row, max_latency, llround(in_ns(source->latency.max)));
}

static void put_destination(Otg__Rocev2FlowMetricPerQP *row,
                            const struct qp_destination_counters *destination)
{
	OTG_SET(row, data_frames_rx, destination->frames_rx);
	OTG_SET(row, frame_sequence_error, destination->frames_seq_error);
	OTG_SET(row, rx_bytes, destination->bytes_rx);
	OTG_SET(row, ecn_ce_rx, destination->ecn_ce_rx);
	OTG_SET(row, cnp_tx, destination->cnp_tx);
	OTG_SET(row, ack_tx, destination->ack_tx);
	OTG_SET(row, nak_tx, destination->nack_tx);
}

static void put_ends(Otg__Rocev2FlowMetricPerQP *row, const struct qp_map *qp_map, uint32_t qp)
{
	const struct plan *plan = qp_map->plan;
	const struct plan_nic *nic = &plan->nics[qp_map_nic(qp_map, qp)];
	struct qp_settings settings = qp_map_settings(qp_map, qp);
	uint32_t peer = qp_map_peer(qp_map, qp);

	row->port_tx = g_strdup(plan->ports[nic->port].name);
	if (peer != NO_INDEX)
		row->port_rx =
			g_strdup(plan->ports[plan->nics[qp_map_nic(qp_map, peer)].port].name);
	OTG_SET(row, src_qp, settings.local.number);
	OTG_SET(row, dest_qp, settings.remote.number);
	if (ip_is_v4(&nic->settings.ip)) {
		row->src_ipv4 = g_strdup(ip_text(&nic->settings.ip).text);
		row->dest_ipv4 = g_strdup(ip_text(&settings.remote_ip).text);
	}
}

static Otg__Rocev2FlowMetricPerQP *roce_flow_row(const struct loaded *loaded,
                                                 const struct qp_map *qp_map,
                                                 const struct snapshot *now, uint32_t flow,
                                                 bool running)
{
	uint32_t qp = flow_qp(qp_map, flow);
	struct qp_source_counters posted = snapshot_qp_counters(now, qp).source;
	struct flow_data data = flow_data(qp_map, now, flow);
	struct rate rate = rate_of_flow(loaded->rates, now, flow);
	/* Scripts take a rate of exactly 0 to mean that the flow has stopped and drained. */
	double gbps_per_byte = running ? 8e-9 : 0;
	Otg__Rocev2FlowMetricPerQP *row = OTG_NEW(rocev2_flow_metric_per_qp);

	if (restart_is_draining(loaded->session, flow)) {
		posted = (struct qp_source_counters){0};
		data.counters = (struct qp_counters){0};
	}
	row->flow_name = g_strdup(flow_name(loaded->plan, flow));
	put_ends(row, qp_map, qp);
	OTG_SET(row, message_tx, posted.messages_sent + posted.messages_failed);
	OTG_SET(row, message_fail, posted.messages_failed);
	if (data.has_source) {
		put_source(row, &data.counters.source);
		OTG_SET(row, data_tx_rate, (float)(rate.bytes_tx * gbps_per_byte));
	}
	if (data.has_destination) {
		put_destination(row, &data.counters.destination);
		OTG_SET(row, data_rx_rate, (float)(rate.bytes_rx * gbps_per_byte));
		OTG_SET(row, message_complete_rx,
		        flow_reads(loaded->plan, flow)
		                ? posted.messages_sent
		                : data.counters.destination.messages_received);
	}
	if (data.has_source && data.has_destination)
		OTG_SET(row, frame_delta,
		        data.counters.source.frames_tx - MIN(data.counters.source.frames_tx,
		                                             data.counters.destination.frames_rx));
	return row;
}

bool roce_flow_metrics(const struct loaded *loaded, const void *request G_GNUC_UNUSED,
                       struct page *page, GError **error G_GNUC_UNUSED)
{
	const struct qp_map *qp_map = session_qp_map(loaded->session);
	g_autofree bool *running = session_running_flows(loaded->session);
	const struct snapshot *now = session_snapshot(loaded->session);

	for (uint32_t flow = loaded->plan->raw_flow_count; flow < plan_flow_count(loaded->plan);
	     flow++)
		if (page_counts_in(page))
			g_ptr_array_add(page->rows,
			                roce_flow_row(loaded, qp_map, now, flow, running[flow]));
	return true;
}

/* The row of the peer `name`, which is made at its first QP. NULL if it is on another page. */
static Otg__Rocev2IPv4MetricPerPeer *peer_row(GHashTable *rows, const char *name, struct page *page)
{
	Otg__Rocev2IPv4MetricPerPeer *row = NULL;

	if (g_hash_table_contains(rows, name))
		return g_hash_table_lookup(rows, name);
	if (page_counts_in(page)) {
		row = OTG_NEW(rocev2_ipv4_metric_per_peer);
		row->name = g_strdup(name);
		g_ptr_array_add(page->rows, row);
	}
	g_hash_table_insert(rows, (char *)name, row);
	return row;
}

static void add_peer_rows(const struct loaded *loaded, const Otg__Rocev2IPv4ColumnNames *request,
                          bool v4, struct page *page)
{
	const struct plan *plan = loaded->plan;
	const struct qp_map *qp_map = session_qp_map(loaded->session);
	const struct snapshot *now = session_snapshot(loaded->session);
	g_autoptr(GHashTable) filter = name_filter_new(request->peer_names, request->n_peer_names);
	g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t i = 0; i < plan->qp_count; i++) {
		const struct plan_qp *qp = &plan->qps[i];
		const struct qp_state *state = &now->qps[qp_map_plan_qp(qp_map, i)];
		bool up = state->ready && state->failure == QP_HEALTHY;

		if (!qp->peer_name || ip_is_v4(&plan->nics[qp->nic].settings.ip) != v4 ||
		    !name_filter_passes(filter, qp->peer_name))
			continue;

		Otg__Rocev2IPv4MetricPerPeer *row = peer_row(rows, qp->peer_name, page);

		if (!row)
			continue;
		OTG_SET(row, qp_configured, row->qp_configured + 1);
		OTG_SET(row, qp_up, row->qp_up + up);
		OTG_SET(row, qp_down, row->qp_down + !up);
	}
}

bool roce_ipv4_peer_metrics(const struct loaded *loaded, const void *request, struct page *page,
                            GError **error G_GNUC_UNUSED)
{
	add_peer_rows(loaded, request, true, page);
	return true;
}

bool roce_ipv6_peer_metrics(const struct loaded *loaded, const void *request, struct page *page,
                            GError **error G_GNUC_UNUSED)
{
	add_peer_rows(loaded, request, false, page);
	return true;
}
