/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/builder.h"

/* Of all switches' routing tables together. */
#define MAX_ROUTES (1 << 24)

bool builder_expect(double switches, double links, GError **error)
{
	if (switches > TOPOLOGY_MAX_SWITCHES)
		return input_error(error, TOPOLOGY_PATH ": has %.0f switches; the limit is %d",
		                   switches, TOPOLOGY_MAX_SWITCHES);
	if (links > TOPOLOGY_MAX_LINKS)
		return input_error(error, TOPOLOGY_PATH ": has %.0f links; the limit is %d", links,
		                   TOPOLOGY_MAX_LINKS);
	return true;
}

uint32_t builder_add_switch(struct builder *builder, uint32_t tier, char *name, char *coordinates)
{
	struct topology_node node = {.name = name, .coordinates = coordinates, .tier = tier};
	uint32_t index = builder->nodes->len;

	g_array_append_val(builder->nodes, node);
	g_hash_table_insert(builder->topology->switches_by_name, name, GUINT_TO_POINTER(index + 1));
	return index;
}

uint32_t topology_find_switch(const struct topology *topology, const char *name)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(topology->switches_by_name, name)) - 1;
}

void builder_connect(struct builder *builder, uint32_t a, uint32_t b, uint32_t count,
                     double speed_bps)
{
	struct cable_plan cable = {.node = {a, b}, .speed_bps = speed_bps};

	while (count--)
		g_array_append_val(builder->cables, cable);
}

uint32_t even_share(uint32_t index, uint32_t count, uint32_t bins)
{
	uint32_t least = count / bins, fuller = count % bins;

	return index < fuller * (least + 1) ? index / (least + 1) : (index - fuller) / least;
}

void builder_fill_edges(struct builder *builder, uint32_t edge_count)
{
	uint32_t hosts = builder->topology->host_count;

	for (uint32_t host = 0; host < hosts; host++)
		builder->switch_of_host[host] = hosts + even_share(host, hosts, edge_count);
}

struct single_object {
	const char *kind;
};

static bool build_single(struct builder *builder, json_t *json, GError **error)
{
	static const struct json_field fields[] = {KIND_FIELD(struct single_object), {0}};
	struct single_object object;

	if (json && !json_read_fields(json, TOPOLOGY_PATH, fields, &object, error))
		return false;
	builder_add_switch(builder, 1, g_strdup("switch"), NULL);
	builder_fill_edges(builder, 1);
	return true;
}

static const char *const kind_names[] = {"single",    "leaf_spine", "fat_tree", "rail",
                                         "hypercube", "graph",      NULL};
static topology_kind_fn *const kind_builders[] = {build_single, build_leaf_spine, build_fat_tree,
                                                  build_rail,   build_hypercube,  build_graph};

static bool lay_out(struct builder *builder, json_t *json, GError **error)
{
	json_t *kind = json_object_get(json, "kind");
	const char *name = kind ? json_string_value(kind) : kind_names[0];

	if (!name)
		return json_mismatch(kind, TOPOLOGY_PATH ".kind", "a string", error);
	if (!kind && json_object_size(json))
		return input_error(error, TOPOLOGY_PATH ": needs a kind");
	for (unsigned i = 0; kind_names[i]; i++)
		if (!strcmp(name, kind_names[i]))
			return kind_builders[i](builder, json, error);
	return json_unknown(TOPOLOGY_PATH ".kind", "value", name, kind_names, error);
}

static void add_link(struct topology *topology, const struct cable_plan *cable, time_ps delay,
                     uint32_t *highest)
{
	struct topology_link *link = &topology->links[topology->link_count];

	*link = (struct topology_link){.speed_bps = cable->speed_bps,
	                               .delay = cable->delay ? cable->delay : delay};
	for (unsigned end = 0; end < 2; end++) {
		link->node[end] = cable->node[end];
		link->port[end] = topology->nodes[cable->node[end]].port_count++;
	}
	for (unsigned end = 0; end < 2; end++) {
		uint32_t node = cable->node[end];
		uint32_t number = cable->number[end] ? cable->number[end] : ++highest[node];

		topology->nodes[node].ports[link->port[end]] = (struct topology_port){
			topology->link_count, link->node[!end], link->port[!end], number};
	}
	topology->link_count++;
}

