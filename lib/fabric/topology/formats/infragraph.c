/* SPDX-License-Identifier: BSD-3-Clause */
/* InfraGraph's edges between instances, which are the cables. What is inside a device is not. */

#include "fabric/topology/formats/infragraph_model.h"
#include "fabric/topology/formats/slice.h"

#define MAX_LEVELS (1 + MAX_NESTING)
#define MAX_CHOSEN INT32_MAX

/* What one end of an edge chooses: some instances, and in each the same components. */
struct endpoint {
	const struct infra_instance *instance;
	const struct infra_component *components[MAX_LEVELS]; /* from level 1 */
	struct slice slices[MAX_LEVELS];
	unsigned levels;
	uint64_t count;
};

/* One of those, as in host.0.nic.1. */
struct terminal {
	const struct endpoint *endpoint;
	uint32_t index[MAX_LEVELS];
};

/* Hosts are sorted by the place of each part of their names in the document, and then its index. */
struct host_order {
	uint32_t keys[2 * MAX_LEVELS];
};

struct reader {
	struct infra_model model;
	struct topology_file *file;
	GHashTable *cabled; /* the terminals' names */
	GArray *orders;     /* of struct host_order, by the hosts' ids until they are sorted */
	const char *path;   /* of the present edge */
};

static bool is_host(const struct endpoint *endpoint)
{
	return endpoint->instance->first_switch == NO_INDEX;
}

static const struct infra_component *innermost(const struct endpoint *endpoint)
{
	return endpoint->components[endpoint->levels - 1];
}

/* `step` is a name, and perhaps a slice. */
static void *find_named(GHashTable *items, const char *step, const char *kind, const char *path,
                        GError **error)
{
	g_autofree char *name = g_strndup(step, strcspn(step, "["));

	return infra_find(items, name, kind, path, error);
}

static bool add_level(struct endpoint *endpoint, const char *step, uint32_t count, const char *path,
                      GError **error)
{
	struct slice *slice = &endpoint->slices[endpoint->levels++];

	if (!slice_parse(step + strcspn(step, "["), count, slice) || !slice->length) {
		g_autofree char *shown = excerpt(step, MAX_WORD_CHARS);

		return input_error(error,
		                   "%s: \"%s\" must choose among %u items, by an index or a slice",
		                   path, shown, count);
	}
	endpoint->count *= slice->length;
	return endpoint->count <= MAX_CHOSEN ||
	       input_error(error, "%s: the endpoint chooses more than %d components", path,
	                   MAX_CHOSEN);
}

/* A rack's own switch would pass for a NIC's port. */
static bool check_host_end(const struct endpoint *endpoint, const char *path, GError **error)
{
	enum component_kind kind = innermost(endpoint)->kind;
	g_autofree char *name = excerpt(innermost(endpoint)->name, MAX_WORD_CHARS);

	if (!is_host(endpoint) || kind == COMPONENT_NIC)
		return true;
	if (kind != COMPONENT_PORT && kind != COMPONENT_CUSTOM)
		return input_error(error,
		                   "%s: \"%s\" is not a NIC or a port, so it cannot be a test port",
		                   path, name);
	return !endpoint->instance->device->holds_servers ||
	       input_error(error,
	                   "%s: \"%s\" is in a device that holds servers, whose own cabling cannot "
	                   "be modelled; make instances of its servers and switches",
	                   path, name);
}

struct endpoint_object {
	const char *instance, *component;
};

static bool read_components(struct endpoint *endpoint, const char *text, const char *path,
                            GError **error)
{
	const struct infra_device *device = endpoint->instance->device;
	g_auto(GStrv) steps = g_strsplit(text, ".", MAX_LEVELS);

	if (!*steps)
		return input_error(error, "%s: the endpoint names no component", path);
	for (char **step = steps; *step; step++) {
		if (!device)
			return input_error(error, "%s: only a device has components within it",
			                   path);

		const struct infra_component *component =
			find_named(device->components, *step, "component", path, error);

		endpoint->components[endpoint->levels] = component;
		if (!component || !add_level(endpoint, *step, component->count, path, error))
			return false;
		device = component->device;
	}
	return check_host_end(endpoint, path, error);
}

