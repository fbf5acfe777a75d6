/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/graph_settings.h"

struct link_object {
	json_t *end[2];
	struct graph_link link;
	double delay_ns;
};

#define LINK(member) offsetof(struct link_object, member)

static const struct json_field link_keys[] = {
	{"from", FIELD_JSON, LINK(end[0]), .required = true, .takes = "a name in `switches`",
         .help = "One end of the link is at this switch."},
	{"to", FIELD_JSON, LINK(end[1]), .required = true, .takes = "a name in `switches`",
         .help = "The other end of the link is at this switch."},
	{"from_port", FIELD_U32, LINK(link.number[0]), 1, TOPOLOGY_MAX_PORTS,
         .automatic = "the number after the switch's highest",
         .help = "The link takes this port of the switch `from`."},
	{"to_port", FIELD_U32, LINK(link.number[1]), 1, TOPOLOGY_MAX_PORTS,
         .automatic = "the number after the switch's highest",
         .help = "The link takes this port of the switch `to`."},
	{"speed_gbps", FIELD_REAL, LINK(link.speed_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS,
         .automatic = "the topology's `link_gbps`", .help = "The link runs at this speed."},
	{"delay_ns", FIELD_REAL, LINK(delay_ns), 1, MAX_LINK_DELAY_NS,
         .automatic = "`fabric.link_delay_ns`", .help = "The link has this one-way delay."},
	{0},
};

enum graph_routing {
	GRAPH_SHORTEST,
	GRAPH_HYPERCUBE,
};

struct graph_object {
	const char *kind;
	json_t *switches, *links, *edge, *attach;
	double link_gbps;
	enum graph_routing routing;
	struct dimension_keys keys;
};

#define GRAPH(member) .offset = offsetof(struct graph_object, member)

const struct json_field graph_keys[] = {
	{KIND_KEY(struct graph_object)},
	{"switches", FIELD_JSON, GRAPH(switches), .required = true,
         .takes = "a list of 1 to " G_STRINGIFY(TOPOLOGY_MAX_SWITCHES) " different names",
         .help = "This names the switches. With hypercube routing, list them in the order of their "
                 "coordinates."},
	{"links", FIELD_JSON, GRAPH(links), .required = true, .members = link_keys,
         .takes = "a list of at most " G_STRINGIFY(TOPOLOGY_MAX_LINKS) " objects",
         .help = "Each entry is a link between two switches of a `graph`."},
	{"edge", FIELD_JSON, GRAPH(edge), .takes = "a list of switch names",
         .automatic = "all the switches",
         .help = "Test ports fill these switches evenly, in the config's order."},
	{"attach", FIELD_JSON, GRAPH(attach),
         .takes = "an object that gives each port a switch, such as `{\"port1\": \"west\"}`",
         .help = "This places each test port, by its name in the config, and replaces `edge`. It "
                 "may list ports that the config lacks."},
	{"link_gbps", FIELD_REAL, GRAPH(link_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS,
         .automatic = FASTEST_TEST_PORT,
         .help = "Links that have no `speed_gbps` of their own run at this speed."},
	{"routing", FIELD_CHOICE, GRAPH(routing), FIELD_CHOICES("shortest", "hypercube"),
         .initial = "shortest",
         .help = "Frames take any path with the fewest switches, or cross the dimensions of a "
                 "hypercube in order. With `hypercube`, a cable that breaks the routing is "
                 "refused."},
	{LINKS_PER_DIMENSION_KEY(struct graph_object)},
	{PORT_DIMENSIONS_KEY(struct graph_object)},
	{DIMENSION_ORDER_KEY(struct graph_object)},
	{0},
};

struct graph_reader {
	struct graph_object object;
	struct graph_settings *graph;
	GHashTable *switches; /* a name to its index plus one */
	GHashTable *ports_taken;
};

static bool find_switch(const struct graph_reader *reader, json_t *name, const char *path,
                        uint32_t *index, GError **error)
{
	const char *text = json_string_value(name);

	*index = GPOINTER_TO_UINT(text ? g_hash_table_lookup(reader->switches, text) : NULL) - 1;
	return *index != NO_INDEX || json_mismatch(name, path, "one of the switches", error);
}

static bool read_switches(const struct graph_reader *reader, GError **error)
{
	struct graph_settings *graph = reader->graph;

	graph->switch_count = (uint32_t)json_array_size(reader->object.switches);
	if (!graph->switch_count)
		return input_error(error,
		                   TOPOLOGY_PATH ".switches: must be a list of one or more names");
	graph->switches = g_new(const char *, graph->switch_count);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		g_autofree char *path = g_strdup_printf(TOPOLOGY_PATH ".switches[%u]", i);
		json_t *item = json_array_get(reader->object.switches, i);
		const char *name = graph->switches[i] = json_string_value(item);

		if (!name || !*name ||
		    !g_hash_table_insert(reader->switches, (char *)name, GUINT_TO_POINTER(i + 1)))
			return json_mismatch(item, path, "a name that no other switch has", error);
	}
	return true;
}

static bool read_link(const struct graph_reader *reader, uint32_t index, GError **error)
{
	g_autofree char *path = g_strdup_printf(TOPOLOGY_PATH ".links[%u]", index);
	struct link_object object = {.link.speed_gbps = reader->object.link_gbps};
	struct graph_link *link = &reader->graph->links[index];

	if (!json_read_fields(json_array_get(reader->object.links, index), path, link_keys, &object,
	                      error))
		return false;
	*link = object.link;
	link->delay = time_from_ns(object.delay_ns);
	for (unsigned end = 0; end < 2; end++) {
		g_autofree char *end_path = g_strconcat(path, end ? ".to" : ".from", NULL);

		if (!find_switch(reader, object.end[end], end_path, &link->end[end], error))
			return false;

		size_t key = (size_t)link->number[end] * TOPOLOGY_MAX_SWITCHES + link->end[end];

		if (link->number[end] &&
		    !g_hash_table_add(reader->ports_taken, GSIZE_TO_POINTER(key)))
			return input_error(error, "%s: %s port %u already has a cable", path,
			                   json_string_value(object.end[end]), link->number[end]);
	}
	if (link->end[0] == link->end[1])
		return input_error(error, "%s: joins %s to itself", path,
		                   json_string_value(object.end[1]));
	return true;
}

static bool read_links(const struct graph_reader *reader, GError **error)
{
	struct graph_settings *graph = reader->graph;

	if (!json_is_array(reader->object.links))
		return json_mismatch(reader->object.links, TOPOLOGY_PATH ".links", "a list", error);
	graph->link_count = (uint32_t)json_array_size(reader->object.links);
	graph->links = g_new(struct graph_link, graph->link_count);
	for (uint32_t i = 0; i < graph->link_count; i++)
		if (!read_link(reader, i, error))
			return false;
	return true;
}

static bool read_edge(const struct graph_reader *reader, GError **error)
{
	json_t *list = reader->object.edge ? reader->object.edge : reader->object.switches;
	struct graph_settings *graph = reader->graph;

	graph->edge_count = (uint32_t)json_array_size(list);
	if (!graph->edge_count)
		return input_error(error,
		                   TOPOLOGY_PATH ".edge: must be a list of one or more switches");
	graph->edge = g_new(uint32_t, graph->edge_count);
	for (uint32_t i = 0; i < graph->edge_count; i++) {
		g_autofree char *path = g_strdup_printf(TOPOLOGY_PATH ".edge[%u]", i);

		if (!find_switch(reader, json_array_get(list, i), path, &graph->edge[i], error))
			return false;
	}
	return true;
}

static bool read_attach(const struct graph_reader *reader, GError **error)
{
	json_t *attach = reader->object.attach, *value;
	const char *name;

	if (reader->object.edge)
		return input_error(error, TOPOLOGY_PATH ": give edge or attach, not both");
	if (!json_is_object(attach))
		return json_mismatch(attach, TOPOLOGY_PATH ".attach", "an object", error);
	reader->graph->attach = g_hash_table_new(g_str_hash, g_str_equal);
	json_object_foreach (attach, name, value) {
		g_autofree char *path = g_strdup_printf(TOPOLOGY_PATH ".attach.%s", name);
		uint32_t index;

		if (!find_switch(reader, value, path, &index, error))
			return false;
		g_hash_table_insert(reader->graph->attach, (char *)name,
		                    GUINT_TO_POINTER(index + 1));
	}
	return true;
}

static bool read_routing(const struct graph_object *object, struct dimension_map *map,
                         GError **error)
{
	const struct dimension_keys *keys = &object->keys;
	size_t count = json_array_size(object->switches);
	uint32_t dimensions = g_bit_storage(count) - 1;

	if (object->routing == GRAPH_SHORTEST) {
		if (keys->links_per_dimension || keys->port_dimensions || keys->dimension_order)
			return input_error(error, TOPOLOGY_PATH
			                   ": links_per_dimension, port_dimensions and "
			                   "dimension_order need \"routing\": \"hypercube\"");
		return true;
	}
	if (count != 1U << dimensions || dimensions < 1 || dimensions > MAX_DIMENSIONS)
		return input_error(
			error,
			TOPOLOGY_PATH
			".switches: a hypercube needs a power of two from 2 to %u, not %zu",
			1U << MAX_DIMENSIONS, count);
	return dimension_map_read(map, dimensions, keys, error);
}

bool graph_settings_read(json_t *json, struct graph_settings *graph,
                         struct dimension_map *dimensions, GError **error)
{
	g_autoptr(GHashTable) switches = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) ports_taken = g_hash_table_new(NULL, NULL);
	struct graph_reader reader = {
		.graph = graph, .switches = switches, .ports_taken = ports_taken};
	struct graph_object *object = &reader.object;

	return json_read_fields(json, TOPOLOGY_PATH, graph_keys, object, error) &&
	       read_switches(&reader, error) && read_links(&reader, error) &&
	       (object->attach ? read_attach(&reader, error) : read_edge(&reader, error)) &&
	       read_routing(object, dimensions, error);
}

void graph_settings_clear(struct graph_settings *graph)
{
	g_free((void *)graph->switches);
	g_free(graph->links);
	g_free(graph->edge);
	g_clear_pointer(&graph->attach, g_hash_table_destroy);
}
