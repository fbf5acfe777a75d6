/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/routes.h"

#include "fabric/routing/routing.h"

#define UNREACHABLE UINT16_MAX
#define SALT_STREAMS (UINT64_C(0xec3) << 48)

static size_t group_size(uint32_t count)
{
	return sizeof(struct next_hops) + count * sizeof(uint16_t);
}

static guint hash_group(const void *data)
{
	const struct next_hops *hops = data;
	guint hash = hops->count;

	for (uint32_t i = 0; i < hops->count; i++)
		hash = hash * 31 + hops->ports[i];
	return hash;
}

static gboolean equal_groups(const void *first, const void *second)
{
	const struct next_hops *a = first, *b = second;

	return a->count == b->count && !memcmp(a, b, group_size(a->count));
}

static const struct next_hops *intern(struct routes *routes, const struct next_hops *hops)
{
	struct next_hops *known = g_hash_table_lookup(routes->groups, hops);

	if (!known) {
		known = g_memdup2(hops, group_size(hops->count));
		g_hash_table_add(routes->groups, known);
	}
	return known;
}

static uint16_t *distance(const struct routes *routes, uint32_t edge, uint32_t node)
{
	const struct topology *topology = routes->topology;

	return &routes->distances[(size_t)edge * topology_switch_count(topology) + node -
	                          topology->host_count];
}

static bool leads_to_switch(const struct routes *routes, const struct topology_port *port)
{
	return topology_is_switch(routes->topology, port->peer) && !routes->link_down[port->link];
}

/* Breadth first: every hop costs the same, whatever its speed. */
static void measure_distances(struct routes *routes, uint32_t edge)
{
	const struct topology *topology = routes->topology;
	g_autofree uint32_t *queue = g_new(uint32_t, topology_switch_count(topology));
	uint32_t queued = 0;

	for (uint32_t node = topology->host_count; node < topology->node_count; node++)
		*distance(routes, edge, node) = UNREACHABLE;
	queue[queued++] = routes->edge_nodes[edge];
	*distance(routes, edge, queue[0]) = 0;
	for (uint32_t next = 0; next < queued; next++) {
		const struct topology_node *node = &topology->nodes[queue[next]];
		uint16_t further = *distance(routes, edge, queue[next]) + 1;

		for (uint32_t i = 0; i < node->port_count; i++) {
			const struct topology_port *port = &node->ports[i];

			if (leads_to_switch(routes, port) &&
			    *distance(routes, edge, port->peer) == UNREACHABLE) {
				*distance(routes, edge, port->peer) = further;
				queue[queued++] = port->peer;
			}
		}
	}
}

static const struct next_hops **entry(const struct routes *routes, uint32_t edge, uint32_t node)
{
	return &routes->switches[node - routes->topology->host_count].to_edge[edge];
}

/* Sought from the edge switch's end, as a spine has a port for every leaf. */
static void add_direct_hops(const struct routes *routes, uint32_t edge, uint32_t at,
                            struct next_hops *hops)
{
	const struct topology_node *node = &routes->topology->nodes[routes->edge_nodes[edge]];

	for (uint32_t i = 0; i < node->port_count; i++)
		if (node->ports[i].peer == at && !routes->link_down[node->ports[i].link])
			hops->ports[hops->count++] = (uint16_t)node->ports[i].peer_port;
}

static void add_nearer_hops(const struct routes *routes, uint32_t edge, uint32_t at,
                            struct next_hops *hops)
{
	const struct topology_node *node = &routes->topology->nodes[at];
	int nearer = *distance(routes, edge, at) - 1;

	for (uint32_t i = 0; i < node->port_count; i++)
		if (leads_to_switch(routes, &node->ports[i]) &&
		    *distance(routes, edge, node->ports[i].peer) == nearer)
			hops->ports[hops->count++] = (uint16_t)i;
}

static const struct next_hops *find_hops(struct routes *routes, uint32_t edge, uint32_t at)
{
	const struct topology *topology = routes->topology;
	struct next_hops *hops = routes->scratch;

	hops->count = 0;
	if (*distance(routes, edge, at) == 1)
		add_direct_hops(routes, edge, at, hops);
	else
		add_nearer_hops(routes, edge, at, hops);
	if (hops->count)
		hops->count = topology->routing->choose(topology, at, hops->ports, hops->count);
	return intern(routes, hops);
}

