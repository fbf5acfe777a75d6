/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The graphs of a workload's ranks. For each tenant, a rank goes through its own operations, and
 * skips the others. Its part in one operation is this chain of nodes:
 *
 *   gate --> delay --> collective, or sends and receives --> round's barrier --> its next gate
 *              ^------------------ the next round ----------------'
 *
 * A delay counts from the last arrival at the barrier before it, so the two overlap.
 */

#include "coll/scheduler.h"

struct workload_graphs;

/*
 * For the ranks of a scheduler with this set-up. They wait at their first gates, and each ends
 * every round with a RECORD_RANK_DONE.
 */
struct workload_graphs *workload_graphs_new(struct scheduler *scheduler,
                                            const struct scheduler_setup *setup);

/* After the scheduler has been freed. */
void workload_graphs_free(struct workload_graphs *graphs);
