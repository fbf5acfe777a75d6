/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a workload sends, worked out without running it. */

#include "coll/group.h"

/* Calls `visit` with every member's sends. It may name a pair more than once. */
void group_traffic(const struct group *group, uint64_t bytes,
                   void (*visit)(void *context, uint32_t from, uint32_t to, uint64_t bytes),
                   void *context);

/*
 * Sets busy[m] for each member whose link bus_bw describes, and clears it for the others. Busy
 * members on one port share its rate. In a gather that is the root alone, although it receives.
 */
void operation_busy_members(const struct workload *workload, const struct operation *operation,
                            bool *busy);

/* How often the operation runs each size. Filling a time counts as one round. */
double operation_rounds_per_size(const struct workload *workload,
                                 const struct operation *operation);

/* Payload bytes that the whole workload puts on the network; 0 if time decides. */
double workload_network_bytes(const struct workload *workload);
