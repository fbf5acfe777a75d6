/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A plan's QPs on a testbed's fabric, with every link up and nothing running. */

#include "fabric/routes.h"
#include "plan/qp_map.h"
#include "plan/testbed.h"
#include "report/rows.h"

/* One direction of a link, and how much of a flow takes it. */
struct hop {
	uint32_t channel;
	float share;
};

struct network {
	const struct plan *plan;
	const struct fabric_settings *settings;
	struct qp_map qp_map;
	struct topology *topology;
	struct routes *routes;
	GPtrArray *warnings; /* the plan's, and what callers add */

	struct fabric_settings *default_settings;
	float *reach; /* for each node, while a path is traced */
};

struct network *network_new(const struct plan *plan, const struct testbed *testbed, uint64_t seed,
                            GError **error);
void network_free(struct network *network);

void network_warn(struct network *network, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A new array of what each direction of each link carries, in bytes a second. */
double *network_capacities(const struct network *network);

/* Replace `hops` with the way between two NICs, in order, as the fabric would balance it. */
bool network_trace(struct network *network, uint32_t from_nic, uint32_t to_nic,
                   uint16_t udp_source_port, GArray *hops, GError **error);
bool network_trace_qp(struct network *network, uint32_t qp, GArray *hops, GError **error);

/* Whether a QP's frames are shared among all its shortest paths, by the switches or by MRC. */
static inline bool network_sprays(const struct network *network)
{
	const struct mrc_settings *mrc =
		plan_uses_mrc(network->plan) ? network->plan->ports[0].settings.roce.mrc : NULL;

	return network->settings->balance == BALANCE_SPRAY ||
	       (mrc && mrc->paths != PATHS_SINGLE && mrc->evs > 1);
}

static inline const struct topology_link *channel_link(const struct network *network,
                                                       uint32_t channel)
{
	return &network->topology->links[channel / 2];
}

static inline uint32_t network_hop_count(const struct network *network, uint32_t from_nic,
                                         uint32_t to_nic)
{
	return routes_hop_count(network->routes, network->plan->nics[from_nic].port,
	                        network->plan->nics[to_nic].port);
}

/* One end of a link. */
struct link_end {
	const char *node;
	uint32_t port; /* its number on the node */
};

/* Where a direction of a link begins. It ends where `channel ^ 1` begins. */
struct link_end channel_start(const struct network *network, uint32_t channel);

/* Name the direction in the last row: from, from_port, to and to_port. */
void channel_describe(const struct network *network, uint32_t channel, struct rows *rows);
