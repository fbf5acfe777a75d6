/* SPDX-License-Identifier: BSD-3-Clause */
/* The algorithms of one step, in which everything is sent at once. */

#include "coll/algorithms/steps.h"

/* Chunk d of a member's buffer is for member d. */
bool all_to_all_step(struct program *program, uint32_t step)
{
	uint32_t self = program->member, size = program->group->size;

	if (step > 0)
		return false;
	for (uint32_t distance = 1; distance < size; distance++) {
		uint32_t to = (self + distance) % size, from = (self + size - distance) % size;

		program->emit(program, &(struct piece){PIECE_SEND, to, to, 1, self, false});
		program->emit(program, &(struct piece){PIECE_COPY, from, self, 1, from, false});
	}
	return true;
}

bool broadcast_step(struct program *program, uint32_t step)
{
	if (step > 0)
		return false;
	if (program->member != ROOT)
		move_chunks(program, PIECE_COPY, ROOT, 0, 1);
	else
		for (uint32_t peer = 1; peer < program->group->size; peer++)
			move_chunks(program, PIECE_SEND, peer, 0, 1);
	return true;
}

bool gather_step(struct program *program, uint32_t step)
{
	if (step > 0)
		return false;
	if (program->member != ROOT)
		move_chunks(program, PIECE_SEND, ROOT, program->member, 1);
	else
		for (uint32_t peer = 1; peer < program->group->size; peer++)
			move_chunks(program, PIECE_COPY, peer, peer, 1);
	return true;
}

bool scatter_step(struct program *program, uint32_t step)
{
	if (step > 0)
		return false;
	if (program->member != ROOT)
		move_chunks(program, PIECE_COPY, ROOT, program->member, 1);
	else
		for (uint32_t peer = 1; peer < program->group->size; peer++)
			move_chunks(program, PIECE_SEND, peer, peer, 1);
	return true;
}

/* Each member's whole buffer goes to the next. */
bool send_receive_step(struct program *program, uint32_t step)
{
	uint32_t self = program->member, size = program->group->size;
	uint32_t to = (self + 1) % size, from = (self + size - 1) % size;

	if (step > 0 || size == 1)
		return false;
	program->emit(program, &(struct piece){PIECE_SEND, to, 0, 1, self, false});
	program->emit(program, &(struct piece){PIECE_COPY, from, 0, 1, from, false});
	return true;
}

bool point_to_point_step(struct program *program, uint32_t step)
{
	const struct group *group = program->group;
	uint32_t self = program->member;

	if (step > 0)
		return false;
	for (uint32_t i = 0; i < bucket_size(&group->pairs_from, self); i++) {
		uint32_t to = group->pairs[bucket_items(&group->pairs_from, self)[i]].receiver;

		program->emit(program, &(struct piece){PIECE_SEND, to, 0, 1, self, false});
	}
	for (uint32_t i = 0; i < bucket_size(&group->pairs_to, self); i++) {
		uint32_t from = group->pairs[bucket_items(&group->pairs_to, self)[i]].sender;

		program->emit(program, &(struct piece){PIECE_COPY, from, 0, 1, from, false});
	}
	return true;
}