static bool read_endpoint(const struct reader *reader, json_t *json, unsigned end,
                          struct endpoint *endpoint, GError **error)
{
	static const struct json_field fields[] = {
		{"instance", FIELD_TEXT, offsetof(struct endpoint_object, instance),
	         .required = true},
		{"component", FIELD_TEXT, offsetof(struct endpoint_object, component),
	         .required = true},
		{0},
	};
	g_autofree char *path = g_strdup_printf("%s.ep%u", reader->path, end + 1);
	struct endpoint_object object = {0};

	if (!json_read_fields(json, path, fields, &object, error))
		return false;
	*endpoint = (struct endpoint){
		find_named(reader->model.instances, object.instance, "instance", path, error),
		.count = 1,
	};
	return endpoint->instance &&
	       add_level(endpoint, object.instance, endpoint->instance->count, path, error) &&
	       read_components(endpoint, object.component, path, error);
}

static struct terminal terminal_at(const struct endpoint *endpoint, uint64_t place)
{
	struct terminal terminal = {.endpoint = endpoint};

	for (unsigned level = endpoint->levels; level--;) {
		const struct slice *slice = &endpoint->slices[level];

		terminal.index[level] = slice_item(slice, (uint32_t)(place % slice->length));
		place /= slice->length;
	}
	return terminal;
}

static char *terminal_name(const struct terminal *terminal)
{
	const struct endpoint *endpoint = terminal->endpoint;
	GString *name = g_string_new(NULL);

	g_string_printf(name, "%s.%u", endpoint->instance->name, terminal->index[0]);
	for (unsigned level = 1; level < endpoint->levels; level++)
		g_string_append_printf(name, ".%s.%u", endpoint->components[level]->name,
		                       terminal->index[level]);
	return g_string_free(name, false);
}

static bool refuse_terminal(const struct reader *reader, const struct terminal *terminal,
                            const char *flaw, GError **error)
{
	g_autofree char *name = terminal_name(terminal);
	g_autofree char *shown = excerpt(name, QUOTED_CHARS);

	return input_error(error, "%s: %s %s", reader->path, shown, flaw);
}

/*
 * InfraGraph counts a switch's ports from 0, and rocemu from 1. A component that is not a port,
 * such as the ASIC, takes any number of cables.
 */
static bool plug(const struct reader *reader, const struct terminal *terminal,
                 struct graph_link *link, unsigned end, GError **error)
{
	const struct endpoint *endpoint = terminal->endpoint;
	bool is_port = innermost(endpoint)->kind == COMPONENT_PORT;

	if ((is_port || is_host(endpoint)) &&
	    !g_hash_table_add(reader->cabled, terminal_name(terminal)))
		return refuse_terminal(reader, terminal, "already has a cable", error);
	if (is_host(endpoint))
		return true;
	link->end[end] = endpoint->instance->first_switch + terminal->index[0];
	if (!is_port || endpoint->levels > 2)
		return true;

	uint64_t number = innermost(endpoint)->ports_before + terminal->index[1] + 1;

	link->number[end] = (uint32_t)number;
	return number <= TOPOLOGY_MAX_PORTS ||
	       refuse_terminal(reader, terminal, "is beyond the 65535 ports of a switch", error);
}

static bool add_host(const struct reader *reader, const struct terminal *terminal,
                     const struct graph_link *link, GError **error)
{
	const struct endpoint *endpoint = terminal->endpoint;
	struct file_host host = {reader->orders->len, terminal_name(terminal), *link};
	struct host_order order = {0};

	for (size_t level = 0; level < endpoint->levels; level++) {
		order.keys[2 * level] =
			level ? endpoint->components[level]->place : endpoint->instance->place;
		order.keys[2 * level + 1] = terminal->index[level];
	}
	g_array_append_val(reader->orders, order);
	return file_add_host(reader->file, host, error);
}

