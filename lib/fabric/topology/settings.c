/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/settings.h"

#include "fabric/topology/formats/load.h"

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

static const struct json_field kind_alone[] = {{KIND_KEY(struct kind_object)}, {0}};

static bool read_kind_alone(json_t *json, G_GNUC_UNUSED struct topology_settings *settings,
                            GError **error)
{
	struct kind_object object;

	return json_read_optional(json, TOPOLOGY_PATH, kind_alone, &object, error);
}

struct clos_object {
	const char *kind;
	struct clos_settings clos;
};

#define CLOS(member) offsetof(struct clos_object, clos.member)
#define CLOS_COUNT(member, least) FIELD_U32, CLOS(member), least, TOPOLOGY_MAX_SWITCHES

#define LINK_GBPS_KEY                                                           \
	"link_gbps", FIELD_REAL, CLOS(link_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS, \
		.automatic = FASTEST_TEST_PORT,                                 \
		.help = "Links between switches run at this speed."

#define OVERSUBSCRIPTION_KEY                                                                      \
	"oversubscription", FIELD_REAL, CLOS(oversubscription), 0.01, 1000,                       \
		.help = "This ratio sets the speed of the links, in place of `link_gbps`. It is " \
			"the test-port bandwidth of the fullest edge switch, divided by that "    \
			"switch's uplink bandwidth."

#define LINKS_PER_SPINE_KEY                                \
	"links_per_spine", CLOS_COUNT(links_per_spine, 1), \
		.initial = "1", .help = "This many links join each leaf to each spine."

static const struct json_field leaf_spine_keys[] = {
	{KIND_KEY(struct clos_object)},
	{"leaves", CLOS_COUNT(leaves, 1), .required = true,
         .help = "The fabric has this many leaves."},
	{"spines", CLOS_COUNT(spines, 1), .required = true,
         .help = "The fabric has this many spines."},
	{LINKS_PER_SPINE_KEY},
	{LINK_GBPS_KEY},
	{OVERSUBSCRIPTION_KEY},
	{0},
};

static const struct json_field rail_keys[] = {
	{KIND_KEY(struct clos_object)},
	{"rails", CLOS_COUNT(rails, 1), .initial = "8",
         .help = "Each server has this many test ports, one on each rail."},
	{"groups", CLOS_COUNT(groups, 1), .initial = "1",
         .help = "The servers are split among this many sets of leaves."},
	{"spines", CLOS_COUNT(spines, 0), .automatic = "enough spines for no oversubscription",
         .help = "This many spines join the leaves. With 0, no traffic can cross from one rail to "
                 "another."},
	{LINKS_PER_SPINE_KEY},
	{LINK_GBPS_KEY},
	{OVERSUBSCRIPTION_KEY},
	{0},
};

static const struct json_field fat_tree_keys[] = {
	{KIND_KEY(struct clos_object)},
	{"k", FIELD_U32, CLOS(k), 2, 64, .required = true,
         .help = "Each switch has this many ports, which must be an even number. The tree is full "
                 "with k^3 / 4 test ports, and more oversubscribe it."},
	{LINK_GBPS_KEY},
	{OVERSUBSCRIPTION_KEY},
	{"core_gbps", FIELD_REAL, CLOS(core_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS,
         .automatic = "the speed of the other links",
         .help = "The links between the aggregation and core switches run at this speed."},
	{0},
};

static bool read_clos(json_t *json, const struct json_field *fields, struct clos_settings *clos,
                      GError **error)
{
	struct clos_object object = {.clos.spines = NO_INDEX};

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
	return read_clos(json, leaf_spine_keys, &settings->clos, error);
}

static bool read_rail(json_t *json, struct topology_settings *settings, GError **error)
{
	return read_clos(json, rail_keys, &settings->clos, error);
}

static bool read_fat_tree(json_t *json, struct topology_settings *settings, GError **error)
{
	if (!read_clos(json, fat_tree_keys, &settings->clos, error))
		return false;
	if (settings->clos.k % 2)
		return input_error(error, TOPOLOGY_PATH ".k: must be even, not %u",
		                   settings->clos.k);
	return true;
}

struct hypercube_object {
	const char *kind;
	uint32_t dimensions;
	struct dimension_keys keys;
	json_t *link_gbps;
};

static const struct json_field hypercube_keys[] = {
	{KIND_KEY(struct hypercube_object)},
	{"dimensions", FIELD_U32, offsetof(struct hypercube_object, dimensions), 1, MAX_DIMENSIONS,
         .required = true,
         .help = "The hypercube has this many dimensions, and so 2^dimensions switches."},
	{LINKS_PER_DIMENSION_KEY(struct hypercube_object)},
	{PORT_DIMENSIONS_KEY(struct hypercube_object)},
	{DIMENSION_ORDER_KEY(struct hypercube_object)},
	{"link_gbps", FIELD_JSON, offsetof(struct hypercube_object, link_gbps),
         .automatic = FASTEST_TEST_PORT,
         .takes = "a number from " G_STRINGIFY(MIN_LINK_GBPS) " to " G_STRINGIFY(
		 MAX_LINK_GBPS) ", or a list with one such number for each dimension",
         .help = "Links between switches run at this speed."},
	{0},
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
	struct hypercube_object object = {0};

	if (!json_read_fields(json, TOPOLOGY_PATH, hypercube_keys, &object, error) ||
	    !dimension_map_read(&settings->dimensions, object.dimensions, &object.keys, error))
		return false;
	for (unsigned i = 0; i < object.dimensions; i++)
		if (!read_speed(&object, i, &settings->dimension_gbps[i], error))
			return false;
	return true;
}

static bool read_graph(json_t *json, struct topology_settings *settings, GError **error)
{
	return topology_check_size((double)json_array_size(json_object_get(json, "switches")),
	                           (double)json_array_size(json_object_get(json, "links")),
	                           error) &&
	       graph_settings_read(json, &settings->graph, &settings->dimensions, error);
}

struct file_object {
	const char *kind, *path;
	enum topology_format format;
};

static const struct json_field file_keys[] = {
	{KIND_KEY(struct file_object)},
	{"path", FIELD_TEXT, offsetof(struct file_object, path), .required = true,
         .help = "rocemu reads the topology from this file. A relative path starts from the "
                 "testbed's folder, or from the working directory if `--set` or `--vary` gives "
                 "it."},
	{"format", FIELD_CHOICE, offsetof(struct file_object, format),
         .choices = topology_format_names,
         .automatic = "the format that the file's name and first line suggest",
         .help = "The file has the format of this tool."},
	{0},
};

static bool read_file(json_t *json, struct topology_settings *settings, GError **error)
{
	struct file_object object = {.format = FORMAT_UNSTATED};

	if (!json_read_fields(json, TOPOLOGY_PATH, file_keys, &object, error))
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

const struct json_field topology_kinds[] = {
	[TOPOLOGY_SINGLE] = {"single", .members = kind_alone,
                             .help = "All test ports join one switch, named `switch`."},
	[TOPOLOGY_LEAF_SPINE] =
		{"leaf_spine", .members = leaf_spine_keys,
                 .help = "Test ports fill the leaves evenly, and each leaf is cabled to every "
                         "spine. The switches are named `leaf0` and `spine0` onwards."},
	[TOPOLOGY_FAT_TREE] = {"fat_tree", .members = fat_tree_keys,
                               .help = "Three tiers of switches form a fat tree. They are named "
                                       "`edge0`, `agg0` and `core0` onwards."},
	[TOPOLOGY_RAIL] = {"rail", .members = rail_keys,
                           .help = "A server is several consecutive test ports, and each of them "
                                   "goes to the leaf of its own rail."},
	[TOPOLOGY_HYPERCUBE] =
		{"hypercube", .members = hypercube_keys,
                 .help = "The switches form a hypercube, and are named `s0` onwards."},
	[TOPOLOGY_GRAPH] = {"graph", .members = graph_keys,
                            .help = "The testbed lists the switches and the links between them."},
	[TOPOLOGY_FILE] = {"file", .members = file_keys,
                           .help = "A topology file of HPCC, SimAI, htsim or InfraGraph gives the "
                                   "switches and links."},
	[TOPOLOGY_CABLE] = {"cable", .members = kind_alone,
                            .help = "There is no switch: the config's first port is cabled to its "
                                    "second, the third to the fourth, and so on. `fabric` may then "
                                    "hold only `topology`, `link_delay_ns` and `faults`."},
	{0},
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
	const char *name = kind ? json_string_value(kind) : topology_kinds[TOPOLOGY_SINGLE].key;
	const char *known[G_N_ELEMENTS(topology_kinds)] = {NULL};

	*settings = (struct topology_settings){0};
	if (!name)
		return json_mismatch(kind, TOPOLOGY_PATH ".kind", "a string", error);
	if (!kind && json_object_size(json))
		return input_error(error, TOPOLOGY_PATH
		                   ": needs a kind, such as \"kind\": \"leaf_spine\"");
	for (; topology_kinds[settings->kind].key; settings->kind++) {
		known[settings->kind] = topology_kinds[settings->kind].key;
		if (!strcmp(name, known[settings->kind]))
			return kind_readers[settings->kind](json, settings, error);
	}
	return json_unknown(TOPOLOGY_PATH ".kind", "value", name, known, error);
}

void topology_settings_clear(struct topology_settings *settings)
{
	graph_settings_clear(&settings->graph);
	topology_file_free(settings->file);
}
