/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An even node takes its place straight after the last of its odd neighbours, so that the frames
 * they have just sent it are still in the cache: a leaf is followed by its shards, and the leaves
 * of a pod by its aggregation switches.
 */

#include "fabric/node_order.h"

/* A shard or a switch. */
struct vertex {
	struct node_slot *slot;
	uint32_t unplaced_links; /* to odd switches that have no place yet */
	uint32_t only_peer;      /* the odd switch that all those lead to, or NO_INDEX */
	uint16_t own_shard_count, after_switch;
	bool is_reached, is_odd;
	bool is_late; /* it waits for the other workers' odd switches */
};

struct order {
	struct fabric *fabric;
	const struct fabric_edge *edge;
	const struct topology *topology;
	struct vertex *shards, *switches;
};

static struct vertex *vertex_of(const struct order *order, uint32_t node)
{
	return topology_is_switch(order->topology, node)
	               ? &order->switches[node - order->topology->host_count]
	               : &order->shards[order->edge->ports[node].shard];
}

/* By the number of links to the nearest test port. False if a link joins two nodes of one kind. */
static bool find_odd_switches(const struct order *order)
{
	const struct topology *topology = order->topology;
	g_autofree uint32_t *queue = g_new(uint32_t, topology->node_count);
	uint32_t count = 0;
	bool alternates = true;

	for (; count < topology->host_count; count++) {
		queue[count] = count;
		vertex_of(order, count)->is_reached = true;
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct topology_node *node = &topology->nodes[queue[i]];
		bool is_odd = vertex_of(order, queue[i])->is_odd;

		for (uint32_t port = 0; port < node->port_count; port++) {
			struct vertex *peer = vertex_of(order, node->ports[port].peer);

			if (!peer->is_reached) {
				peer->is_reached = true;
				peer->is_odd = !is_odd;
				queue[count++] = node->ports[port].peer;
			}
			alternates &= peer->is_odd != is_odd;
		}
	}
	return alternates;
}

static struct worker *worker_at(const struct fabric *fabric, uint32_t index, uint32_t count)
{
	return &fabric->workers[(uint64_t)index * fabric->worker_count / MAX(count, 1)];
}

/* Each tier is cut into runs, which keeps the pods of a fat tree whole. */
static void share_switches(const struct order *order)
{
	const struct topology_node *nodes = order->topology->nodes + order->topology->host_count;
	uint32_t count = topology_switch_count(order->topology);

	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && nodes[end].tier == nodes[first].tier)
			end++;
		for (uint32_t i = first; i < end; i++)
			order->switches[i].slot->worker =
				worker_at(order->fabric, i - first, end - first);
	}
}

/* Shards go with an edge switch. If those are too few to go round, they spread over all workers. */
static void share_shards(const struct order *order)
{
	const struct fabric *fabric = order->fabric;
	const struct topology *topology = order->topology;
	bool spread = fabric->common.routes->edge_count < fabric->worker_count ||
	              topology_is_direct(topology);

	for (uint32_t host = topology->host_count; host--;) {
		struct vertex *shard = vertex_of(order, host);

		shard->is_late = spread;
		shard->slot->worker = spread ? worker_at(fabric, order->edge->ports[host].shard,
		                                         order->edge->shard_count)
		                             : vertex_of(order, topology->nodes[host].ports[0].peer)
		                                       ->slot->worker;
	}
}

static void count_links(const struct order *order)
{
	for (uint32_t i = 0; i < 2 * order->topology->link_count; i++) {
		const struct topology_link *link = &order->topology->links[i / 2];
		const struct vertex *from = vertex_of(order, link->node[i % 2]);
		struct vertex *to = vertex_of(order, link->node[!(i % 2)]);

		if (from->is_odd && !to->is_odd) {
			to->only_peer = !to->unplaced_links++ || to->only_peer == link->node[i % 2]
			                        ? link->node[i % 2]
			                        : NO_INDEX;
			to->is_late |= from->slot->worker != to->slot->worker;
		}
	}
}

static void place(const struct vertex *vertex)
{
	vertex->slot->index = vertex->slot->worker->node_count++;
}

static bool is_own_shard(const struct order *order, uint32_t peer, uint32_t node)
{
	return !topology_is_switch(order->topology, peer) &&
	       vertex_of(order, peer)->only_peer == node;
}

/* Those of the switch's even neighbours that wait for no other. */
static void place_neighbours(const struct order *order, uint32_t node, bool own_shards)
{
	const struct topology_node *own = &order->topology->nodes[node];

	for (uint32_t port = 0; port < own->port_count; port++) {
		struct vertex *peer = vertex_of(order, own->ports[port].peer);

		if (peer->is_odd ||
		    is_own_shard(order, own->ports[port].peer, node) != own_shards ||
		    --peer->unplaced_links || peer->is_late)
			continue;
		place(peer);
		if (own_shards)
			peer->after_switch = ++vertex_of(order, node)->own_shard_count;
	}
}

static void place_odd_switches(const struct order *order, bool at_edge)
{
	const struct topology *topology = order->topology;

	for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
		if (!vertex_of(order, node)->is_odd || (topology->nodes[node].tier == 1) != at_edge)
			continue;
		place(vertex_of(order, node));
		place_neighbours(order, node, true);
		place_neighbours(order, node, false);
	}
}

void node_order_assign(struct fabric *fabric, const struct fabric_edge *edge)
{
	const struct topology *topology = fabric->common.topology;
	uint32_t count = edge->shard_count + topology_switch_count(topology);
	g_autofree struct vertex *vertices = g_new0(struct vertex, count);
	struct order order = {fabric, edge, topology, vertices, vertices + edge->shard_count};

	for (uint32_t i = 0; i < count; i++) {
		vertices[i].slot = i < edge->shard_count
		                           ? &fabric->shard_slots[i]
		                           : &fabric->switch_slots[i - edge->shard_count];
		*vertices[i].slot = (struct node_slot){fabric->workers, NO_INDEX};
	}
	fabric->alternates = find_odd_switches(&order);
	share_switches(&order);
	share_shards(&order);
	count_links(&order);
	place_odd_switches(&order, false);
	place_odd_switches(&order, true);
	for (unsigned i = 0; i < fabric->worker_count; i++) {
		struct worker *worker = &fabric->workers[i];

		worker->first_late_group = (worker->node_count + WAKE_FANOUT - 1) / WAKE_FANOUT;
		worker->node_count = worker->first_late_group * WAKE_FANOUT;
	}
	for (uint32_t i = 0; i < count; i++)
		if (vertices[i].slot->index == NO_INDEX)
			place(&vertices[i]);
	for (unsigned i = 0; i < fabric->worker_count; i++)
		fabric->workers[i].nodes = g_new0(struct node, fabric->workers[i].node_count);
	for (uint32_t i = 0; i < count; i++)
		*node_at(*vertices[i].slot) =
			(struct node){.own_shard_count = vertices[i].own_shard_count,
		                      .after_switch = vertices[i].after_switch,
		                      .is_odd = vertices[i].is_odd};
}
