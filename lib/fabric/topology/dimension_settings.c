/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/dimension_settings.h"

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

bool dimension_map_read(struct dimension_map *map, uint32_t count,
                        const struct dimension_keys *keys, GError **error)
{
	map->count = count;
	return read_ports(map, keys, error) && read_order(map, keys->dimension_order, error);
}
