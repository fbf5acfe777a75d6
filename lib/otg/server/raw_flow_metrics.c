/* SPDX-License-Identifier: BSD-3-Clause */
/* The metrics of stateless flows, from a snapshot. */

#include "otg/server/raw_metrics.h"
#include "otg/server/request.h"
#include "otg/server/tagged_metrics.h"

struct query {
	const struct loaded *loaded;
	const struct snapshot *now;
	const bool *running; /* for each flow */
	const Otg__FlowTaggedMetricsFilter *tagged;
};

static Otg__FlowMetric *raw_flow_row(const struct query *query, uint32_t first)
{
	const struct plan *plan = query->loaded->plan;
	const struct raw_flow_settings *flow = &plan->raw_flows[first];
	struct raw_flow_counters counters = raw_row_counters(plan, query->now, first);
	Otg__FlowMetric *row = OTG_NEW(flow_metric);
	struct rate rate = {0};
	bool running = false, paused = false;

	for (uint32_t pair = first, end = raw_row_end(plan, first); pair < end; pair++) {
		running |= query->running[pair];
		paused |= query->loaded->paused[pair];
		rate_add(&rate, rate_of_flow(query->loaded->rates, query->now, pair),
		         query->running[pair]);
	}
	row->name = g_strdup(flow->name);
	row->port_tx = g_strdup(plan->ports[flow->tx_port].name);
	if (flow->rx_port_count == 1)
		row->port_rx = g_strdup(plan->ports[flow->rx_ports[0]].name);
	OTG_SET(row, transmit,
	        running  ? OTG__FLOW_METRIC__TRANSMIT__ENUM__started
	        : paused ? OTG__FLOW_METRIC__TRANSMIT__ENUM__paused
	                 : OTG__FLOW_METRIC__TRANSMIT__ENUM__stopped);
	SET_RAW_COUNTS(row, tx, &counters, rate);
	SET_RAW_COUNTS(row, rx, &counters, rate);
	OTG_SET(row, loss, (float)fmax(raw_loss_percent(flow, &counters), 0));
	row->latency = raw_latency(flow, &counters);
	row->timestamps = raw_timestamps(flow, &counters);
	tagged_metrics_add(query->loaded, query->now, first, running, query->tagged, row);
	return row;
}

bool raw_flow_metrics(const struct loaded *loaded, const void *request, struct page *page,
                      GError **error)
{
	static const Otg__FlowTaggedMetricsFilter all_tags = OTG__FLOW_TAGGED_METRICS_FILTER__INIT;
	const Otg__FlowMetricsRequest *asked = request;
	const Otg__FlowTaggedMetricsFilter *tagged = asked->tagged_metrics ?: &all_tags;
	const struct plan *plan = loaded->plan;
	g_autoptr(GArray) flows = name_index_find(loaded->flows, asked->flow_names,
	                                          asked->n_flow_names, "flow.flow_names", error);

	if (!flows || !tagged_filters_check(plan, flows, tagged, error))
		return false;

	g_autofree bool *running = session_running_flows(loaded->session);
	const struct query query = {loaded, session_snapshot(loaded->session), running, tagged};

	for (unsigned i = 0; i < flows->len; i++) {
		uint32_t flow = g_array_index(flows, uint32_t, i);

		if (flow >= plan->raw_flow_count || plan->raw_flows[flow].shares_row ||
		    (!asked->n_flow_names && plan->raw_flows[flow].hidden_metrics & RAW_METRIC_ROW))
			continue;
		if (page_counts_in(page))
			g_ptr_array_add(page->rows, raw_flow_row(&query, flow));
	}
	return true;
}
