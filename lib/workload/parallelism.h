/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The groups of a parallel training job, placed as Megatron places them. */

#include "coll/job.h"

/* Rank r is t + tensor * (d + data * p). `expert` divides `data`. */
struct degrees {
	uint32_t tensor, pipeline, data, expert;
};

/* The slots of such a job's graphs. */
enum parallel_group {
	GROUP_TENSOR,
	GROUP_PIPELINE,
	GROUP_DATA,
	GROUP_EXPERT,      /* neighbours in a data-parallel group, which hold different experts */
	GROUP_EXPERT_DATA, /* those of a data-parallel group that hold the same experts */
	GROUP_EMBEDDING,   /* the two ends of a pipeline */
	PARALLEL_GROUPS,
};

static inline uint64_t degrees_ranks(const struct degrees *degrees)
{
	return (uint64_t)degrees->tensor * degrees->pipeline * degrees->data;
}

/* A rank's place in its group of this kind. */
uint32_t parallel_place(const struct degrees *degrees, enum parallel_group kind, uint32_t rank);

/*
 * Give each rank its graph, and the groups that the graph calls on. `expert_shares` are those of
 * job_add_group(), for every GROUP_EXPERT.
 */
void job_place_ranks(struct job *job, const struct degrees *degrees, const uint32_t *graph_of_rank,
                     const double *expert_shares);
