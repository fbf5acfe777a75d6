/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/formats/infragraph_model.h"

/* The keys of all the schema's objects. Each kind of object has a table of its own few. */
struct object {
	const char *name, *device, *choice;
	uint32_t count;
	enum component_kind kind;
	json_t *devices, *instances, *links, *edges, *components;
	json_t *physical, *bandwidth, *latency, *unused;
	double gigabits, gigabytes, gigatransfers, ms, us, ns;
};

#define AT(member) .offset = offsetof(struct object, member)
#define NAME_FIELD "name", FIELD_TEXT, AT(name), .required = true
#define COUNT_FIELD "count", FIELD_U32, AT(count), 0, INT32_MAX, .required = true
#define UNUSED(key) key, FIELD_JSON, AT(unused)

struct reader {
	struct infra_model *model;
	struct topology_file *file;
	struct infra_device *device; /* whose parts are being read */
	uint64_t ports;              /* of that device, so far */
};

typedef bool item_fn(struct reader *reader, json_t *item, const char *path, GError **error);

static bool read_list(struct reader *reader, json_t *list, const char *owner, const char *key,
                      item_fn *read_item, GError **error)
{
	g_autofree char *path = g_strconcat(owner, *owner ? "." : "", key, NULL);

	if (list && !json_is_array(list))
		return json_mismatch(list, path, "a list", error);
	for (size_t i = 0; i < json_array_size(list); i++) {
		g_autofree char *item_path = g_strdup_printf("%s[%zu]", path, i);

		if (!read_item(reader, json_array_get(list, i), item_path, error))
			return false;
	}
	return true;
}

/* Returns the new item, all zeros, which the table owns. */
static void *declare(GHashTable *items, json_t *object, size_t size, const char *path,
                     GError **error)
{
	json_t *name = json_object_get(object, "name");

	if (!g_hash_table_contains(items, json_string_value(name))) {
		void *item = g_malloc0(size);

		g_hash_table_insert(items, (char *)json_string_value(name), item);
		return item;
	}

	g_autofree char *name_path = g_strconcat(path, ".name", NULL);

	json_mismatch(name, name_path, "a name that is not taken", error);
	return NULL;
}

void *infra_find(GHashTable *items, const char *name, const char *kind, const char *path,
                 GError **error)
{
	void *item = g_hash_table_lookup(items, name);

	if (!item) {
		g_autofree char *shown = excerpt(name, MAX_WORD_CHARS);

		input_error(error, "%s: there is no %s named \"%s\"", path, kind, shown);
	}
	return item;
}

static GHashTable *new_table(GDestroyNotify free_item)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_item);
}

static bool read_part(json_t *part, const char *owner, const char *key,
                      const struct json_field *fields, struct object *object, GError **error)
{
	g_autofree char *path = g_strconcat(owner, key, NULL);

	return !part || json_read_fields(part, path, fields, object, error);
}

