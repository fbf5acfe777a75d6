/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/algorithm.h"

#include <glib.h>

#include "coll/algorithms/steps.h"

#define PIPELINE_CHUNK_BYTES (UINT64_C(512) << 10)
#define PIPELINE_MAX_CHUNKS 1024

static double whole(uint32_t members)
{
	(void)members;
	return 1;
}

static double all_but_own(uint32_t members)
{
	return (members - 1.0) / members;
}

static double twice_all_but_own(uint32_t members)
{
	return 2 * all_but_own(members);
}

static uint32_t one_chunk(const struct group *group, uint64_t bytes)
{
	(void)group, (void)bytes;
	return 1;
}

static uint32_t a_chunk_each(const struct group *group, uint64_t bytes)
{
	(void)bytes;
	return group->program_count * group->size;
}

static uint32_t pipelines(const struct group *group, uint64_t bytes)
{
	uint64_t depth = bytes / group->program_count / PIPELINE_CHUNK_BYTES;

	return group->program_count * (uint32_t)CLAMP(depth, 1, PIPELINE_MAX_CHUNKS);
}

/* clang-format off */
static const struct algorithm algorithms[ALGORITHM_COUNT] = {
	[ALL_TO_ALL_PARALLEL] = {
		"all_to_all_parallel", COLLECTIVE_ALL_TO_ALL, all_but_own,
		.chunks = a_chunk_each, .step = all_to_all_step,
	},
	[ALL_TO_ALL_PXN] = {
		"all_to_all_pxn", COLLECTIVE_ALL_TO_ALL, all_but_own,
		.weighs_nics = true, .chunks = a_chunk_each, .step = pxn_step,
	},
	[ALL_REDUCE_UNIDIRECTIONAL_RING] = {
		"all_reduce_unidirectional_ring", COLLECTIVE_ALL_REDUCE, twice_all_but_own,
		.chunks = a_chunk_each, .step = ring_all_reduce_step,
		.outline = ring_all_reduce_outline,
	},
	[ALL_REDUCE_BIDIRECTIONAL_RING] = {
		"all_reduce_bidirectional_ring", COLLECTIVE_ALL_REDUCE, twice_all_but_own,
		.two_programs = true, .chunks = a_chunk_each, .step = ring_all_reduce_step,
		.outline = ring_all_reduce_outline,
	},
	[ALL_REDUCE_VECTOR_HALVING_DOUBLING] = {
		"all_reduce_vector_halving_doubling", COLLECTIVE_ALL_REDUCE, twice_all_but_own,
		.chunks = halving_doubling_chunks, .step = halving_doubling_step,
	},
	[ALL_REDUCE_DOUBLE_BINARY_TREE] = {
		"all_reduce_double_binary_tree", COLLECTIVE_ALL_REDUCE, twice_all_but_own,
		.two_programs = true, .chunks = pipelines, .step = double_tree_step,
		.outline = double_tree_outline,
	},
	[ALL_GATHER_RING] = {
		"all_gather_ring", COLLECTIVE_ALL_GATHER, all_but_own,
		.chunks = a_chunk_each, .step = ring_all_gather_step,
		.outline = ring_all_gather_outline,
	},
	[REDUCE_SCATTER_RING] = {
		"reduce_scatter_ring", COLLECTIVE_REDUCE_SCATTER, all_but_own,
		.chunks = a_chunk_each, .step = ring_reduce_scatter_step,
		.outline = ring_reduce_scatter_outline,
	},
	[BROADCAST_PARALLEL] = {
		"broadcast_parallel", COLLECTIVE_BROADCAST, whole, .rooted = true,
		.chunks = one_chunk, .step = broadcast_step,
	},
	[GATHER_PARALLEL] = {
		"gather_parallel", COLLECTIVE_GATHER, all_but_own, .rooted = true,
		.chunks = a_chunk_each, .step = gather_step,
	},
	[ALL_REDUCE_RAIL_RINGS] = {
		"all_reduce_rail_rings", COLLECTIVE_ALL_REDUCE, twice_all_but_own,
		.weighs_nics = true, .lay_out = lay_out_rail_rings, .chunks = a_chunk_each,
		.step = ring_all_reduce_step, .outline = ring_all_reduce_outline,
	},
	[ALL_GATHER_RAIL_RINGS] = {
		"all_gather_rail_rings", COLLECTIVE_ALL_GATHER, all_but_own,
		.weighs_nics = true, .lay_out = lay_out_rail_rings, .chunks = a_chunk_each,
		.step = ring_all_gather_step, .outline = ring_all_gather_outline,
	},
	[REDUCE_SCATTER_RAIL_RINGS] = {
		"reduce_scatter_rail_rings", COLLECTIVE_REDUCE_SCATTER, all_but_own,
		.weighs_nics = true, .lay_out = lay_out_rail_rings, .chunks = a_chunk_each,
		.step = ring_reduce_scatter_step, .outline = ring_reduce_scatter_outline,
	},
	[ALL_REDUCE_HIERARCHICAL] = {
		"all_reduce_hierarchical", COLLECTIVE_ALL_REDUCE, twice_all_but_own,
		.weighs_nics = true, .copies_in_phases = true, .lay_out = lay_out_host_rings,
		.chunks = hierarchical_chunks, .step = hierarchical_step,
		.outline = hierarchical_outline,
	},
	[BROADCAST_CHAIN] = {
		"broadcast_chain", COLLECTIVE_BROADCAST, whole, .rooted = true,
		.weighs_nics = true, .lay_out = lay_out_rail_rings, .chunks = pipelines,
		.step = chain_broadcast_step, .outline = chain_broadcast_outline,
	},
	[REDUCE_CHAIN] = {
		"reduce_chain", COLLECTIVE_REDUCE, whole, .rooted = true,
		.weighs_nics = true, .lay_out = lay_out_rail_rings, .chunks = pipelines,
		.step = chain_reduce_step, .outline = chain_reduce_outline,
	},
	[SCATTER_PARALLEL] = {
		"scatter_parallel", COLLECTIVE_SCATTER, all_but_own, .rooted = true,
		.weighs_nics = true, .chunks = a_chunk_each, .step = scatter_step,
	},
	[SENDRECV_RING] = {
		"sendrecv_ring", COLLECTIVE_SEND_RECEIVE, whole,
		.weighs_nics = true, .chunks = one_chunk, .step = send_receive_step,
	},
	[POINT_TO_POINT] = {
		"point_to_point", COLLECTIVE_SEND_RECEIVE, whole,
		.chunks = one_chunk, .step = point_to_point_step,
	},
};
/* clang-format on */

const struct algorithm *algorithm_get(enum algorithm_id id)
{
	return &algorithms[id];
}
