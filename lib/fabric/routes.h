/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Every switch's next hops towards every test port. It needs no running fabric. */

#include "fabric/topology.h"
#include "wire/address.h"

/* Indexes in a switch's ports. */
struct next_hops {
	uint32_t count;
	uint16_t ports[];
};

/* Where a test port is plugged in. */
struct host_place {
	uint16_t switch_index; /* its node, less host_count */
	uint16_t port;
	uint16_t edge; /* counts only switches that have test ports; with none, cables */
};

struct switch_routes {
	const struct next_hops **to_edge;
	uint64_t salt;
};

struct routes {
	const struct topology *topology;
	struct host_place *hosts;
	struct switch_routes *switches;
	uint32_t edge_count;
	uint32_t *edge_nodes;
	uint16_t *distances; /* in links, by edge and then by switch */
	bool *link_down;
	GHashTable *groups; /* each distinct struct next_hops, once */
	struct next_hops *scratch;
};

/* The topology must outlive the routes. */
struct routes *routes_new(const struct topology *topology, enum hash_mode hash, uint64_t seed);
void routes_free(struct routes *routes);

/* Route round a link, or over it again. Returns how many table entries changed. */
uint64_t routes_set_link(struct routes *routes, uint32_t index, bool up);

/* The ports by which switch `node` may send to test port `host`; none if there is no path. */
unsigned routes_next_hops(const struct routes *routes, uint32_t node, uint32_t host,
                          const uint16_t **ports);

/* The switches on a path between two test ports, or 0 if there is none. */
unsigned routes_hop_count(const struct routes *routes, uint32_t from, uint32_t to);

/* Whether switches or a cable join two test ports. */
bool routes_have_path(const struct routes *routes, uint32_t from, uint32_t to);

/* Whether every link between switches that a frame can take between two test ports has `delay`. */
bool routes_have_delay(const struct routes *routes, uint32_t from, uint32_t to, time_ps delay);

/* The port that ECMP picks at switch `node` for a flow_hash(), or NO_INDEX if there is no path. */
uint32_t routes_ecmp_port(const struct routes *routes, uint32_t node, uint32_t host, uint16_t hash);

/* NULL, or a cycle of links that PFC could lock, as text that the caller frees. */
char *routes_dependency_cycle(const struct routes *routes);

static inline uint16_t flow_hash(const struct ip_addr *source, const struct ip_addr *destination,
                                 uint8_t protocol, uint16_t source_port, uint16_t destination_port)
{
	uint64_t transport = (uint64_t)protocol << 32 | (uint32_t)source_port << 16;

	return (uint16_t)hash_mix(ip_hash(source) + 3 * ip_hash(destination) + transport +
	                          destination_port);
}

static inline unsigned ecmp_choice(const struct switch_routes *routes, uint16_t hash,
                                   unsigned count)
{
	return (unsigned)((hash_mix(routes->salt + hash) >> 32) * count >> 32);
}
