/* SPDX-License-Identifier: BSD-3-Clause */
/* Any cabling, spelled out in the testbed. */

#include "fabric/topology/builder.h"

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

static const struct json_field graph_fields[] = {
	KIND_FIELD(struct graph_object),
	{"switches", FIELD_JSON, GRAPH(switches), .required = true},
	{"links", FIELD_JSON, GRAPH(links), .required = true},
	{"edge", FIELD_JSON, GRAPH(edge)},
	{"attach", FIELD_JSON, GRAPH(attach)},
	GBPS_FIELD(struct graph_object, link_gbps),
	{"routing", FIELD_CHOICE, GRAPH(routing),
         .choices = (const char *const[]){"shortest", "hypercube", NULL}},
	DIMENSION_FIELDS(struct graph_object),
	{0},
};

struct link_object {
	json_t *from, *to;
	uint32_t from_port, to_port;
	double speed_gbps, delay_ns;
};

static const struct json_field link_fields[] = {
	{"from", FIELD_JSON, offsetof(struct link_object, from), .required = true},
	{"to", FIELD_JSON, offsetof(struct link_object, to), .required = true},
	COUNT_FIELD(struct link_object, from_port, 1, TOPOLOGY_MAX_PORTS, false),
	COUNT_FIELD(struct link_object, to_port, 1, TOPOLOGY_MAX_PORTS, false),
	GBPS_FIELD(struct link_object, speed_gbps),
	{"delay_ns", FIELD_REAL, offsetof(struct link_object, delay_ns), 1,
         .max = MAX_LINK_DELAY_NS},
	{0},
};

static bool find_switch(const struct builder *builder, json_t *name, const char *path,
                        uint32_t *node, GError **error)
{
	*node = json_is_string(name)
	                ? topology_find_switch(builder->topology, json_string_value(name))
	                : NO_INDEX;
	return *node != NO_INDEX || json_mismatch(name, path, "one of the switches", error);
}

static bool add_switches(struct builder *builder, json_t *list, GError **error)
{
	size_t i;
	json_t *item;

	if (!json_array_size(list))
		return input_error(error,
		                   TOPOLOGY_PATH ".switches: must be a list of one or more names");
	json_array_foreach (list, i, item) {
		g_autofree char *path = g_strdup_printf(TOPOLOGY_PATH ".switches[%zu]", i);
		const char *name = json_string_value(item);

		if (!name || !*name || topology_find_switch(builder->topology, name) != NO_INDEX)
			return json_mismatch(item, path, "a name that no other switch has", error);
		builder_add_switch(builder, 2, g_strdup(name), NULL);
	}
	return true;
}

static bool add_link(struct builder *builder, json_t *json, const char *path, double speed_bps,
                     GHashTable *ports_taken, GError **error)
{
	struct link_object link = {0};

	if (!json_read_fields(json, path, link_fields, &link, error))
		return false;

	struct cable_plan cable = {
		.number = {link.from_port, link.to_port},
		.speed_bps = link.speed_gbps ? link.speed_gbps * 1e9 : speed_bps,
		.delay = time_from_ns(link.delay_ns),
	};

	for (unsigned end = 0; end < 2; end++) {
		json_t *name = end ? link.to : link.from;
		g_autofree char *end_path = g_strconcat(path, end ? ".to" : ".from", NULL);

		if (!find_switch(builder, name, end_path, &cable.node[end], error))
			return false;

		size_t key = (size_t)cable.number[end] * TOPOLOGY_MAX_SWITCHES + cable.node[end];

		if (cable.number[end] && !g_hash_table_add(ports_taken, GSIZE_TO_POINTER(key)))
			return input_error(error, "%s: %s port %u already has a cable", path,
			                   json_string_value(name), cable.number[end]);
	}
	if (cable.node[0] == cable.node[1])
		return input_error(error, "%s: joins %s to itself", path,
		                   json_string_value(link.to));
	g_array_append_val(builder->cables, cable);
	return true;
}

