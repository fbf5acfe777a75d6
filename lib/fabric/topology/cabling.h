/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The cabling of a fabric, as a plain graph. */

#include "fabric/topology/settings.h"

/* A test port, as the fabric sees it. */
struct fabric_host_port {
	const char *name;
	double speed_bps;
	bool pfc; /* the config enables flow control on it */
	uint32_t shard;
	const char *location; /* seeds its link's random choices; if NULL, its index does */
	bool telemetry;       /* its frames may ask the switches for it */
};

struct topology_port {
	uint32_t link;
	uint32_t peer;      /* a node */
	uint32_t peer_port; /* an index in the peer's ports */
	uint32_t number;    /* what users call it; from 1 */
};

struct topology_node {
	char *name;
	/* "pod 1, edge 0", or a test port's name in a topology file; NULL if the name says it all.
	 */
	char *coordinates;
	uint64_t key;  /* seeds its random choices, and stays the same when other nodes are added */
	uint32_t tier; /* 0: a test port; 1: an edge switch; then upwards */
	uint32_t port_count;
	struct topology_port *ports;
};

/* Full duplex. A test port is node[0] of its link to a switch. */
struct topology_link {
	uint32_t node[2], port[2];
	double speed_bps;
	time_ps delay;
	double loss; /* its own error rate, without faults */
};

struct routing_algorithm;

/* Nodes 0 to host_count - 1 are the test ports, each with one link. The switches follow. */
struct topology {
	struct topology_node *nodes;
	struct topology_link *links;
	uint32_t host_count, node_count, link_count;
	GHashTable *hosts_by_name, *switches_by_name; /* to the node plus one */
	const struct routing_algorithm *routing;
	struct dimension_map dimensions; /* for hypercube routing */
};

static inline bool topology_is_switch(const struct topology *topology, uint32_t node)
{
	return node >= topology->host_count;
}

static inline uint32_t topology_switch_count(const struct topology *topology)
{
	return topology->node_count - topology->host_count;
}

/* Whether the test ports are cabled to one another, with no switch. */
static inline bool topology_is_direct(const struct topology *topology)
{
	return !topology_switch_count(topology);
}

/* One direction of a link: the one that leaves by this port. Less than 2 * link_count. */
static inline uint32_t topology_channel(const struct topology *topology, uint32_t node,
                                        uint32_t port)
{
	uint32_t link = topology->nodes[node].ports[port].link;

	return 2 * link + (topology->links[link].node[0] != node);
}

/* The node of that name, or NO_INDEX. */
uint32_t topology_find_host(const struct topology *topology, const char *name);
uint32_t topology_find_switch(const struct topology *topology, const char *name);

/* "leaf0 port 3 to spine2", which the caller frees. */
char *topology_channel_text(const struct topology *topology, uint32_t channel);

/* The same for each channel of a cycle, in one line. */
char *topology_cycle_text(const struct topology *topology, const uint32_t *channels, size_t count);
