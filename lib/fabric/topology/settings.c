/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/settings.h"

#include "fabric/topology/formats/load.h"

#define KIND_FIELD(type)                                           \
	{                                                          \
		"kind", FIELD_TEXT, .offset = offsetof(type, kind) \
	}
#define GBPS_FIELD(key, offset)                                              \
	{                                                                    \
		key, FIELD_REAL, offset, MIN_LINK_GBPS, .max = MAX_LINK_GBPS \
	}

bool topology_check_size(double switches, double links, GError **error)
{
	if (switches > TOPOLOGY_MAX_SWITCHES)
		return input_error(error, TOPOLOGY_PATH ": has %.0f switches; the limit is %d",
		                   switches, TOPOLOGY_MAX_SWITCHES);
	if (links > TOPOLOGY_MAX_LINKS)
		return input_error(error, TOPOLOGY_PATH ": has %.0f links; the limit is %d", links,
		                   TOPOLOGY_MAX_LINKS);
	return true;
}

struct kind_object {
	const char *kind;
};

static bool read_kind_alone(json_t *json, G_GNUC_UNUSED struct topology_settings *settings,
                            GError **error)
{
	static const struct json_field fields[] = {KIND_FIELD(struct kind_object), {0}};
	struct kind_object object;

	return !json || json_read_fields(json, TOPOLOGY_PATH, fields, &object, error);
}

struct clos_object {
	const char *kind;
	struct clos_settings clos;
};

#define CLOS(member) offsetof(struct clos_object, clos.member)
#define CLOS_COUNT(member, least, needed)                                       \
	{                                                                       \
#member, FIELD_U32, CLOS(member), least, TOPOLOGY_MAX_SWITCHES, \
			.required = (needed)                                    \
	}
#define CLOS_FIELDS                                                                       \
	KIND_FIELD(struct clos_object), GBPS_FIELD("link_gbps", CLOS(link_gbps)),         \
	{                                                                                 \
		"oversubscription", FIELD_REAL, CLOS(oversubscription), 0.01, .max = 1000 \
	}

static bool read_clos(json_t *json, const struct json_field *fields, struct clos_settings *clos,
                      GError **error)
{
	struct clos_object object = {
		.clos = {.rails = 8, .groups = 1, .spines = NO_INDEX, .links_per_spine = 1},
	};

	if (!json_read_fields(json, TOPOLOGY_PATH, fields, &object, error))
		return false;
	*clos = object.clos;
	if (clos->link_gbps && clos->oversubscription)
		return input_error(error,
		                   TOPOLOGY_PATH ": give link_gbps or oversubscription, not both");
	return true;
}

static bool read_leaf_spine(json_t *json, struct topology_settings *settings, GError **error)
{
	static const struct json_field fields[] = {
		CLOS_FIELDS,
		CLOS_COUNT(leaves, 1, true),
		CLOS_COUNT(spines, 1, true),
		CLOS_COUNT(links_per_spine, 1, false),
		{0},
	};

	return read_clos(json, fields, &settings->clos, error);
}

static bool read_rail(json_t *json, struct topology_settings *settings, GError **error)
{
	static const struct json_field fields[] = {
		CLOS_FIELDS,
		CLOS_COUNT(rails, 1, false),
		CLOS_COUNT(groups, 1, false),
		CLOS_COUNT(spines, 0, false),
		CLOS_COUNT(links_per_spine, 1, false),
		{0},
	};

	return read_clos(json, fields, &settings->clos, error);
}

static bool read_fat_tree(json_t *json, struct topology_settings *settings, GError **error)
{
	static const struct json_field fields[] = {
		CLOS_FIELDS,
		{"k", FIELD_U32, CLOS(k), 2, 64, .required = true},
		GBPS_FIELD("core_gbps", CLOS(core_gbps)),
		{0},
	};

	if (!read_clos(json, fields, &settings->clos, error))
		return false;
	if (settings->clos.k % 2)
		return input_error(error, TOPOLOGY_PATH ".k: must be even, not %u",
		                   settings->clos.k);
	return true;
}

/* The keys that set up hypercube routing, for generated and spelled-out cabling alike. */
struct dimension_keys {
	uint32_t links_per_dimension;
	json_t *port_dimensions, *dimension_order;
};

#define DIMENSION_FIELDS(type)                                                                   \
	{"links_per_dimension", FIELD_U32, offsetof(type, keys.links_per_dimension), 1,          \
	 .max = MAX_LINKS_PER_DIMENSION},                                                        \
		{"port_dimensions", FIELD_JSON, .offset = offsetof(type, keys.port_dimensions)}, \
	{                                                                                        \
		"dimension_order", FIELD_JSON, .offset = offsetof(type, keys.dimension_order)    \
	}

/* A list of at most `most` dimensions that names every one. Returns its length, or 0. */
static size_t read_dimension_list(json_t *list, uint32_t dimensions, size_t most, uint8_t *out)
{
	uint32_t named = 0;
	size_t i;
	json_t *item;

	json_array_foreach (list, i, item) {
		uint64_t dimension;

		if (i == most || !json_to_u64(item, &dimension) || dimension >= dimensions)
			return 0;
		out[i] = (uint8_t)dimension;
		named |= 1U << dimension;
	}
	return named == (1U << dimensions) - 1 ? i : 0;
}