static bool read_link(struct reader *reader, json_t *item, const char *path, GError **error)
{
	static const struct json_field fields[] = {
		{NAME_FIELD}, {UNUSED("description")}, {"physical", FIELD_JSON, AT(physical)}, {0}};
	static const struct json_field physical[] = {{"bandwidth", FIELD_JSON, AT(bandwidth)},
	                                             {"latency", FIELD_JSON, AT(latency)},
	                                             {0}};
	static const struct json_field bandwidth[] = {
		{UNUSED("choice")},
		{"gigabits_per_second", FIELD_REAL, AT(gigabits), MIN_LINK_GBPS, MAX_LINK_GBPS},
		{"gigabytes_per_second", FIELD_REAL, AT(gigabytes), MIN_LINK_GBPS,
	         MAX_LINK_GBPS / 8},
		{"gigatransfers_per_second", FIELD_REAL, AT(gigatransfers), 1e-9, 1e9},
		{0},
	};
	static const struct json_field latency[] = {
		{UNUSED("choice")},
		{"ms", FIELD_REAL, AT(ms), 1e-6, MAX_LINK_DELAY_NS / 1e6},
		{"us", FIELD_REAL, AT(us), 1e-3, MAX_LINK_DELAY_NS / 1e3},
		{"ns", FIELD_REAL, AT(ns), 1, MAX_LINK_DELAY_NS},
		{0},
	};
	struct object object = {0};

	if (!json_read_fields(item, path, fields, &object, error) ||
	    !read_part(object.physical, path, ".physical", physical, &object, error) ||
	    !read_part(object.bandwidth, path, ".physical.bandwidth", bandwidth, &object, error) ||
	    !read_part(object.latency, path, ".physical.latency", latency, &object, error))
		return false;
	if ((object.gigabits > 0) + (object.gigabytes > 0) + (object.gigatransfers > 0) > 1 ||
	    (object.ms > 0) + (object.us > 0) + (object.ns > 0) > 1)
		return input_error(
			error,
			"%s.physical: the bandwidth or the latency is given in two units; keep one",
			path);

	struct infra_link *link = declare(reader->model->links, item, sizeof(*link), path, error);

	if (link)
		*link = (struct infra_link){
			object.gigabits + 8 * object.gigabytes,
			time_from_ns(object.ms * 1e6 + object.us * 1e3 + object.ns),
			object.gigatransfers > 0,
		};
	return link;
}

static bool read_component(struct reader *reader, json_t *item, const char *path, GError **error)
{
	static const char *const kinds[] = {"custom", "device", "cpu",    "xpu", "nic",
	                                    "memory", "port",   "switch", NULL};
	static const struct json_field fields[] = {
		{NAME_FIELD},
		{COUNT_FIELD},
		{"choice", FIELD_CHOICE, AT(kind), .required = true, .choices = kinds},
		{UNUSED("description")},
		{UNUSED("custom")},
		{UNUSED("device")},
		{UNUSED("cpu")},
		{UNUSED("xpu")},
		{UNUSED("nic")},
		{UNUSED("memory")},
		{UNUSED("port")},
		{UNUSED("switch")},
		{0},
	};
	GHashTable *components = reader->device->components;
	uint32_t place = g_hash_table_size(components);
	struct object object = {0};
	struct infra_component *component =
		json_read_fields(item, path, fields, &object, error)
			? declare(components, item, sizeof(*component), path, error)
			: NULL;

	if (!component)
		return false;
	*component = (struct infra_component){object.name, place, object.count, object.kind,
	                                      .ports_before = reader->ports};
	reader->ports += object.kind == COMPONENT_PORT ? object.count : 0;
	return true;
}

static bool note_inner_link(struct reader *reader, json_t *item, G_GNUC_UNUSED const char *path,
                            G_GNUC_UNUSED GError **error)
{
	if (!reader->device->rated_link && json_object_size(json_object_get(item, "physical")))
		reader->device->rated_link = json_string_value(json_object_get(item, "name"));
	return true;
}

static bool read_device(struct reader *reader, json_t *item, const char *path, GError **error)
{
	static const struct json_field fields[] = {
		{NAME_FIELD},
		{UNUSED("description")},
		{"components", FIELD_JSON, AT(components), .required = true},
		{"links", FIELD_JSON, AT(links)},
		{UNUSED("edges")},
		{0},
	};
	struct object object = {0};

	if (!json_read_fields(item, path, fields, &object, error))
		return false;
	reader->device =
		declare(reader->model->devices, item, sizeof(*reader->device), path, error);
	if (!reader->device)
		return false;
	reader->device->name = object.name;
	reader->device->components = new_table(g_free);
	reader->ports = 0;
	return read_list(reader, object.components, path, "components", read_component, error) &&
	       read_list(reader, object.links, path, "links", note_inner_link, error);
}

