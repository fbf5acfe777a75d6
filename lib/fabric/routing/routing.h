/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A routing algorithm chooses among the ports that lie on shortest paths. */

#include "fabric/topology.h"

struct routing_algorithm {
	/* Refuse cabling that the algorithm cannot use. May be NULL. */
	bool (*check)(const struct topology *topology, GError **error);
	/* Move the ports to be used to the front, and return how many they are: at least one. */
	unsigned (*choose)(const struct topology *topology, uint32_t node, uint16_t *ports,
	                   unsigned count);
};

extern const struct routing_algorithm shortest_routing, hypercube_routing;

#define MAX_DIMENSIONS 12
#define MAX_LINKS_PER_DIMENSION 32
#define MAX_DIMENSION_PORTS 384 /* the product of those two */

/* A switch's coordinates are the bits of its index, dimension 0 being the lowest. */
struct dimension_map {
	uint32_t count, port_count;
	uint8_t of_port[MAX_DIMENSION_PORTS]; /* by port number, less one */
	uint8_t rank[MAX_DIMENSIONS];         /* the lowest is crossed first */
};
