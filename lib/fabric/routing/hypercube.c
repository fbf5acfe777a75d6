/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Enhanced hypercube routing. Each dimension is a group of parallel links. Traffic takes the first
 * dimension that is on a shortest path, and is spread over that group only. No path returns to an
 * earlier dimension, so no cycle of links can wait on itself.
 */

#include "fabric/routing/routing.h"

#define FLAWS_LISTED 16

static unsigned rank_of(const struct topology *topology, uint32_t node, uint32_t port)
{
	const struct dimension_map *map = &topology->dimensions;

	return map->rank[map->of_port[topology->nodes[node].ports[port].number - 1]];
}

static unsigned choose_first_dimension(const struct topology *topology, uint32_t node,
                                       uint16_t *ports, unsigned count)
{
	unsigned first = MAX_DIMENSIONS, kept = 0;

	for (unsigned i = 0; i < count; i++)
		first = MIN(first, rank_of(topology, node, ports[i]));
	for (unsigned i = 0; i < count; i++)
		if (rank_of(topology, node, ports[i]) == first)
			ports[kept++] = ports[i];
	return kept;
}

static uint32_t number_at(const struct topology *topology, const struct topology_link *link,
                          unsigned end)
{
	return topology->nodes[link->node[end]].ports[link->port[end]].number;
}

/* NULL, or what is wrong as seen from one end of the link. */
static char *flaw_at(const struct topology *topology, const struct topology_link *link,
                     unsigned end)
{
	const struct dimension_map *map = &topology->dimensions;
	const char *name = topology->nodes[link->node[end]].name;
	uint32_t number = number_at(topology, link, end);

	if (number > map->port_count)
		return g_strdup_printf("%s port %u is in no dimension", name, number);

	unsigned dimension = map->of_port[number - 1];
	uint32_t index = link->node[end] - topology->host_count;
	uint32_t expected = topology->host_count + (index ^ 1U << dimension);

	if (link->node[!end] == expected)
		return NULL;
	return g_strdup_printf("%s port %u is in dimension %u and should lead to %s", name, number,
	                       dimension, topology->nodes[expected].name);
}

static bool check_cabling(const struct topology *topology, GError **error)
{
	g_autoptr(GString) flaws = g_string_new(NULL);
	unsigned count = 0;

	for (uint32_t i = 0; i < topology->link_count; i++) {
		const struct topology_link *link = &topology->links[i];

		if (!topology_is_switch(topology, link->node[0]))
			continue;

		g_autofree char *flaw = flaw_at(topology, link, 0);

		if (!flaw)
			flaw = flaw_at(topology, link, 1);
		if (flaw && ++count <= FLAWS_LISTED)
			g_string_append_printf(
				flaws, "\n  %s port %u is cabled to %s port %u, but %s",
				topology->nodes[link->node[0]].name, number_at(topology, link, 0),
				topology->nodes[link->node[1]].name, number_at(topology, link, 1),
				flaw);
	}
	return !count ||
	       input_error(
		       error,
		       "fabric.topology.links: hypercube routing cannot use %u of the links:%s%s",
		       count, flaws->str, count > FLAWS_LISTED ? "\n  ..." : "");
}

const struct routing_algorithm hypercube_routing = {check_cabling, choose_first_dimension};