/* Finds the devices within a device, and so what it is. `level` counts those around it. */
static bool resolve_device(const struct infra_model *model, struct infra_device *device,
                           unsigned level, const char *path, GError **error)
{
	GHashTableIter components;
	struct infra_component *component;
	uint32_t inner_depth = 0;

	if (level + MAX(device->depth, 1) > MAX_NESTING)
		return input_error(
			error,
			"%s: the instance's devices contain themselves, or nest more than %d deep",
			path, MAX_NESTING);
	if (device->depth)
		return true;
	g_hash_table_iter_init(&components, device->components);
	while (g_hash_table_iter_next(&components, NULL, (void **)&component)) {
		device->has_xpu |= component->kind == COMPONENT_XPU;
		device->has_nic |= component->kind == COMPONENT_NIC;
		if (component->kind != COMPONENT_DEVICE)
			continue;

		struct infra_device *inner = component->device =
			infra_find(model->devices, component->name, "device", path, error);

		if (!inner || !resolve_device(model, inner, level + 1, path, error))
			return false;
		device->has_xpu |= inner->has_xpu;
		device->has_nic |= inner->has_nic;
		device->holds_servers |= inner->holds_servers || (inner->has_xpu && inner->has_nic);
		device->rated_link = device->rated_link ?: inner->rated_link;
		inner_depth = MAX(inner_depth, inner->depth);
	}
	device->depth = inner_depth + 1;
	return true;
}

static void warn_of_inner_links(struct topology_file *file, const struct infra_device *device,
                                const char *path)
{
	g_autofree char *link = excerpt(device->rated_link, MAX_WORD_CHARS);

	if (device->rated_link)
		file_warn(file,
		          "%s: the bandwidths and latencies inside the instance's device, such as "
		          "those of "
		          "\"%s\", are left out",
		          path, link);
}

static bool read_instance(struct reader *reader, json_t *item, const char *path, GError **error)
{
	static const struct json_field fields[] = {
		{NAME_FIELD},
		{COUNT_FIELD},
		{"device", FIELD_TEXT, AT(device), .required = true},
		{UNUSED("description")},
		{0},
	};
	struct infra_model *model = reader->model;
	uint32_t place = g_hash_table_size(model->instances);
	struct object object = {0};

	if (!json_read_fields(item, path, fields, &object, error))
		return false;

	struct infra_device *device =
		infra_find(model->devices, object.device, "device", path, error);
	struct infra_instance *instance =
		device && resolve_device(model, device, 0, path, error)
			? declare(model->instances, item, sizeof(*instance), path, error)
			: NULL;

	if (!instance)
		return false;
	*instance = (struct infra_instance){object.name, place, object.count, device, NO_INDEX};
	warn_of_inner_links(reader->file, device, path);
	if (device->has_xpu || device->has_nic)
		return true;
	instance->first_switch = reader->file->switches->len;
	for (uint32_t i = 0; i < object.count; i++)
		if (!file_add_switch(reader->file, g_strdup_printf("%s.%u", object.name, i), error))
			return false;
	return true;
}

static void free_device(void *device)
{
	g_hash_table_unref(((struct infra_device *)device)->components);
	g_free(device);
}

bool infra_model_read(json_t *document, struct infra_model *model, struct topology_file *file,
                      GError **error)
{
	static const struct json_field fields[] = {
		{UNUSED("name")},
		{UNUSED("description")},
		{"devices", FIELD_JSON, AT(devices), .required = true},
		{"instances", FIELD_JSON, AT(instances), .required = true},
		{"links", FIELD_JSON, AT(links), .required = true},
		{"edges", FIELD_JSON, AT(edges), .required = true},
		{0},
	};
	struct reader reader = {model, .file = file};
	struct object object = {0};

	*model = (struct infra_model){new_table(free_device), new_table(g_free), new_table(g_free),
	                              json_object_get(document, "edges")};
	return json_read_fields(document, "", fields, &object, error) &&
	       read_list(&reader, object.devices, "", "devices", read_device, error) &&
	       read_list(&reader, object.instances, "", "instances", read_instance, error) &&
	       read_list(&reader, object.links, "", "links", read_link, error) &&
	       (json_is_array(object.edges) ||
	        json_mismatch(object.edges, "edges", "a list", error));
}

void infra_model_clear(struct infra_model *model)
{
	g_hash_table_unref(model->devices);
	g_hash_table_unref(model->instances);
	g_hash_table_unref(model->links);
}