static unsigned set_entry(struct routes *routes, uint32_t edge, uint32_t node,
                          const struct next_hops *hops)
{
	bool changed = *entry(routes, edge, node) != hops;

	*entry(routes, edge, node) = hops;
	return changed;
}

/* Whether two switches reach the same switches by the same ports, as the leaves of a pod do. */
static bool have_same_uplinks(const struct routes *routes, uint32_t first, uint32_t second)
{
	const struct topology_node *a = &routes->topology->nodes[first];
	const struct topology_node *b = &routes->topology->nodes[second];

	for (uint32_t i = 0; i < MAX(a->port_count, b->port_count); i++) {
		bool up = i < a->port_count && leads_to_switch(routes, &a->ports[i]);

		if (up != (i < b->port_count && leads_to_switch(routes, &b->ports[i])) ||
		    (up && a->ports[i].peer != b->ports[i].peer))
			return false;
	}
	return true;
}

/* The routes to two such switches differ only at those two, and at their neighbours. */
static uint64_t route_like(struct routes *routes, uint32_t edge, uint32_t model)
{
	const struct topology *topology = routes->topology;
	uint32_t own = routes->edge_nodes[edge], other = routes->edge_nodes[model];
	uint64_t changed = 0;

	memcpy(distance(routes, edge, topology->host_count),
	       distance(routes, model, topology->host_count),
	       topology_switch_count(topology) * sizeof(*routes->distances));
	*distance(routes, edge, other) = *distance(routes, model, own);
	*distance(routes, edge, own) = 0;
	for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
		bool differs = node == other || *distance(routes, edge, node) <= 1;

		changed += set_entry(routes, edge, node,
		                     differs ? find_hops(routes, edge, node)
		                             : *entry(routes, model, node));
	}
	return changed;
}

/* The routes to the edge switches before this one must be up to date. */
static uint64_t route_to_edge(struct routes *routes, uint32_t edge)
{
	const struct topology *topology = routes->topology;
	uint64_t changed = 0;

	if (edge &&
	    have_same_uplinks(routes, routes->edge_nodes[edge], routes->edge_nodes[edge - 1]))
		return route_like(routes, edge, edge - 1);
	measure_distances(routes, edge);
	for (uint32_t node = topology->host_count; node < topology->node_count; node++)
		changed += set_entry(routes, edge, node, find_hops(routes, edge, node));
	return changed;
}

static void attach_hosts(struct routes *routes)
{
	const struct topology *topology = routes->topology;
	g_autofree uint32_t *edge_plus_one = g_new0(uint32_t, topology->node_count);

	for (uint32_t host = 0; host < topology->host_count; host++) {
		const struct topology_port *port = &topology->nodes[host].ports[0];

		if (topology_is_direct(topology)) {
			routes->hosts[host] = (struct host_place){.edge = (uint16_t)port->link};
			continue;
		}
		if (!edge_plus_one[port->peer]) {
			routes->edge_nodes[routes->edge_count++] = port->peer;
			edge_plus_one[port->peer] = routes->edge_count;
		}
		routes->hosts[host] = (struct host_place){
			.switch_index = (uint16_t)(port->peer - topology->host_count),
			.port = (uint16_t)port->peer_port,
			.edge = (uint16_t)(edge_plus_one[port->peer] - 1),
		};
	}
}

struct routes *routes_new(const struct topology *topology, enum hash_mode hash, uint64_t seed)
{
	uint32_t switches = topology_switch_count(topology);
	struct routes *routes = g_new(struct routes, 1);

	*routes = (struct routes){
		.topology = topology,
		.hosts = g_new(struct host_place, topology->host_count),
		.switches = g_new(struct switch_routes, switches),
		.edge_nodes = g_new(uint32_t, switches),
		.link_down = g_new0(bool, topology->link_count),
		.groups = g_hash_table_new_full(hash_group, equal_groups, g_free, NULL),
		.scratch = g_malloc(group_size(TOPOLOGY_MAX_PORTS)),
	};
	attach_hosts(routes);
	routes->distances = g_new(uint16_t, (size_t)routes->edge_count * switches);
	for (uint32_t i = 0; i < switches; i++) {
		uint64_t key =
			hash == HASH_POLARISED ? 0 : topology->nodes[topology->host_count + i].key;

		routes->switches[i] = (struct switch_routes){
			g_new0(const struct next_hops *, routes->edge_count),
			random_stream(seed, SALT_STREAMS + key).state,
		};
	}
	for (uint32_t edge = 0; edge < routes->edge_count; edge++)
		route_to_edge(routes, edge);
	return routes;
}