/* Turn the cables into links and ports. Test ports take the numbers after the switches' own. */
static void cable_up(struct builder *builder, time_ps delay)
{
	struct topology *topology = builder->topology;
	g_autofree uint32_t *counts = g_new0(uint32_t, topology->node_count);
	g_autofree uint32_t *highest = g_new0(uint32_t, topology->node_count);

	for (uint32_t host = 0; host < topology->host_count; host++)
		builder_connect(builder, host, builder->switch_of_host[host], 1,
		                builder->hosts[host].speed_bps);

	const struct cable_plan *cables = (void *)builder->cables->data;

	for (uint32_t i = 0; i < 2 * builder->cables->len; i++) {
		uint32_t node = cables[i / 2].node[i % 2];

		counts[node]++;
		highest[node] = MAX(highest[node], cables[i / 2].number[i % 2]);
	}
	for (uint32_t node = 0; node < topology->node_count; node++)
		topology->nodes[node].ports = g_new(struct topology_port, counts[node]);
	topology->links = g_new(struct topology_link, builder->cables->len);
	for (uint32_t i = 0; i < builder->cables->len; i++)
		add_link(topology, &cables[i], delay, highest);
}

static bool check(const struct topology *topology, GError **error)
{
	uint64_t edges = 0;

	for (uint32_t i = topology->host_count; i < topology->node_count; i++) {
		const struct topology_node *node = &topology->nodes[i];

		if (node->port_count > TOPOLOGY_MAX_PORTS)
			return input_error(error,
			                   TOPOLOGY_PATH ": %s has %u ports; the limit is %d",
			                   node->name, node->port_count, TOPOLOGY_MAX_PORTS);
		edges += node->port_count &&
		         !topology_is_switch(topology, node->ports[node->port_count - 1].peer);
	}
	if (edges * topology_switch_count(topology) > MAX_ROUTES)
		return input_error(
			error, TOPOLOGY_PATH ": switches times edge switches must be at most %d",
			MAX_ROUTES);
	return !topology->routing->check || topology->routing->check(topology, error);
}

struct topology *topology_new(const struct fabric_settings *settings,
                              const struct fabric_host_port *hosts, uint32_t host_count,
                              GError **error)
{
	if (host_count > TOPOLOGY_MAX_HOSTS) {
		input_error(error, "fabric: %u ports are too many; the limit is %d", host_count,
		            TOPOLOGY_MAX_HOSTS);
		return NULL;
	}

	struct topology *topology = g_new0(struct topology, 1);
	g_autoptr(GArray) cables = g_array_new(false, false, sizeof(struct cable_plan));
	g_autofree uint32_t *switch_of_host = g_new(uint32_t, host_count);
	struct builder builder = {
		.topology = topology,
		.hosts = hosts,
		.host_bps = MIN_LINK_GBPS * 1e9,
		.nodes = g_array_new(false, false, sizeof(struct topology_node)),
		.cables = cables,
		.switch_of_host = switch_of_host,
	};

	topology->host_count = host_count;
	topology->routing = &shortest_routing;
	topology->switches_by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (uint32_t i = 0; i < host_count; i++) {
		struct topology_node node = {.name = g_strdup(hosts[i].name)};

		g_array_append_val(builder.nodes, node);
		builder.host_bps = MAX(builder.host_bps, hosts[i].speed_bps);
	}

	bool laid_out = lay_out(&builder, settings->topology, error);

	topology->node_count = builder.nodes->len;
	topology->nodes = (void *)g_array_free(builder.nodes, false);
	if (laid_out)
		cable_up(&builder, settings->link_delay);
	if (!laid_out || !check(topology, error))
		g_clear_pointer(&topology, topology_free);
	return topology;
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	for (uint32_t i = 0; i < topology->node_count; i++) {
		g_free(topology->nodes[i].name);
		g_free(topology->nodes[i].coordinates);
		g_free(topology->nodes[i].ports);
	}
	g_hash_table_destroy(topology->switches_by_name);
	g_free(topology->nodes);
	g_free(topology->links);
	g_free(topology->dimensions);
	g_free(topology);
}

char *topology_channel_text(const struct topology *topology, uint32_t channel)
{
	const struct topology_link *link = &topology->links[channel / 2];
	const struct topology_node *from = &topology->nodes[link->node[channel % 2]];
	const struct topology_port *port = &from->ports[link->port[channel % 2]];

	return g_strdup_printf("%s port %u to %s", from->name, port->number,
	                       topology->nodes[port->peer].name);
}

char *topology_cycle_text(const struct topology *topology, const uint32_t *channels, size_t count)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < count; i++) {
		g_autofree char *step = topology_channel_text(topology, channels[i]);

		g_string_append_printf(text, "%s%s", i ? ", " : "", step);
	}
	return g_string_free(text, false);
}
