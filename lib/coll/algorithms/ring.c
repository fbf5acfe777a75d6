/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chunks go round the ring, one hop a turn. They are reduced for n - 1 turns, which leaves chunk m
 * complete at member m, and then copied for n - 1 more. Each program has its own part of the buffer
 * and its own ring. Unless the group has rings laid out, program 1 runs the other way round.
 */

#include "coll/algorithms/ring.h"

#include "coll/algorithms/steps.h"

struct ring ring_of(const struct program *program)
{
	const struct rings *rings = &program->group->rings;
	uint32_t size = program->group->size, self = program->member;
	uint32_t first = program->index * size;

	if (rings->count) {
		const uint32_t *order = &rings->order[first];
		uint32_t at = rings->position[first + self];

		return (struct ring){size,  at,   order[(at + 1) % size], order[(at ?: size) - 1],
		                     first, order};
	}

	uint32_t after = (self + 1) % size, before = (self + size - 1) % size;

	if (program->index == 0)
		return (struct ring){size, self, after, before, first, NULL};
	return (struct ring){size, size - 1 - self, before, after, first, NULL};
}

static uint32_t chunk_behind(struct ring ring, uint32_t distance)
{
	uint32_t position = (ring.position + 2 * ring.size - distance) % ring.size;

	return ring.first_chunk + (ring.chunk_at ? ring.chunk_at[position] : position);
}

bool ring_take_turn(struct program *program, struct ring ring, uint32_t turn)
{
	if (turn >= 2 * (ring.size - 1))
		return false;
	move_chunks(program, PIECE_SEND, ring.next, chunk_behind(ring, turn + 1), 1);
	move_chunks(program, turn < ring.size - 1 ? PIECE_REDUCE : PIECE_COPY, ring.previous,
	            chunk_behind(ring, turn + 2), 1);
	return true;
}

bool ring_reduce_scatter_step(struct program *program, uint32_t step)
{
	return step < program->group->size - 1 && ring_take_turn(program, ring_of(program), step);
}

bool ring_all_gather_step(struct program *program, uint32_t step)
{
	return ring_take_turn(program, ring_of(program), program->group->size - 1 + step);
}

bool ring_all_reduce_step(struct program *program, uint32_t step)
{
	return ring_take_turn(program, ring_of(program), step);
}

static void move_all_but(struct program *program, struct ring ring, enum piece_action action,
                         uint32_t distance)
{
	uint32_t peer = action == PIECE_SEND ? ring.next : ring.previous;
	uint32_t kept = chunk_behind(ring, distance), end = ring.first_chunk + ring.size;

	if (kept > ring.first_chunk)
		move_chunks(program, action, peer, ring.first_chunk, kept - ring.first_chunk);
	if (kept + 1 < end)
		move_chunks(program, action, peer, kept + 1, end - kept - 1);
}

void ring_outline_reducing(struct program *program, struct ring ring)
{
	move_all_but(program, ring, PIECE_SEND, 0);
	move_all_but(program, ring, PIECE_REDUCE, 1);
}

void ring_outline_copying(struct program *program, struct ring ring)
{
	move_all_but(program, ring, PIECE_SEND, ring.size - 1);
	move_all_but(program, ring, PIECE_COPY, 0);
}

void ring_reduce_scatter_outline(struct program *program)
{
	ring_outline_reducing(program, ring_of(program));
}

void ring_all_gather_outline(struct program *program)
{
	ring_outline_copying(program, ring_of(program));
}

void ring_all_reduce_outline(struct program *program)
{
	ring_reduce_scatter_outline(program);
	ring_all_gather_outline(program);
}
