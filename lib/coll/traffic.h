/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a workload sends, worked out without running it. */

#include "coll/group.h"

/* Calls `visit` with every member's sends. It may name a pair more than once. */
void group_traffic(const struct group *group, uint64_t bytes,
                   void (*visit)(void *context, uint32_t from, uint32_t to, uint64_t bytes),
                   void *context);

/* What a member's NICs carry in each direction, for each byte that bus_bw counts. */
struct member_load {
	double sent, received;
};

/*
 * A new array, by member. Unless the algorithm weighs its NICs or the shares are uneven, the load
 * is 1 for each member whose link bus_bw describes and 0 for the others. In a gather that is the
 * root.
 */
struct member_load *operation_member_loads(const struct workload *workload,
                                           const struct operation *operation);

/* How often the operation runs each size. Filling a time counts as one round. */
double operation_rounds_per_size(const struct workload *workload,
                                 const struct operation *operation);

/* Payload bytes that the whole workload puts on the network; 0 if time decides. */
double workload_network_bytes(const struct workload *workload);
