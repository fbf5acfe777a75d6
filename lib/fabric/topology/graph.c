/* SPDX-License-Identifier: BSD-3-Clause */
/* Any cabling, spelled out in the testbed. */

#include "fabric/topology/kinds.h"

static void add_cable(struct builder *builder, const struct graph_link *link)
{
	uint32_t first = builder->topology->host_count;
	struct cable_plan cable = {
		.node = {first + link->end[0], first + link->end[1]},
		.number = {link->number[0], link->number[1]},
		.speed_bps = builder_speed(builder, link->speed_gbps),
		.delay = link->delay,
	};

	g_array_append_val(builder->cables, cable);
}

/* `attach` may name ports that the config lacks: one testbed serves many configs. */
static bool attach_host(struct builder *builder, uint32_t host, GError **error)
{
	const struct graph_settings *graph = &builder->settings->graph;
	const char *name = builder->hosts[host].name;
	uint32_t hosts = builder->topology->host_count;
	uint32_t index = graph->attach
	                         ? GPOINTER_TO_UINT(g_hash_table_lookup(graph->attach, name)) - 1
	                         : graph->edge[even_share(host, hosts, graph->edge_count)];

	if (index == NO_INDEX)
		return input_error(error, TOPOLOGY_PATH ".attach: lacks the port \"%s\"", name);
	builder->switch_of_host[host] = hosts + index;
	g_array_index(builder->nodes, struct topology_node, hosts + index).tier = 1;
	return true;
}

bool build_graph(struct builder *builder, GError **error)
{
	const struct graph_settings *graph = &builder->settings->graph;

	for (uint32_t i = 0; i < graph->switch_count; i++)
		builder_add_switch(builder, 2, g_strdup(graph->switches[i]), NULL);
	if (builder->settings->dimensions.count)
		builder_set_coordinates(builder);
	for (uint32_t i = 0; i < graph->link_count; i++)
		add_cable(builder, &graph->links[i]);
	for (uint32_t host = 0; host < builder->topology->host_count; host++)
		if (!attach_host(builder, host, error))
			return false;
	return true;
}
