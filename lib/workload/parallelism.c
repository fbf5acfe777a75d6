/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/parallelism.h"

#include "base/index.h"

/* A group's members are `stride` ranks apart. */
struct spacing {
	const char *name;
	uint32_t size, stride;
};

static struct spacing spacing_of(const struct degrees *degrees, enum parallel_group kind)
{
	uint32_t stage = degrees->tensor * degrees->data;
	const struct spacing spacings[PARALLEL_GROUPS] = {
		[GROUP_TENSOR] = {"tp", degrees->tensor, 1},
		[GROUP_PIPELINE] = {"pp", degrees->pipeline, stage},
		[GROUP_DATA] = {"dp", degrees->data, degrees->tensor},
		[GROUP_EXPERT] = {"ep", degrees->expert, degrees->tensor},
		[GROUP_EXPERT_DATA] = {"dp_ep", degrees->data / degrees->expert,
	                               degrees->tensor * degrees->expert},
		[GROUP_EMBEDDING] = {"embedding", 2, stage * MAX(degrees->pipeline - 1, 1)},
	};

	return spacings[kind];
}

uint32_t parallel_place(const struct degrees *degrees, enum parallel_group kind, uint32_t rank)
{
	struct spacing spacing = spacing_of(degrees, kind);

	return rank / spacing.stride % spacing.size;
}

static uint32_t add_group(struct job *job, struct spacing spacing, uint32_t first,
                          const double *shares)
{
	g_autofree uint32_t *members = g_new(uint32_t, spacing.size);

	for (uint32_t i = 0; i < spacing.size; i++)
		members[i] = first + i * spacing.stride;
	return job_add_group(job, spacing.name, members, spacing.size, shares);
}

void job_place_ranks(struct job *job, const struct degrees *degrees, const uint32_t *graph_of_rank,
                     const double *expert_shares)
{
	for (uint32_t rank = 0; rank < job->rank_count; rank++) {
		const struct job_graph *graph =
			&g_array_index(job->graphs, struct job_graph, graph_of_rank[rank]);
		uint32_t groups[PARALLEL_GROUPS];

		for (enum parallel_group kind = 0; kind < PARALLEL_GROUPS; kind++)
			groups[kind] = NO_INDEX;
		for (uint32_t i = 0; i < graph->call_count; i++) {
			enum parallel_group kind = graph->calls[i].slot;
			struct spacing spacing = spacing_of(degrees, kind);
			uint32_t first =
				rank - parallel_place(degrees, kind, rank) * spacing.stride;

			if (first < rank)
				groups[kind] = job->ranks[first].groups[kind];
			else if (groups[kind] == NO_INDEX)
				groups[kind] =
					add_group(job, spacing, first,
				                  kind == GROUP_EXPERT ? expert_shares : NULL);
		}
		job_set_rank(job, rank, graph_of_rank[rank], groups, PARALLEL_GROUPS);
	}
}