static bool read_ports(struct dimension_map *map, const struct dimension_keys *keys, GError **error)
{
	if (!keys->port_dimensions) {
		uint32_t width = MAX(keys->links_per_dimension, 1);

		map->port_count = map->count * width;
		for (uint32_t i = 0; i < map->port_count; i++)
			map->of_port[i] = (uint8_t)(i / width);
		return true;
	}
	if (keys->links_per_dimension)
		return input_error(error, TOPOLOGY_PATH
		                   ": give links_per_dimension or port_dimensions, not both");
	map->port_count = (uint32_t)read_dimension_list(keys->port_dimensions, map->count,
	                                                MAX_DIMENSION_PORTS, map->of_port);
	return map->port_count ||
	       input_error(error,
	                   TOPOLOGY_PATH ".port_dimensions: must list the dimension of each of "
	                                 "at most %d ports, and use every one from 0 to %u",
	                   MAX_DIMENSION_PORTS, map->count - 1);
}

static bool read_order(struct dimension_map *map, json_t *list, GError **error)
{
	uint8_t order[MAX_DIMENSIONS];

	for (uint8_t i = 0; i < MAX_DIMENSIONS; i++)
		order[i] = i;
	if (list && !read_dimension_list(list, map->count, map->count, order))
		return input_error(error,
		                   TOPOLOGY_PATH
		                   ".dimension_order: must list each dimension from 0 to %u once",
		                   map->count - 1);
	for (uint32_t i = 0; i < map->count; i++)
		map->rank[order[i]] = (uint8_t)i;
	return true;
}

static bool read_dimensions(struct dimension_map *map, uint32_t count,
                            const struct dimension_keys *keys, GError **error)
{
	map->count = count;
	return read_ports(map, keys, error) && read_order(map, keys->dimension_order, error);
}

struct hypercube_object {
	const char *kind;
	uint32_t dimensions;
	struct dimension_keys keys;
	json_t *link_gbps;
};

/* One speed for all, or a list with one for each dimension. */
static bool read_speed(const struct hypercube_object *object, unsigned dimension, double *gbps,
                       GError **error)
{
	json_t *value = object->link_gbps;

	if (json_array_size(value) == object->dimensions)
		value = json_array_get(value, dimension);
	*gbps = 0;
	if (!value ||
	    (json_to_real(value, gbps) && *gbps >= MIN_LINK_GBPS && *gbps <= MAX_LINK_GBPS))
		return true;
	return input_error(
		error,
		TOPOLOGY_PATH
		".link_gbps: must be a number from %g to %g, or a list of one for each dimension",
		MIN_LINK_GBPS, MAX_LINK_GBPS);
}

static bool read_hypercube(json_t *json, struct topology_settings *settings, GError **error)
{
	static const struct json_field fields[] = {
		KIND_FIELD(struct hypercube_object),
		{"dimensions", FIELD_U32, offsetof(struct hypercube_object, dimensions), 1,
	         MAX_DIMENSIONS, .required = true},
		DIMENSION_FIELDS(struct hypercube_object),
		{"link_gbps", FIELD_JSON, .offset = offsetof(struct hypercube_object, link_gbps)},
		{0},
	};
	struct hypercube_object object = {0};

	if (!json_read_fields(json, TOPOLOGY_PATH, fields, &object, error) ||
	    !read_dimensions(&settings->dimensions, object.dimensions, &object.keys, error))
		return false;
	for (unsigned i = 0; i < object.dimensions; i++)
		if (!read_speed(&object, i, &settings->dimension_gbps[i], error))
			return false;
	return true;
}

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
	GBPS_FIELD("link_gbps", offsetof(struct graph_object, link_gbps)),
	{"routing", FIELD_CHOICE, GRAPH(routing),
         .choices = (const char *const[]){"shortest", "hypercube", NULL}},
	DIMENSION_FIELDS(struct graph_object),
	{0},
};

struct link_object {
	json_t *end[2];
	struct graph_link link;
	double delay_ns;
};

#define LINK(member) offsetof(struct link_object, member)

static const struct json_field link_fields[] = {
	{"from", FIELD_JSON, LINK(end[0]), .required = true},
	{"to", FIELD_JSON, LINK(end[1]), .required = true},
	{"from_port", FIELD_U32, LINK(link.number[0]), 1, .max = TOPOLOGY_MAX_PORTS},
	{"to_port", FIELD_U32, LINK(link.number[1]), 1, .max = TOPOLOGY_MAX_PORTS},
	GBPS_FIELD("speed_gbps", LINK(link.speed_gbps)),
	{"delay_ns", FIELD_REAL, LINK(delay_ns), 1, .max = MAX_LINK_DELAY_NS},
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

	if (!json_read_fields(json_array_get(reader->object.links, index), path, link_fields,
	                      &object, error))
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
			                   ": dimensions need \"routing\": \"hypercube\"");
		return true;
	}
	if (count != 1U << dimensions || dimensions < 1 || dimensions > MAX_DIMENSIONS)
		return input_error(
			error,
			TOPOLOGY_PATH
			".switches: a hypercube needs a power of two from 2 to %u, not %zu",
			1U << MAX_DIMENSIONS, count);
	return read_dimensions(map, dimensions, keys, error);
}

