/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/kinds.h"

bool build_hypercube(struct builder *builder, GError **error)
{
	const struct dimension_map *map = &builder->settings->dimensions;
	uint32_t first = builder->topology->host_count, count = 1U << map->count;

	if (!topology_check_size(count, 0.5 * count * map->port_count, error))
		return false;
	for (uint32_t i = 0; i < count; i++)
		builder_add_switch(builder, 1, g_strdup_printf("s%u", i), NULL);
	builder_set_coordinates(builder);
	builder_fill_edges(builder, count);
	for (uint32_t port = 0; port < map->port_count; port++) {
		unsigned dimension = map->of_port[port];
		double speed = builder_speed(builder, builder->settings->dimension_gbps[dimension]);
		uint32_t bit = 1U << dimension;

		for (uint32_t i = 0; i < count; i++)
			if (!(i & bit))
				builder_connect(builder, first + i, first + (i | bit), 1, speed);
	}
	return true;
}
