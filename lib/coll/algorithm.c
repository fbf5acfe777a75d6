/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/algorithm.h"

#include "coll/algorithms/steps.h"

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

static uint32_t one_chunk(uint32_t members, uint64_t bytes)
{
	(void)members, (void)bytes;
	return 1;
}

static uint32_t a_chunk_each(uint32_t members, uint64_t bytes)
{
	(void)bytes;
	return members;
}

static uint32_t two_chunks_each(uint32_t members, uint64_t bytes)
{
	(void)bytes;
	return 2 * members;
}

/* clang-format off */
static const struct algorithm algorithms[ALGORITHM_COUNT] = {
	[ALL_TO_ALL_PARALLEL] = {
		"all_to_all_parallel", all_but_own,
		.program_count = 1, .chunks = a_chunk_each, .step = all_to_all_step,
	},
	[ALL_TO_ALL_PXN] = {
		"all_to_all_pxn", all_but_own,
		.program_count = 1, .chunks = a_chunk_each, .step = pxn_step,
	},
	[ALL_REDUCE_UNIDIRECTIONAL_RING] = {
		"all_reduce_unidirectional_ring", twice_all_but_own,
		.program_count = 1, .chunks = a_chunk_each, .step = ring_all_reduce_step,
		.outline = ring_all_reduce_outline,
	},
	[ALL_REDUCE_BIDIRECTIONAL_RING] = {
		"all_reduce_bidirectional_ring", twice_all_but_own,
		.program_count = 2, .chunks = two_chunks_each, .step = ring_all_reduce_step,
		.outline = ring_all_reduce_outline,
	},
	[ALL_REDUCE_VECTOR_HALVING_DOUBLING] = {
		"all_reduce_vector_halving_doubling", twice_all_but_own,
		.program_count = 1, .chunks = halving_doubling_chunks, .step = halving_doubling_step,
	},
	[ALL_REDUCE_DOUBLE_BINARY_TREE] = {
		"all_reduce_double_binary_tree", twice_all_but_own,
		.program_count = 2, .chunks = double_tree_chunks, .step = double_tree_step,
		.outline = double_tree_outline,
	},
	[ALL_GATHER_RING] = {
		"all_gather_ring", all_but_own,
		.program_count = 1, .chunks = a_chunk_each, .step = ring_all_gather_step,
		.outline = ring_all_gather_outline,
	},
	[REDUCE_SCATTER_RING] = {
		"reduce_scatter_ring", all_but_own,
		.program_count = 1, .chunks = a_chunk_each, .step = ring_reduce_scatter_step,
		.outline = ring_reduce_scatter_outline,
	},
	[BROADCAST_PARALLEL] = {
		"broadcast_parallel", whole, .rooted = true,
		.program_count = 1, .chunks = one_chunk, .step = broadcast_step,
	},
	[GATHER_PARALLEL] = {
		"gather_parallel", all_but_own, .rooted = true,
		.program_count = 1, .chunks = a_chunk_each, .step = gather_step,
	},
	[POINT_TO_POINT] = {
		"point_to_point", whole,
		.program_count = 1, .chunks = one_chunk, .step = point_to_point_step,
	},
};
/* clang-format on */

const struct algorithm *algorithm_get(enum algorithm_id id)
{
	return &algorithms[id];
}