static bool read_graph(json_t *json, struct topology_settings *settings, GError **error)
{
	g_autoptr(GHashTable) switches = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) ports_taken = g_hash_table_new(NULL, NULL);
	struct graph_reader reader = {
		.graph = &settings->graph, .switches = switches, .ports_taken = ports_taken};
	struct graph_object *object = &reader.object;

	return json_read_fields(json, TOPOLOGY_PATH, graph_fields, object, error) &&
	       topology_check_size((double)json_array_size(object->switches),
	                           (double)json_array_size(object->links), error) &&
	       read_switches(&reader, error) && read_links(&reader, error) &&
	       (object->attach ? read_attach(&reader, error) : read_edge(&reader, error)) &&
	       read_routing(object, &settings->dimensions, error);
}

struct file_object {
	const char *kind, *path;
	enum topology_format format;
};

static bool read_file(json_t *json, struct topology_settings *settings, GError **error)
{
	static const struct json_field fields[] = {
		KIND_FIELD(struct file_object),
		{"path", FIELD_TEXT, offsetof(struct file_object, path), .required = true},
		{"format", FIELD_CHOICE, offsetof(struct file_object, format),
	         .choices = topology_format_names},
		{0},
	};
	struct file_object object = {.format = FORMAT_UNSTATED};

	if (!json_read_fields(json, TOPOLOGY_PATH, fields, &object, error))
		return false;
	settings->file = topology_file_load(object.path, object.format, error);
	if (!settings->file)
		g_prefix_error(error, TOPOLOGY_PATH ": ");
	return settings->file;
}

/* A testbed from a pipe has no folder, and its paths stay relative to the working directory. */
bool topology_anchor_path(json_t *testbed, const char *path, GError **error)
{
	json_t *topology = json_object_get(json_object_get(testbed, "fabric"), "topology");
	json_t *written = json_object_get(topology, "path");
	g_autofree char *folder = g_path_get_dirname(path);

	if (!json_is_string(written) || g_path_is_absolute(json_string_value(written)) ||
	    g_strv_contains((const char *const[]){".", "/dev", "/dev/fd", "/proc/self/fd", NULL},
	                    folder))
		return true;

	g_autofree char *joined = g_build_filename(folder, json_string_value(written), NULL);

	return json_string_set(written, joined) == 0 ||
	       input_error(error,
	                   TOPOLOGY_PATH ".path: the testbed's folder needs a name in UTF-8");
}

static const char *const kind_names[] = {
	[TOPOLOGY_SINGLE] = "single",
	[TOPOLOGY_LEAF_SPINE] = "leaf_spine",
	[TOPOLOGY_FAT_TREE] = "fat_tree",
	[TOPOLOGY_RAIL] = "rail",
	[TOPOLOGY_HYPERCUBE] = "hypercube",
	[TOPOLOGY_GRAPH] = "graph",
	[TOPOLOGY_FILE] = "file",
	[TOPOLOGY_CABLE] = "cable",
	NULL,
};

static bool (*const kind_readers[])(json_t *, struct topology_settings *, GError **) = {
	[TOPOLOGY_SINGLE] = read_kind_alone,   [TOPOLOGY_LEAF_SPINE] = read_leaf_spine,
	[TOPOLOGY_FAT_TREE] = read_fat_tree,   [TOPOLOGY_RAIL] = read_rail,
	[TOPOLOGY_HYPERCUBE] = read_hypercube, [TOPOLOGY_GRAPH] = read_graph,
	[TOPOLOGY_FILE] = read_file,           [TOPOLOGY_CABLE] = read_kind_alone,
};

bool topology_settings_read(json_t *json, struct topology_settings *settings, GError **error)
{
	json_t *kind = json_object_get(json, "kind");
	const char *name = kind ? json_string_value(kind) : kind_names[TOPOLOGY_SINGLE];

	*settings = (struct topology_settings){0};
	if (!name)
		return json_mismatch(kind, TOPOLOGY_PATH ".kind", "a string", error);
	if (!kind && json_object_size(json))
		return input_error(error, TOPOLOGY_PATH ": needs a kind");
	for (; kind_names[settings->kind]; settings->kind++)
		if (!strcmp(name, kind_names[settings->kind]))
			return kind_readers[settings->kind](json, settings, error);
	return json_unknown(TOPOLOGY_PATH ".kind", "value", name, kind_names, error);
}

void topology_settings_clear(struct topology_settings *settings)
{
	g_free((void *)settings->graph.switches);
	g_free(settings->graph.links);
	g_free(settings->graph.edge);
	topology_file_free(settings->file);
	g_clear_pointer(&settings->graph.attach, g_hash_table_destroy);
}
