/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Broadcast and reduce as NCCL runs them: each ring is cut at the root, and its part of the buffer
 * moves along that chain as a pipeline. A member sends on in one step what it got in the last.
 */

#include "coll/algorithms/ring.h"
#include "coll/algorithms/steps.h"

struct chain {
	enum piece_action action;
	uint32_t previous, next; /* NO_INDEX at the ends */
	uint32_t first_chunk, depth;
};

static struct chain chain_of(const struct program *program, enum piece_action action)
{
	struct ring ring = ring_of(program);
	uint32_t depth = program->chunks / program->group->program_count;
	bool is_root = program->member == ROOT;
	bool is_first = action == PIECE_COPY ? is_root : ring.previous == ROOT;
	bool is_last = action == PIECE_COPY ? ring.next == ROOT : is_root;

	return (struct chain){action, is_first ? NO_INDEX : ring.previous,
	                      is_last ? NO_INDEX : ring.next, program->index * depth, depth};
}

static bool chain_step(struct program *program, struct chain chain, uint32_t step)
{
	if (step > chain.depth)
		return false;
	if (chain.next != NO_INDEX && step > 0)
		move_chunks(program, PIECE_SEND, chain.next, chain.first_chunk + step - 1, 1);
	if (chain.previous != NO_INDEX && step < chain.depth)
		move_chunks(program, chain.action, chain.previous, chain.first_chunk + step, 1);
	return true;
}

static void chain_outline(struct program *program, struct chain chain)
{
	if (chain.next != NO_INDEX)
		move_chunks(program, PIECE_SEND, chain.next, chain.first_chunk, chain.depth);
	if (chain.previous != NO_INDEX)
		move_chunks(program, chain.action, chain.previous, chain.first_chunk, chain.depth);
}

bool chain_broadcast_step(struct program *program, uint32_t step)
{
	return chain_step(program, chain_of(program, PIECE_COPY), step);
}

bool chain_reduce_step(struct program *program, uint32_t step)
{
	return chain_step(program, chain_of(program, PIECE_REDUCE), step);
}

void chain_broadcast_outline(struct program *program)
{
	chain_outline(program, chain_of(program, PIECE_COPY));
}

void chain_reduce_outline(struct program *program)
{
	chain_outline(program, chain_of(program, PIECE_REDUCE));
}
