/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The keys that set up hypercube routing, for generated and spelled-out cabling alike. */

#include "fabric/topology/keys.h"

#define MAX_DIMENSIONS 12
#define MAX_LINKS_PER_DIMENSION 32
#define MAX_DIMENSION_PORTS 384 /* the product of those two */

/* For hypercube routing. A switch's coordinates are the bits of its index, from dimension 0 up. */
struct dimension_map {
	uint32_t count, port_count;
	uint8_t of_port[MAX_DIMENSION_PORTS]; /* by port number, less one */
	uint8_t rank[MAX_DIMENSIONS];         /* the lowest is crossed first */
};

struct dimension_keys {
	uint32_t links_per_dimension;
	json_t *port_dimensions, *dimension_order;
};

/* Each is a row of a table, for a `type` whose member `keys` is a struct dimension_keys. */
#define LINKS_PER_DIMENSION_KEY(type)                                                              \
	"links_per_dimension", FIELD_U32, offsetof(type, keys.links_per_dimension), 1,             \
		MAX_LINKS_PER_DIMENSION,                                                           \
		.automatic = "1",                                                                  \
		.help = "With hypercube routing, this many links join each pair of neighbours. A " \
			"switch's first ports belong to dimension 0."

#define PORT_DIMENSIONS_KEY(type)                                                                  \
	"port_dimensions", FIELD_JSON, offsetof(type, keys.port_dimensions),                       \
		.takes = "a list of at most " G_STRINGIFY(                                         \
			MAX_DIMENSION_PORTS) " dimensions that names every dimension, such as "    \
					     "`[1, 1, 0, 0]`",                                     \
		.help = "With hypercube routing, this gives the dimension of each switch's ports " \
			"1, 2 and so on. It replaces `links_per_dimension`."

#define DIMENSION_ORDER_KEY(type)                                                      \
	"dimension_order", FIELD_JSON, offsetof(type, keys.dimension_order),           \
		.takes = "a list that names each dimension once, such as `[2, 0, 1]`", \
		.automatic = "from 0 upwards",                                         \
		.help = "With hypercube routing, frames cross the dimensions in this order."

bool dimension_map_read(struct dimension_map *map, uint32_t count,
                        const struct dimension_keys *keys, GError **error);