static bool add_links(struct builder *builder, const struct graph_object *object, GError **error)
{
	g_autoptr(GHashTable) ports_taken = g_hash_table_new(NULL, NULL);
	size_t i;
	json_t *item;

	if (!json_is_array(object->links))
		return json_mismatch(object->links, TOPOLOGY_PATH ".links", "a list", error);
	json_array_foreach (object->links, i, item) {
		g_autofree char *path = g_strdup_printf(TOPOLOGY_PATH ".links[%zu]", i);

		if (!add_link(builder, item, path, builder_speed(builder, object->link_gbps),
		              ports_taken, error))
			return false;
	}
	return true;
}

static bool attach_evenly(struct builder *builder, json_t *edge, GError **error)
{
	uint32_t hosts = builder->topology->host_count, count = (uint32_t)json_array_size(edge);
	g_autofree uint32_t *nodes = g_new(uint32_t, count);

	if (!count)
		return input_error(error,
		                   TOPOLOGY_PATH ".edge: must be a list of one or more switches");
	for (uint32_t i = 0; i < count; i++) {
		g_autofree char *path = g_strdup_printf(TOPOLOGY_PATH ".edge[%u]", i);

		if (!find_switch(builder, json_array_get(edge, i), path, &nodes[i], error))
			return false;
	}
	for (uint32_t host = 0; host < hosts; host++)
		builder->switch_of_host[host] = nodes[even_share(host, hosts, count)];
	return true;
}

/* Names of ports that the config lacks are allowed: one testbed serves many configs. */
static bool attach_by_name(struct builder *builder, json_t *attach, GError **error)
{
	if (!json_is_object(attach))
		return json_mismatch(attach, TOPOLOGY_PATH ".attach", "an object", error);
	for (uint32_t host = 0; host < builder->topology->host_count; host++) {
		const char *name = builder->hosts[host].name;
		g_autofree char *path = g_strdup_printf(TOPOLOGY_PATH ".attach.%s", name);
		json_t *value = json_object_get(attach, name);

		if (!value)
			return input_error(error, TOPOLOGY_PATH ".attach: lacks the port \"%s\"",
			                   name);
		if (!find_switch(builder, value, path, &builder->switch_of_host[host], error))
			return false;
	}
	return true;
}

static bool attach_hosts(struct builder *builder, const struct graph_object *object, GError **error)
{
	struct topology_node *nodes = (void *)builder->nodes->data;

	if (object->attach && object->edge)
		return input_error(error, TOPOLOGY_PATH ": give edge or attach, not both");
	if (object->attach ? !attach_by_name(builder, object->attach, error)
	                   : !attach_evenly(builder, object->edge ? object->edge : object->switches,
	                                    error))
		return false;
	for (uint32_t host = 0; host < builder->topology->host_count; host++)
		nodes[builder->switch_of_host[host]].tier = 1;
	return true;
}

static bool set_routing(struct builder *builder, const struct graph_object *object, GError **error)
{
	const struct dimension_keys *keys = &object->keys;
	size_t count = json_array_size(object->switches);
	uint32_t dimensions = g_bit_storage(count) - 1;

	if (object->routing == GRAPH_SHORTEST) {
		if (keys->links_per_dimension || keys->port_dimensions || keys->dimension_order)
			return input_error(error, TOPOLOGY_PATH
			                   ": dimensions need \"routing\": \"hypercube\"");
		return true;
	}
	if (count != 1U << dimensions || dimensions < 1 || dimensions > MAX_DIMENSIONS)
		return input_error(
			error,
			TOPOLOGY_PATH
			".switches: a hypercube needs a power of two from 2 to %u, not %zu",
			1U << MAX_DIMENSIONS, count);
	return builder_route_as_hypercube(builder, dimensions, keys, error);
}

bool build_graph(struct builder *builder, json_t *json, GError **error)
{
	struct graph_object object = {0};

	return json_read_fields(json, TOPOLOGY_PATH, graph_fields, &object, error) &&
	       builder_expect((double)json_array_size(object.switches),
	                      (double)json_array_size(object.links), error) &&
	       add_switches(builder, object.switches, error) &&
	       add_links(builder, &object, error) && attach_hosts(builder, &object, error) &&
	       set_routing(builder, &object, error);
}
