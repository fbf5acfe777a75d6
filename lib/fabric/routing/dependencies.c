/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A channel depends on another if some frame can leave by the one and then by the other. PFC can
 * deadlock only on a cycle of such dependencies.
 */

#include "fabric/routes.h"

enum visit {
	UNSEEN,
	ON_PATH,
	DONE,
};

struct channel {
	GPtrArray *onward;  /* the struct next_hops that its frames take at the far switch */
	const void *latest; /* of those: the next destination is likely to need it too */
	uint32_t far_node;
	enum visit visit;
	uint32_t group, hop; /* where the search has got to */
};

static const struct next_hops *hops_at(const struct routes *routes, uint32_t node, uint32_t edge)
{
	return routes->switches[node - routes->topology->host_count].to_edge[edge];
}

/* Follow the routes from every edge switch to one of them. */
static void add_dependencies(const struct routes *routes, uint32_t edge, struct channel *channels)
{
	const struct topology *topology = routes->topology;
	g_autofree bool *reached = g_new0(bool, topology->node_count);
	g_autofree uint32_t *queue = g_new(uint32_t, topology_switch_count(topology));
	uint32_t queued = 0;

	for (; queued < routes->edge_count; queued++) {
		queue[queued] = routes->edge_nodes[queued];
		reached[queue[queued]] = true;
	}
	for (uint32_t next = 0; next < queued; next++) {
		uint32_t node = queue[next];
		const struct next_hops *hops = hops_at(routes, node, edge);

		for (uint32_t i = 0; i < hops->count; i++) {
			struct channel *channel =
				&channels[topology_channel(topology, node, hops->ports[i])];
			uint32_t peer = topology->nodes[node].ports[hops->ports[i]].peer;
			void *onward = (void *)hops_at(routes, peer, edge);

			channel->far_node = peer;
			if (!channel->onward)
				channel->onward = g_ptr_array_new();
			if (onward != channel->latest &&
			    !g_ptr_array_find(channel->onward, onward, NULL))
				g_ptr_array_add(channel->onward, onward);
			channel->latest = onward;
			if (!reached[peer])
				queue[queued++] = peer;
			reached[peer] = true;
		}
	}
}

static uint32_t next_dependency(const struct topology *topology, struct channel *channel)
{
	for (; channel->onward && channel->group < channel->onward->len; channel->group++) {
		const struct next_hops *hops = channel->onward->pdata[channel->group];

		if (channel->hop < hops->count)
			return topology_channel(topology, channel->far_node,
			                        hops->ports[channel->hop++]);
		channel->hop = 0;
	}
	return NO_INDEX;
}

/* Depth first. `path` has room for every channel. */
static char *search(const struct topology *topology, struct channel *channels, uint32_t root,
                    uint32_t *path)
{
	uint32_t depth = 0;

	path[depth++] = root;
	while (depth) {
		struct channel *channel = &channels[path[depth - 1]];
		uint32_t next = next_dependency(topology, channel);

		channel->visit = next == NO_INDEX ? DONE : ON_PATH;
		if (next == NO_INDEX) {
			depth--;
		} else if (channels[next].visit == UNSEEN) {
			path[depth++] = next;
		} else if (channels[next].visit == ON_PATH) {
			uint32_t first = depth - 1;

			while (first && path[first] != next)
				first--;
			return topology_cycle_text(topology, path + first, depth - first);
		}
	}
	return NULL;
}

char *routes_dependency_cycle(const struct routes *routes)
{
	uint32_t count = 2 * routes->topology->link_count;
	g_autofree struct channel *channels = g_new0(struct channel, count);
	g_autofree uint32_t *path = g_new(uint32_t, count);
	char *cycle = NULL;

	for (uint32_t edge = 0; edge < routes->edge_count; edge++)
		add_dependencies(routes, edge, channels);
	for (uint32_t i = 0; i < count && !cycle; i++)
		if (channels[i].visit == UNSEEN)
			cycle = search(routes->topology, channels, i, path);
	for (uint32_t i = 0; i < count; i++)
		g_clear_pointer(&channels[i].onward, g_ptr_array_unref);
	return cycle;
}
