/* SPDX-License-Identifier: BSD-3-Clause */
/* Any cabling, spelled out in the testbed or in a topology file. */

#include "fabric/topology/kinds.h"

#define MAX_FILE_TIERS 8 /* switches that are further from the hosts share the last */

static struct cable_plan *add_cable(struct builder *builder, const struct graph_link *link)
{
	uint32_t first = builder->topology->host_count;
	struct cable_plan cable = {
		.node = {first + link->end[0], first + link->end[1]},
		.number = {link->number[0], link->number[1]},
		.speed_bps = builder_speed(builder, link->speed_gbps),
		.delay = link->delay,
		.loss = link->loss,
	};

	g_array_append_val(builder->cables, cable);
	return &g_array_index(builder->cables, struct cable_plan, builder->cables->len - 1);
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
		return input_error(error,
		                   TOPOLOGY_PATH ".attach: lacks the port \"%s\"; name the switch "
		                                 "that each of the config's ports is cabled to",
		                   name);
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

static struct topology_node *switch_at(const struct builder *builder, uint32_t index)
{
	return &g_array_index(builder->nodes, struct topology_node,
	                      builder->topology->host_count + index);
}

/* One more than the links to the nearest switch that has a host, in use or not. */
static void set_tiers(const struct builder *builder, const struct topology_file *file)
{
	bool grew = true;

	for (uint32_t i = 0; i < file->hosts->len; i++)
		switch_at(builder, topology_file_host(file, i)->link.end[1])->tier = 1;
	for (uint32_t tier = 1; grew && tier < MAX_FILE_TIERS; tier++) {
		grew = false;
		for (uint32_t i = 0; i < 2 * file->links->len; i++) {
			const uint32_t *ends =
				g_array_index(file->links, struct graph_link, i / 2).end;
			struct topology_node *far = switch_at(builder, ends[!(i % 2)]);

			if (switch_at(builder, ends[i % 2])->tier == tier && far->tier > tier) {
				far->tier = tier + 1;
				grew = true;
			}
		}
	}
}

static bool cable_host(struct builder *builder, uint32_t port, GError **error)
{
	const struct topology_file *file = builder->settings->file;
	const struct file_host *host = topology_file_host(file, port);
	double gbps = host->link.speed_gbps, port_bps = builder->hosts[port].speed_bps;

	if (gbps && !G_APPROX_VALUE(gbps * 1e9, port_bps, 1))
		return input_error(error,
		                   TOPOLOGY_PATH
		                   ": port %s runs at %g Gb/s, but its link in %s at %g Gb/s; give "
		                   "`--speed %g`, or leave layer1's speed out of the config",
		                   builder->hosts[port].name, port_bps / 1e9, file->path, gbps,
		                   gbps);

	struct cable_plan *cable = add_cable(builder, &host->link);

	cable->node[0] = port;
	cable->speed_bps = port_bps;
	g_array_index(builder->nodes, struct topology_node, port).coordinates =
		g_strdup(host->name);
	return true;
}

bool build_file(struct builder *builder, GError **error)
{
	const struct topology_file *file = builder->settings->file;
	uint32_t ports = builder->topology->host_count;

	if (ports > file->hosts->len)
		return input_error(error, TOPOLOGY_PATH ": %s has %u hosts, too few for %u ports",
		                   file->path, file->hosts->len, ports);
	for (uint32_t i = 0; i < file->switches->len; i++)
		builder_add_switch(builder, MAX_FILE_TIERS, g_strdup(file->switches->pdata[i]),
		                   NULL);
	set_tiers(builder, file);
	for (uint32_t i = 0; i < file->links->len; i++)
		add_cable(builder, &g_array_index(file->links, struct graph_link, i));
	builder->hosts_are_cabled = true;
	for (uint32_t port = 0; port < ports; port++)
		if (!cable_host(builder, port, error))
			return false;
	return true;
}
