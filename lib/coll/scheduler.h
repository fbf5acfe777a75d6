/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Runs the nodes of the ranks on one shard. It knows nothing of packets, threads or graphs. */

#include "coll/node.h"

struct scheduler;

struct scheduler_setup {
	const struct channel_map *channel_map;
	const uint32_t *ranks; /* in rising order; with an interconnect, whole hosts */
	uint32_t rank_count;
	struct qp_access *qps;
	struct record_sink *records;  /* of transfers and flows */
	struct record_sink *arrivals; /* at barriers */
};

/* All that `setup` points to outlives it. Free it before the nodes that are under way. */
struct scheduler *scheduler_new(const struct scheduler_setup *setup);
void scheduler_free(struct scheduler *scheduler);

/* The node's `done` is never called before this returns. Leave the node alone until it is. */
void scheduler_start(struct scheduler *scheduler, struct node *node, time_ps now);

/* End the member's node that waits for this barrier, or the next that will. */
void scheduler_open_barrier(struct scheduler *scheduler, const struct membership *membership,
                            const struct barrier_opening *opening, time_ps now);

/* The member has ended its last node on the communicator, and gives up its connections. */
void scheduler_leave(struct scheduler *scheduler, const struct membership *membership, time_ps now);

/* Post nothing more. Work that QPs hold stays valid until the scheduler is freed. */
void scheduler_stop(struct scheduler *scheduler);

/* Do what is due by `now`: the ends of compute, interconnect copies, credits. */
void scheduler_advance(struct scheduler *scheduler, time_ps now);
time_ps scheduler_deadline(const struct scheduler *scheduler);

/* For a clock that has more ranks than the cache holds: pass 0 to 3, in that order. */
void scheduler_prefetch(const struct scheduler *scheduler, unsigned pass);

/* The step of the program that uses this QP now, or NO_INDEX. */
uint32_t scheduler_step_of(const struct scheduler *scheduler, uint32_t qp);
