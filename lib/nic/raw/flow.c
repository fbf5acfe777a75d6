/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/raw/flow.h"

#include <glib.h>

#include "nic/raw/sink.h"
#include "nic/raw/source.h"

struct raw_flows {
	const struct raw_flow_settings *settings;
	const struct raw_tag_places *places;
	uint32_t count;
	GPtrArray *sources;
	GHashTable *source_of_flow;
	GPtrArray *sinks; /* one for each port */
};

struct raw_flows *raw_flows_new(const struct raw_flow_settings *settings, uint32_t count,
                                const struct raw_tag_places *places)
{
	struct raw_flows *flows = g_new(struct raw_flows, 1);

	*flows = (struct raw_flows){
		.settings = settings,
		.places = places,
		.count = count,
		.sources = g_ptr_array_new(),
		.source_of_flow = g_hash_table_new(NULL, NULL),
		.sinks = g_ptr_array_new(),
	};
	return flows;
}

void raw_flows_free(struct raw_flows *flows)
{
	if (!flows)
		return;
	for (guint i = 0; i < flows->sinks->len; i++)
		raw_sink_free(flows->sinks->pdata[i]);
	for (guint i = 0; i < flows->sources->len; i++)
		raw_source_free(flows->sources->pdata[i]);
	g_ptr_array_unref(flows->sinks);
	g_hash_table_unref(flows->source_of_flow);
	g_ptr_array_unref(flows->sources);
	g_free(flows);
}

/* NULL for a flow that is sent elsewhere. */
static struct raw_source *source_of(const struct raw_flows *flows, uint32_t flow)
{
	return g_hash_table_lookup(flows->source_of_flow, GUINT_TO_POINTER(flow));
}

void raw_flows_listen(struct raw_flows *flows, struct nic_port *port, uint32_t index)
{
	if (flows->count)
		g_ptr_array_add(flows->sinks, raw_sink_new(flows->settings, flows->count,
		                                           flows->places, port, index));
}

void raw_flows_send_from(struct raw_flows *flows, uint32_t flow, struct nic_port *port,
                         const struct nic_port_settings *settings)
{
	struct raw_source *source = raw_source_new(&flows->settings[flow], flow, port, settings);

	g_ptr_array_add(flows->sources, source);
	g_hash_table_insert(flows->source_of_flow, GUINT_TO_POINTER(flow), source);
}

void raw_flows_set_phase(struct raw_flows *flows, uint32_t flow, time_ps phase)
{
	raw_source_set_phase(source_of(flows, flow), phase);
}

bool raw_flows_start(struct raw_flows *flows, uint32_t flow, time_ps at)
{
	struct raw_source *source = source_of(flows, flow);

	return !source || raw_source_start(source, at);
}

void raw_flows_stop(struct raw_flows *flows, uint32_t flow)
{
	struct raw_source *source = source_of(flows, flow);

	if (source)
		raw_source_stop(source);
}

void raw_flows_pause(struct raw_flows *flows, uint32_t flow, time_ps now)
{
	struct raw_source *source = source_of(flows, flow);

	if (source)
		raw_source_pause(source, now);
}

void raw_flows_set_load(struct raw_flows *flows, uint32_t flow, const struct raw_load *load,
                        time_ps now)
{
	struct raw_source *source = source_of(flows, flow);

	if (source)
		raw_source_set_load(source, load, now);
}

void raw_flows_reset(struct raw_flows *flows, uint32_t flow, time_ps last_sent)
{
	struct raw_source *source = source_of(flows, flow);

	if (source)
		raw_source_reset(source);
	for (guint i = 0; i < flows->sinks->len; i++)
		raw_sink_reset(flows->sinks->pdata[i], flow, last_sent);
}

void raw_flows_add_counters(const struct raw_flows *flows, time_ps now,
                            struct raw_flow_counters *totals)
{
	for (guint i = 0; i < flows->sources->len; i++)
		raw_source_add_counters(flows->sources->pdata[i], now, totals,
		                        totals + flows->count);
	for (guint i = 0; i < flows->sinks->len; i++)
		raw_sink_add_counters(flows->sinks->pdata[i], totals);
}

time_ps raw_flows_next_end(const struct raw_flows *flows, time_ps now)
{
	time_ps end = TIME_NEVER;

	for (guint i = 0; i < flows->sources->len; i++)
		end = time_min(end, raw_source_end(flows->sources->pdata[i], now));
	return end;
}

const GPtrArray *raw_flows_sources(const struct raw_flows *flows)
{
	return flows->sources;
}

struct raw_flow_counters *raw_flows_received(struct raw_flows *flows, const struct nic_port *port,
                                             uint32_t flow)
{
	struct raw_flow_counters *counters = NULL;

	for (guint i = 0; !counters && i < flows->sinks->len; i++)
		counters = raw_sink_counters(flows->sinks->pdata[i], port, flow);
	return counters;
}
