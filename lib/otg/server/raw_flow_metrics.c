/* SPDX-License-Identifier: BSD-3-Clause */
/* The metrics of stateless flows, from a snapshot. */

#include "otg/server/metric_rows.h"
#include "otg/server/rates.h"
#include "otg/server/request.h"
#include "wire/frame.h"

/* `way` is tx or rx, and the rates are per second. */
#define SET_RATES(row, way, frames, bytes)                                       \
	do {                                                                     \
		OTG_SET(row, frames_##way##_rate, (float)(frames));              \
		OTG_SET(row, way##_rate_bytes, (float)(bytes));                  \
		OTG_SET(row, way##_rate_bps, (float)(8 * (bytes)));              \
		OTG_SET(row, way##_rate_kbps, (float)(8e-3 * (bytes)));          \
		OTG_SET(row, way##_rate_mbps, (float)(8e-6 * (bytes)));          \
		OTG_SET(row, way##_l1_rate_bps,                                  \
		        (float)(8 * ((bytes) + PREAMBLE_GAP_BYTES * (frames)))); \
	} while (0)

static double frame_ns(const struct plan *plan, const struct raw_flow_settings *flow, uint32_t port)
{
	return 8e9 * flow->frame_bytes / plan->ports[port].settings.line_rate_bps;
}

/* It is measured between last bits. OTG's two modes, from RFC 1242, end at the first bit in. */
static Otg__MetricLatency *raw_latency(const struct plan *plan,
                                       const struct raw_flow_settings *flow,
                                       const struct delay_stats *measured)
{
	double sending = flow->cut_through ? frame_ns(plan, flow, flow->tx_port) : 0;
	double receiving =
		frame_ns(plan, flow, flow->rx_port_count ? flow->rx_ports[0] : flow->tx_port);
	double shift = sending - receiving;
	Otg__MetricLatency *latency = OTG_NEW(metric_latency);

	OTG_SET(latency, minimum_ns, fmax(in_ns(measured->min) + shift, 0));
	OTG_SET(latency, maximum_ns, fmax(in_ns(measured->max) + shift, 0));
	OTG_SET(latency, average_ns, fmax(mean_ns(measured) + shift, 0));
	return latency;
}

static Otg__FlowMetric *raw_flow_row(const struct loaded *loaded, const struct snapshot *now,
                                     uint32_t index, bool running)
{
	const struct plan *plan = loaded->plan;
	const struct raw_flow_settings *flow = &plan->raw_flows[index];
	const struct raw_flow_counters *counters = &now->raw_flows[index];
	struct rate rate = rate_of_flow(loaded->rates, now, index);
	double lost = (double)counters->frames_tx - (double)counters->frames_rx;
	Otg__FlowMetric *row = OTG_NEW(flow_metric);

	row->name = g_strdup(flow->name);
	row->port_tx = g_strdup(plan->ports[flow->tx_port].name);
	if (flow->rx_port_count == 1)
		row->port_rx = g_strdup(plan->ports[flow->rx_ports[0]].name);
	OTG_SET(row, transmit,
	        running                 ? OTG__FLOW_METRIC__TRANSMIT__ENUM__started
	        : loaded->paused[index] ? OTG__FLOW_METRIC__TRANSMIT__ENUM__paused
	                                : OTG__FLOW_METRIC__TRANSMIT__ENUM__stopped);
	OTG_SET(row, frames_tx, counters->frames_tx);
	OTG_SET(row, frames_rx, counters->frames_rx);
	OTG_SET(row, bytes_tx, counters->bytes_tx);
	OTG_SET(row, bytes_rx, counters->bytes_rx);
	OTG_SET(row, loss, (float)(lost > 0 ? 100 * lost / (double)counters->frames_tx : 0));
	SET_RATES(row, tx, running * rate.frames_tx, running * rate.bytes_tx);
	SET_RATES(row, rx, rate.frames_rx, rate.bytes_rx);
	if (counters->latency.count)
		row->latency = raw_latency(plan, flow, &counters->latency);
	if (counters->frames_rx) {
		row->timestamps = OTG_NEW(metric_timestamp);
		OTG_SET(row->timestamps, first_timestamp_ns, in_ns(counters->first_rx));
		OTG_SET(row->timestamps, last_timestamp_ns, in_ns(counters->last_rx));
	}
	return row;
}

bool raw_flow_metrics(const struct loaded *loaded, const void *request, struct page *page,
                      GError **error)
{
	const Otg__FlowMetricsRequest *asked = request;
	g_autoptr(GArray) flows = name_index_find(loaded->flows, asked->flow_names,
	                                          asked->n_flow_names, "flow.flow_names", error);

	if (!flows)
		return false;

	g_autofree bool *running = session_running_flows(loaded->session);
	const struct snapshot *now = session_snapshot(loaded->session);

	for (unsigned i = 0; i < flows->len; i++) {
		uint32_t flow = g_array_index(flows, uint32_t, i);

		if (flow < loaded->plan->raw_flow_count && page_counts_in(page))
			g_ptr_array_add(page->rows, raw_flow_row(loaded, now, flow, running[flow]));
	}
	return true;
}
