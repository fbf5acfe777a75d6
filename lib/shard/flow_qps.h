/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The QPs of a flow list. There may be millions, so one takes memory only while it is open, and
 * adds its counters to its NIC's when it ends.
 */

#include "base/list.h"
#include "shard/state.h"

struct flow_qp {
	struct list_link link;
	struct list_link flows; /* that are under way on it; the caller's */
	struct qp_handle handle;
	uint32_t index, nic;
	enum qp_failure failure;
	time_ps finished_at;
	struct sampled_qp sampled;
	struct compact_counters counters;
};

struct flow_qps {
	struct shard *shard;
	struct list_link working, finished, spare;
};

void flow_qps_init(struct flow_qps *qps, struct shard *shard);
void flow_qps_clear(struct flow_qps *qps);

/* Set-up only: ask for the next hops that the list needs. */
void shard_set_add_flow_qps(struct shard_set *set);

/* NULL if it is not open. */
struct flow_qp *flow_qp_find(const struct shard_set *set, uint32_t index);
bool flow_qp_has_ended(const struct shard_set *set, uint32_t index);

/* One that has ended opens as it was then, to count a late frame and to acknowledge it again. */
struct flow_qp *flow_qp_open(struct flow_qps *qps, uint32_t index, time_ps now);

/* It has no more work. It ends when its slot is wanted, and it owes no reply. */
void flow_qp_finish(struct flow_qps *qps, struct flow_qp *qp, time_ps now);

/* Calls `visit` for those that are open. It may finish the one that it is given. */
void flow_qps_visit(struct flow_qps *qps, void (*visit)(struct flow_qp *qp, void *context),
                    void *context);

/* The totals of the shard's NICs. */
void flow_qps_report(struct flow_qps *qps, time_ps now, struct snapshot *snapshot);
