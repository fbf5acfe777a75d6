/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What the ranks do. Tenants run at once; each passes through its stages in order; a stage runs its
 * operations one after another or together. A single collective is one tenant, one stage and one
 * operation.
 */

#include "coll/algorithm.h"
#include "coll/communicator.h"
#include "coll/job.h"

struct operation {
	uint32_t communicator;
	uint32_t tenant, stage;
	enum algorithm_id algorithm;
	struct rank_pair *pairs; /* of POINT_TO_POINT; every member is in one */
	uint32_t pair_count;
	/* Of an all-to-all: the share of every sender's buffer for each member. NULL is even. */
	const double *shares;
	bool returns; /* the transpose: each member sends back to all the share that it was sent */
	uint64_t *sizes;
	uint32_t size_count; /* 1 in a mix */
	uint32_t iterations; /* of each size */
	time_ps fill_time;   /* if not 0, repeat for this long instead */
	time_ps gap;
};

struct stage {
	uint32_t first_operation, operation_count;
	bool parallel;
	uint32_t repeats;
	time_ps gap;
};

struct tenant {
	const char *name; /* NULL in a single collective */
	struct stage *stages;
	uint32_t stage_count;
	uint32_t repeats;
	time_ps gap;
	uint32_t *background_flows; /* raw flows that run as long as the tenant does */
	uint32_t background_flow_count;
};

/* Where a rank's call goes. */
struct bound_call {
	uint32_t operation, size_index;
	uint32_t member; /* the rank's place in the operation's communicator */
};

/*
 * A job, as a workload. Its steps are the iterations of JOB_STEP, an operation of all ranks that
 * sends nothing itself. The other operations are those that the graphs call.
 */
struct bound_job {
	struct job *job;
	struct bound_call **calls; /* of each rank, in the order of its graph's */
	/* Of one step, on an ideal network. They are 0 until that has been modelled. */
	time_ps ideal_time;
	double network_bytes;
};

#define JOB_STEP 0

struct workload {
	bool is_mix;
	struct bound_job *job; /* or NULL */
	struct rank *ranks;    /* by rising id */
	uint32_t rank_count;
	uint32_t host_count;
	double interconnect_bps; /* 0: ranks on one host use the network */
	time_ps barrier_time;    /* from the last arrival at a barrier until it opens */
	struct communicator *communicators;
	uint32_t communicator_count;
	struct operation *operations; /* by tenant, then by stage */
	uint32_t operation_count;     /* 0 if the config has no collective */
	struct tenant *tenants;
	uint32_t tenant_count;
};

static inline const struct communicator *communicator_of(const struct workload *workload,
                                                         const struct operation *operation)
{
	return &workload->communicators[operation->communicator];
}

static inline const struct stage *stage_of(const struct workload *workload,
                                           const struct operation *operation)
{
	return &workload->tenants[operation->tenant].stages[operation->stage];
}
