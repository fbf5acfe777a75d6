/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Vector halving with distance doubling, and then the reverse, among the largest power of two of
 * the members. Each of the others first hands its buffer to a partner, and last gets the result.
 */

#include "coll/algorithms/steps.h"

uint32_t halving_doubling_chunks(const struct group *group, uint64_t bytes)
{
	(void)bytes;
	return UINT32_C(1) << floor_log2(group->size);
}

/* The first of the chunks that a member holds after the exchange at this level. */
static uint32_t first_kept(uint32_t chunks, uint32_t member, uint32_t level)
{
	uint32_t first = 0;

	for (uint32_t bit = 0; bit <= level; bit++)
		if (member >> bit & 1)
			first += chunks >> (bit + 1);
	return first;
}

static void exchange(struct program *program, uint32_t level, bool halving)
{
	uint32_t peer = program->member ^ UINT32_C(1) << level;
	uint32_t count = program->chunks >> (level + 1);
	uint32_t own = first_kept(program->chunks, program->member, level);
	uint32_t other = first_kept(program->chunks, peer, level);

	move_chunks(program, PIECE_SEND, peer, halving ? other : own, count);
	move_chunks(program, halving ? PIECE_REDUCE : PIECE_COPY, peer, halving ? own : other,
	            count);
}

bool halving_doubling_step(struct program *program, uint32_t step)
{
	uint32_t core = program->chunks, levels = floor_log2(core), last = 2 * levels + 1;
	uint32_t partner = program->member ^ core;
	bool in_core = program->member < core;

	if (core == program->group->size)
		step++;
	if (step > last)
		return false;
	if (step == 0 && partner < program->group->size)
		move_chunks(program, in_core ? PIECE_REDUCE : PIECE_SEND, partner, 0, core);
	else if (step == last && partner < program->group->size)
		move_chunks(program, in_core ? PIECE_SEND : PIECE_COPY, partner, 0, core);
	else if (step > 0 && step < last && in_core)
		exchange(program, step <= levels ? step - 1 : last - 1 - step, step <= levels);
	return true;
}
