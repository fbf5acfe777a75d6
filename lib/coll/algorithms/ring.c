/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chunks go round the ring, one hop a turn. They are reduced for n - 1 turns, which leaves chunk p
 * complete at position p, and then copied for n - 1 more. Program 1 runs the other way round, on
 * the second half of the buffer.
 */

#include "coll/algorithms/steps.h"

struct ring {
	uint32_t size, position, next, previous, first_chunk;
};

static struct ring ring_of(const struct program *program)
{
	uint32_t size = program->group->size, self = program->member;
	uint32_t after = (self + 1) % size, before = (self + size - 1) % size;

	if (program->index == 0)
		return (struct ring){size, self, after, before, 0};
	return (struct ring){size, size - 1 - self, before, after, size};
}

static uint32_t chunk_behind(struct ring ring, uint32_t distance)
{
	return ring.first_chunk + (ring.position + 2 * ring.size - distance) % ring.size;
}

static bool take_turn(struct program *program, uint32_t turn)
{
	struct ring ring = ring_of(program);

	if (turn >= 2 * (ring.size - 1))
		return false;
	move_chunks(program, PIECE_SEND, ring.next, chunk_behind(ring, turn + 1), 1);
	move_chunks(program, turn < ring.size - 1 ? PIECE_REDUCE : PIECE_COPY, ring.previous,
	            chunk_behind(ring, turn + 2), 1);
	return true;
}

bool ring_reduce_scatter_step(struct program *program, uint32_t step)
{
	return step < program->group->size - 1 && take_turn(program, step);
}

bool ring_all_gather_step(struct program *program, uint32_t step)
{
	return take_turn(program, program->group->size - 1 + step);
}

bool ring_all_reduce_step(struct program *program, uint32_t step)
{
	return take_turn(program, step);
}

static void move_all_but(struct program *program, enum piece_action action, uint32_t distance)
{
	struct ring ring = ring_of(program);
	uint32_t peer = action == PIECE_SEND ? ring.next : ring.previous;
	uint32_t kept = chunk_behind(ring, distance), end = ring.first_chunk + ring.size;

	if (kept > ring.first_chunk)
		move_chunks(program, action, peer, ring.first_chunk, kept - ring.first_chunk);
	if (kept + 1 < end)
		move_chunks(program, action, peer, kept + 1, end - kept - 1);
}

void ring_reduce_scatter_outline(struct program *program)
{
	move_all_but(program, PIECE_SEND, 0);
	move_all_but(program, PIECE_REDUCE, 1);
}

void ring_all_gather_outline(struct program *program)
{
	move_all_but(program, PIECE_SEND, program->group->size - 1);
	move_all_but(program, PIECE_COPY, 0);
}

void ring_all_reduce_outline(struct program *program)
{
	ring_reduce_scatter_outline(program);
	ring_all_gather_outline(program);
}
