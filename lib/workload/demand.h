/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What an operation of a job asks of the links, worked out once from its algorithm. */

#include "plan/plan.h"
#include "workload/link_sharing.h"

/* A transfer between two members of a communicator that are on different hosts. */
struct model_transfer {
	uint32_t communicator, from, to;
	uint32_t program; /* of its connection */
};

/* The network between the NICs. rocemu's ideal one has only the ports' own lines. */
struct model_network {
	uint32_t link_count;
	const double *capacities; /* in bytes a second */
	/*
	 * Append to `path` the struct link_demand of the transfer, as line bytes for each byte of
	 * payload. Returns the time from its last byte leaving until the sender has the ACK.
	 */
	time_ps (*route)(struct model_network *network, const struct model_transfer *transfer,
	                 GArray *path);
};

/* For each byte of the operation's size. */
struct demand {
	GArray *links; /* of struct link_demand; empty if it moves nothing */
	double largest_flow, network_bytes, interconnect_bytes;
	time_ps waits; /* for ACKs between its steps, whatever the size */
};

struct demand_finder;

/* Links are numbered as in the network, and then two for each XPU's interconnect. */
struct demand_finder *demand_finder_new(const struct plan *plan, struct model_network *network);
void demand_finder_free(struct demand_finder *finder);
const GArray *demand_finder_capacities(const struct demand_finder *finder);

/* The results last as long as the finder. It works the second out anew each time. */
const struct demand *demand_of_collective(struct demand_finder *finder, uint32_t operation);
const struct demand *demand_of_sends(struct demand_finder *finder, uint32_t operation,
                                     struct rank_pair pair);
