/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/longest_path.h"

/* What is known of one switch. Times are round trips. */
struct visit {
	time_ps to_hosts[2]; /* the two longest to test ports of its own, or 0 */
	time_ps from_origin; /* the longest from a test port of the search's first switch */
	uint32_t switches;   /* on that path; 0 until it is reached */
};

struct search {
	const struct topology *topology;
	time_ps *link_rtts;
	struct visit *visits; /* by node */
	uint32_t *queue;
	struct longest_path longest;
};

static void note_path(struct search *search, time_ps rtt, uint32_t switches)
{
	search->longest.rtt = time_max(search->longest.rtt, rtt);
	search->longest.switches = MAX(search->longest.switches, switches);
}

/* Breadth first through the switches, keeping the slowest of the shortest paths to each. */
static void search_from(struct search *search, uint32_t origin)
{
	const struct topology *topology = search->topology;
	uint32_t queued = 0;

	for (uint32_t node = topology->host_count; node < topology->node_count; node++)
		search->visits[node].from_origin = search->visits[node].switches = 0;
	search->visits[origin].switches = 1;
	search->visits[origin].from_origin = search->visits[origin].to_hosts[0];
	search->queue[queued++] = origin;
	for (uint32_t taken = 0; taken < queued; taken++) {
		const struct topology_node *node = &topology->nodes[search->queue[taken]];
		const struct visit *here = &search->visits[search->queue[taken]];
		time_ps last_link = here->to_hosts[taken ? 0 : 1];

		if (last_link)
			note_path(search, here->from_origin + last_link, here->switches);
		for (const struct topology_port *port = node->ports;
		     port < node->ports + node->port_count; port++) {
			struct visit *next = &search->visits[port->peer];

			if (!topology_is_switch(topology, port->peer))
				continue;
			if (!next->switches) {
				next->switches = here->switches + 1;
				search->queue[queued++] = port->peer;
			}
			if (next->switches == here->switches + 1)
				next->from_origin =
					time_max(next->from_origin,
				                 here->from_origin + search->link_rtts[port->link]);
		}
	}
}

struct longest_path topology_longest_path(const struct topology *topology, uint32_t data_bytes,
                                          uint32_t ack_bytes)
{
	g_autofree time_ps *link_rtts = g_new(time_ps, topology->link_count);
	g_autofree struct visit *visits = g_new0(struct visit, topology->node_count);
	g_autofree uint32_t *queue = g_new(uint32_t, topology->node_count);
	struct search search = {topology, link_rtts, visits, queue, {0}};

	for (uint32_t i = 0; i < topology->link_count; i++) {
		const struct topology_link *link = &topology->links[i];
		time_ps *to_hosts = visits[link->node[1]].to_hosts;

		link_rtts[i] = 2 * link->delay + time_for_bytes(byte_time_at(link->speed_bps),
		                                                data_bytes + ack_bytes);
		if (topology_is_switch(topology, link->node[0]))
			continue;
		to_hosts[1] = time_max(to_hosts[1], time_min(to_hosts[0], link_rtts[i]));
		to_hosts[0] = time_max(to_hosts[0], link_rtts[i]);
		/* A cable may join two test ports, and a fabric may have only one. */
		note_path(&search, link_rtts[i], 0);
	}
	for (uint32_t node = topology->host_count; node < topology->node_count; node++)
		if (visits[node].to_hosts[0])
			search_from(&search, node);
	return search.longest;
}
