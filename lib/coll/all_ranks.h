/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* All the ranks of a workload, and their barriers, on one thread: for models that send no frames.
 */

#include "coll/qp_access.h"
#include "metrics/record.h"

struct all_ranks;

/* Every tenant starts at time 0. */
struct all_ranks *all_ranks_new(const struct channel_map *map, struct qp_access *qps,
                                struct record_sink *records);
void all_ranks_free(struct all_ranks *ranks);

/* Call at each deadline. */
void all_ranks_advance(struct all_ranks *ranks, time_ps now);
time_ps all_ranks_deadline(const struct all_ranks *ranks);
bool all_ranks_finished(const struct all_ranks *ranks);
