/* SPDX-License-Identifier: BSD-3-Clause */
/* The port metrics of stock OTG, from a snapshot. */

#include "otg/server/flows.h"
#include "otg/server/metric_rows.h"
#include "otg/server/rates.h"
#include "otg/server/request.h"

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

static Otg__PortMetric *port_row(const struct loaded *loaded, const struct snapshot *now,
                                 uint32_t index, bool transmitting)
{
	const struct plan_port *port = &loaded->plan->ports[index];
	const struct port_counters *counters = &now->ports[index];
	struct rate rate = rate_of_port(loaded->rates, now, index);
	int64_t changed_us = session_link_changed(loaded->session, index);
	Otg__PortMetric *row = OTG_NEW(port_metric);

	row->name = g_strdup(port->name);
	row->location = g_strdup(port->location);
	OTG_SET(row, link,
	        now->link_up[index] ? OTG__PORT_METRIC__LINK__ENUM__up
	                            : OTG__PORT_METRIC__LINK__ENUM__down);
	OTG_SET(row, capture,
	        loaded->capturing[index] ? OTG__PORT_METRIC__CAPTURE__ENUM__started
	                                 : OTG__PORT_METRIC__CAPTURE__ENUM__stopped);
	OTG_SET(row, transmit,
	        transmitting ? OTG__PORT_METRIC__TRANSMIT__ENUM__started
	                     : OTG__PORT_METRIC__TRANSMIT__ENUM__stopped);
	/* Scripts compare these with the flows' counts, and so leave no room for ARP and ND. */
	OTG_SET(row, frames_tx, counters->frames_tx - counters->neighbour_frames_tx);
	OTG_SET(row, frames_rx, counters->frames_rx - counters->neighbour_frames_rx);
	OTG_SET(row, bytes_tx, counters->bytes_tx - counters->neighbour_bytes_tx);
	OTG_SET(row, bytes_rx, counters->bytes_rx - counters->neighbour_bytes_rx);
	OTG_SET(row, frames_tx_rate, (float)rate.frames_tx);
	OTG_SET(row, frames_rx_rate, (float)rate.frames_rx);
	OTG_SET(row, bytes_tx_rate, (float)rate.bytes_tx);
	OTG_SET(row, bytes_rx_rate, (float)rate.bytes_rx);
	OTG_SET(row, speed, llround(port->settings.line_rate_bps / 8e3)); /* in kB/s */
	if (changed_us)
		OTG_SET(row, last_change, (uint64_t)changed_us * 1000);
	return row;
}

/* A name that matches nothing is no error here: the extension's sample asks for two such ports. */
bool port_metrics(const struct loaded *loaded, const void *request, struct page *page,
                  GError **error G_GNUC_UNUSED)
{
	const Otg__PortMetricsRequest *asked = request;
	g_autoptr(GHashTable) filter = name_filter_new(asked->port_names, asked->n_port_names);
	g_autofree bool *transmitting = transmitting_ports(loaded);
	const struct snapshot *now = session_snapshot(loaded->session);

	for (uint32_t i = 0; i < loaded->plan->port_count; i++)
		if (name_filter_passes(filter, loaded->plan->ports[i].name) && page_counts_in(page))
			g_ptr_array_add(page->rows, port_row(loaded, now, i, transmitting[i]));
	return true;
}
