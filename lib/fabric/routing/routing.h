/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A routing algorithm chooses among the ports that lie on shortest paths. */

#include "fabric/topology/cabling.h"

struct routing_algorithm {
	/* Refuse cabling that the algorithm cannot use. May be NULL. */
	bool (*check)(const struct topology *topology, GError **error);
	/* Move the ports to be used to the front, and return how many they are: at least one. */
	unsigned (*choose)(const struct topology *topology, uint32_t node, uint16_t *ports,
	                   unsigned count);
};

extern const struct routing_algorithm shortest_routing, hypercube_routing;