void routes_free(struct routes *routes)
{
	if (!routes)
		return;
	for (uint32_t i = 0; i < topology_switch_count(routes->topology); i++)
		g_free(routes->switches[i].to_edge);
	g_hash_table_destroy(routes->groups);
	g_free(routes->hosts);
	g_free(routes->switches);
	g_free(routes->edge_nodes);
	g_free(routes->distances);
	g_free(routes->link_down);
	g_free(routes->scratch);
	g_free(routes);
}

/* While no distance changes, only the link's further end has an entry to mend. */
static uint64_t repair(struct routes *routes, uint32_t edge, const struct topology_link *link)
{
	int gap = *distance(routes, edge, link->node[0]) - *distance(routes, edge, link->node[1]);

	if (!gap)
		return 0;
	if (ABS(gap) == 1) {
		uint32_t further = link->node[gap < 0];
		const struct next_hops *hops = find_hops(routes, edge, further);

		if (hops->count)
			return set_entry(routes, edge, further, hops);
	}
	return route_to_edge(routes, edge);
}

uint64_t routes_set_link(struct routes *routes, uint32_t index, bool up)
{
	const struct topology_link *link = &routes->topology->links[index];
	uint64_t changed = 0;

	if (routes->link_down[index] != up || !topology_is_switch(routes->topology, link->node[0]))
		return 0;
	routes->link_down[index] = !up;
	for (uint32_t edge = 0; edge < routes->edge_count; edge++)
		changed += repair(routes, edge, link);
	return changed;
}

unsigned routes_next_hops(const struct routes *routes, uint32_t node, uint32_t host,
                          const uint16_t **ports)
{
	const struct host_place *at = &routes->hosts[host];

	if (node == routes->edge_nodes[at->edge]) {
		*ports = &at->port;
		return 1;
	}
	*ports = (*entry(routes, at->edge, node))->ports;
	return (*entry(routes, at->edge, node))->count;
}

unsigned routes_hop_count(const struct routes *routes, uint32_t from, uint32_t to)
{
	if (topology_is_direct(routes->topology))
		return 0;

	uint16_t links = *distance(routes, routes->hosts[to].edge,
	                           routes->edge_nodes[routes->hosts[from].edge]);

	return links == UNREACHABLE ? 0 : links + 1U;
}

bool routes_have_path(const struct routes *routes, uint32_t from, uint32_t to)
{
	return routes->topology->nodes[from].ports[0].peer == to ||
	       routes_hop_count(routes, from, to);
}

bool routes_have_delay(const struct routes *routes, uint32_t from, uint32_t to, time_ps delay)
{
	const struct topology *topology = routes->topology;
	g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));

	if (topology->links[topology->nodes[from].ports[0].link].delay != delay ||
	    topology->links[topology->nodes[to].ports[0].link].delay != delay)
		return false;
	g_array_append_val(queue, routes->edge_nodes[routes->hosts[from].edge]);
	for (guint next = 0; next < queue->len; next++) {
		uint32_t node = g_array_index(queue, uint32_t, next);
		const struct next_hops *hops = *entry(routes, routes->hosts[to].edge, node);

		for (uint32_t i = 0; i < hops->count; i++) {
			const struct topology_port *port =
				&topology->nodes[node].ports[hops->ports[i]];

			if (topology->links[port->link].delay != delay)
				return false;
			if (g_hash_table_add(reached, GUINT_TO_POINTER(port->peer)))
				g_array_append_val(queue, port->peer);
		}
	}
	return true;
}

uint32_t routes_ecmp_port(const struct routes *routes, uint32_t node, uint32_t host, uint16_t hash)
{
	const struct switch_routes *own = &routes->switches[node - routes->topology->host_count];
	const uint16_t *ports;
	unsigned count = routes_next_hops(routes, node, host, &ports);

	return count ? ports[ecmp_choice(own, hash, count)] : NO_INDEX;
}
