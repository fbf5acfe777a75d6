/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The barriers of a workload. Each round of an operation ends at that operation's barrier.
 * Operations that begin together, which is one or a parallel stage, wait at a gate that those
 * before them open.
 * Each operation has a communicator of its own, and the two are numbered alike.
 */

#include "coll/barrier.h"
#include "coll/channel_map.h"

enum barrier_kind {
	BARRIER_ROUND,
	BARRIER_GATE,
	BARRIER_TENANT_END, /* no rank waits for it */
	BARRIER_KINDS,
};

static inline enum barrier_kind barrier_kind_of(struct barrier barrier)
{
	return barrier.id % BARRIER_KINDS;
}

/* The operation, the first of the operations, or the tenant. */
static inline uint32_t barrier_subject(struct barrier barrier)
{
	return barrier.id / BARRIER_KINDS;
}

struct membership_range {
	const struct membership *first, *end;
};

/* Those that wait for it. */
static inline struct membership_range barrier_memberships(const struct channel_map *map,
                                                          struct barrier barrier)
{
	const uint32_t *firsts = &map->first_membership[barrier.first_communicator];

	return (struct membership_range){&map->memberships[firsts[0]],
	                                 &map->memberships[firsts[barrier.communicator_count]]};
}

struct barriers *workload_barriers_new(const struct workload *workload);

struct barrier round_barrier(const struct workload *workload, uint32_t operation);

/* The one that the operation waits at. Its `parties` depend on what comes before, and are 0. */
struct barrier gate_before(const struct workload *workload, uint32_t operation);

/* What the operation's end opens, in this epoch and this pass through its stage. */
struct barrier barrier_after(const struct workload *workload, uint32_t operation, uint32_t epoch,
                             uint32_t pass);

/* The opening that sets a tenant going. */
struct barrier_event tenant_start(const struct workload *workload, uint32_t tenant, time_ps at);