/* Only `a` may be a host's. */
static bool add_cable(const struct reader *reader, struct terminal a, struct terminal b,
                      const struct infra_link *kind, GError **error)
{
	struct graph_link link = {.speed_gbps = kind->speed_gbps, .delay = kind->delay};

	if (is_host(b.endpoint))
		return refuse_terminal(reader, &a, "is cabled to a host, and not to a switch",
		                       error);
	if (a.endpoint->instance == b.endpoint->instance && a.index[0] == b.index[0])
		return refuse_terminal(reader, &a, "is cabled to its own switch", error);
	if (!plug(reader, &a, &link, 0, error) || !plug(reader, &b, &link, 1, error))
		return false;
	return is_host(a.endpoint) ? add_host(reader, &a, &link, error)
	                           : file_add_link(reader->file, &link, error);
}

struct edge_object {
	json_t *ends[2];
	enum {
		ONE_TO_ONE,
		MANY_TO_MANY
	} scheme;
	const char *link;
};

#define EDGE(member) .offset = offsetof(struct edge_object, member), .required = true

static bool read_edge(const struct reader *reader, json_t *json, GError **error)
{
	static const char *const schemes[] = {"one2one", "many2many", NULL};
	static const struct json_field fields[] = {
		{"ep1", FIELD_JSON, EDGE(ends[0])},
		{"ep2", FIELD_JSON, EDGE(ends[1])},
		{"scheme", FIELD_CHOICE, EDGE(scheme), .choices = schemes},
		{"link", FIELD_TEXT, EDGE(link)},
		{0},
	};
	struct edge_object edge = {0};
	struct endpoint ends[2];

	if (!json_read_fields(json, reader->path, fields, &edge, error) ||
	    !read_endpoint(reader, edge.ends[0], 0, &ends[0], error) ||
	    !read_endpoint(reader, edge.ends[1], 1, &ends[1], error))
		return false;

	const struct infra_link *kind =
		infra_find(reader->model.links, edge.link, "link", reader->path, error);

	if (!kind)
		return false;
	if (kind->in_transfers)
		return input_error(
			error,
			"%s: the edge's link needs a bandwidth in gigabits or gigabytes, "
			"not gigatransfers_per_second",
			reader->path);

	bool all_pairs = edge.scheme == MANY_TO_MANY, swapped = is_host(&ends[1]);
	const struct endpoint *a = &ends[swapped], *b = &ends[!swapped];
	uint64_t count = all_pairs ? a->count * b->count : MIN(a->count, b->count);

	for (uint64_t i = 0; i < count; i++)
		if (!add_cable(reader, terminal_at(a, all_pairs ? i / b->count : i),
		               terminal_at(b, i % b->count), kind, error))
			return false;
	return true;
}

static int compare_hosts(const void *a, const void *b, void *orders)
{
	const struct file_host *first = a, *second = b;
	const uint32_t *x = ((struct host_order *)orders)[first->id].keys;
	const uint32_t *y = ((struct host_order *)orders)[second->id].keys;

	for (unsigned i = 0; i < 2 * MAX_LEVELS; i++)
		if (x[i] != y[i])
			return x[i] < y[i] ? -1 : 1;
	return 0;
}

bool read_infragraph_topology(json_t *document, struct topology_file *file, GError **error)
{
	g_autoptr(GHashTable) cabled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) orders = g_array_new(false, false, sizeof(struct host_order));
	struct reader reader = {.file = file, .cabled = cabled, .orders = orders};
	bool sound = infra_model_read(document, &reader.model, file, error);

	for (size_t i = 0; sound && i < json_array_size(reader.model.edges); i++) {
		g_autofree char *path = g_strdup_printf("edges[%zu]", i);

		reader.path = path;
		sound = read_edge(&reader, json_array_get(reader.model.edges, i), error);
	}
	infra_model_clear(&reader.model);
	g_array_sort_with_data(file->hosts, compare_hosts, orders->data);
	for (uint32_t i = 0; i < file->hosts->len; i++)
		g_array_index(file->hosts, struct file_host, i).id = i;
	return sound;
}
