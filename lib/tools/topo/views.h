/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Each view adds its tables, and keeps what a graph would draw of it. */

#include <stdio.h>

#include "tools/network.h"

/* The payload from one rank to another, by their indexes. */
struct pair_load {
	uint32_t from, to;
	double bytes;
};

struct views {
	struct network *network;
	GPtrArray *tables;

	/* False or NULL unless that view was asked for. */
	bool physical;
	GArray *pairs;           /* of struct pair_load */
	double *direction_bytes; /* for each direction of each link */
	bool *on_route;          /* for each link */
};

/* `switches`, `nics` and `links`. */
void view_physical(struct views *views);

/* `deadlock`. */
void view_deadlock(struct views *views);

/* `route`, between two rank ids written as "0,5". */
bool view_route(struct views *views, const char *ranks, GError **error);

/* `pairs`: the payload that the whole workload sends from rank to rank. */
void view_logical(struct views *views);

/* `load`: that payload on each direction of each link. */
bool view_load(struct views *views, GError **error);

/* `order`: for each collective, its members in an order that loads the upper links less. */
void view_order(struct views *views);

/* A Graphviz graph of the physical view, marked with the load and the route; or else of `pairs`. */
bool views_print_graph(const struct views *views, FILE *out, GError **error);

struct nic_use {
	const struct plan_nic *nic;
	const struct rank *rank; /* or NULL */
};

/* Those of each NIC of each rank, and then the NICs that no rank uses. */
GArray *list_nic_uses(const struct plan *plan);

static inline bool share_interconnect(const struct workload *workload, uint32_t a, uint32_t b)
{
	return workload->interconnect_bps && workload->ranks[a].host == workload->ranks[b].host;
}

/* The switches between two ranks' first NICs. */
static inline uint32_t rank_distance(const struct network *network, uint32_t a, uint32_t b)
{
	const struct workload *workload = &network->plan->workload;

	if (share_interconnect(workload, a, b))
		return 0;
	return network_hop_count(network, workload->ranks[a].nics[0], workload->ranks[b].nics[0]);
}
