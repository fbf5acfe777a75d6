/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/builder.h"

/* A list of at most `most` dimensions that names every one. Returns its length, or 0. */
static size_t read_dimensions(json_t *list, uint32_t dimensions, size_t most, uint8_t *out)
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
	map->port_count = (uint32_t)read_dimensions(keys->port_dimensions, map->count,
	                                            MAX_DIMENSION_PORTS, map->of_port);
	return map->port_count ||
	       input_error(error,
	                   TOPOLOGY_PATH ".port_dimensions: must list the dimension of each of "
	                                 "at most %d ports, and use every one from 0 to %u",
	                   MAX_DIMENSION_PORTS, map->count - 1);
}

static bool read_order(struct dimension_map *map, json_t *list, GError **error)
{
	uint8_t order[MAX_DIMENSIONS] = {0};

	if (list && !read_dimensions(list, map->count, map->count, order))
		return input_error(error,
		                   TOPOLOGY_PATH
		                   ".dimension_order: must list each dimension from 0 to %u once",
		                   map->count - 1);
	for (uint32_t i = 0; i < map->count; i++)
		map->rank[list ? order[i] : i] = (uint8_t)i;
	return true;
}

static char *coordinates_text(uint32_t index, uint32_t dimensions)
{
	GString *text = g_string_new(NULL);

	for (uint32_t i = 0; i < dimensions; i++)
		g_string_append_printf(text, "%s%u", i ? ", " : "", index >> i & 1);
	return g_string_free(text, false);
}

bool builder_route_as_hypercube(struct builder *builder, uint32_t dimensions,
                                const struct dimension_keys *keys, GError **error)
{
	struct topology *topology = builder->topology;
	struct topology_node *switches =
		&g_array_index(builder->nodes, struct topology_node, topology->host_count);

	for (uint32_t i = 0; i < 1U << dimensions; i++)
		switches[i].coordinates = coordinates_text(i, dimensions);
	topology->routing = &hypercube_routing;
	topology->dimensions = g_new0(struct dimension_map, 1);
	topology->dimensions->count = dimensions;
	return read_ports(topology->dimensions, keys, error) &&
	       read_order(topology->dimensions, keys->dimension_order, error);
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

bool build_hypercube(struct builder *builder, json_t *json, GError **error)
{
	static const struct json_field fields[] = {
		KIND_FIELD(struct hypercube_object),
		COUNT_FIELD(struct hypercube_object, dimensions, 1, MAX_DIMENSIONS, true),
		DIMENSION_FIELDS(struct hypercube_object),
		{"link_gbps", FIELD_JSON, .offset = offsetof(struct hypercube_object, link_gbps)},
		{0},
	};
	struct hypercube_object object = {0};

	if (!json_read_fields(json, TOPOLOGY_PATH, fields, &object, error))
		return false;

	uint32_t first = builder->topology->host_count, count = 1U << object.dimensions;

	for (uint32_t i = 0; i < count; i++)
		builder_add_switch(builder, 1, g_strdup_printf("s%u", i), NULL);
	builder_fill_edges(builder, count);
	if (!builder_route_as_hypercube(builder, object.dimensions, &object.keys, error))
		return false;

	const struct dimension_map *map = builder->topology->dimensions;

	if (!builder_expect(count, 0.5 * count * map->port_count, error))
		return false;
	for (uint32_t port = 0; port < map->port_count; port++) {
		uint32_t bit = 1U << map->of_port[port];
		double gbps;

		if (!read_speed(&object, map->of_port[port], &gbps, error))
			return false;
		for (uint32_t i = 0; i < count; i++)
			if (!(i & bit))
				builder_connect(builder, first + i, first + (i | bit), 1,
				                builder_speed(builder, gbps));
	}
	return true;
}
