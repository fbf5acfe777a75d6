/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each program reduces half of the buffer up a binary tree and copies the result down, as a
 * pipeline of chunks. Nodes are numbered in order from 1, so a node's level is its count of
 * trailing zeros and the odd ones are leaves. The second tree is the first shifted by one member,
 * which makes a leaf of every inner node.
 */

#include "coll/algorithms/steps.h"

/* Every edge is named by the node at its lower end. */
struct edge {
	uint32_t peer, level;
	bool to_parent;
};

static uint32_t level_of(uint32_t node)
{
	return (uint32_t)__builtin_ctz(node);
}

static uint32_t member_at(const struct program *program, uint32_t node)
{
	return (node - 1 + program->index) % program->group->size;
}

static unsigned find_edges(const struct program *program, struct edge edges[3])
{
	uint32_t size = program->group->size;
	uint32_t node = (program->member + size - program->index) % size + 1;
	uint32_t level = level_of(node), half = (UINT32_C(1) << level) / 2;
	unsigned count = 0;

	if (level < floor_log2(size)) {
		uint32_t parent = node;

		do {
			uint32_t bit = parent & -parent;

			parent = (parent - bit) | bit << 1;
		} while (parent > size);
		edges[count++] = (struct edge){member_at(program, parent), level, true};
	}
	if (half)
		edges[count++] = (struct edge){member_at(program, node - half), level - 1, false};
	while (node + half > size)
		half /= 2;
	if (half)
		edges[count++] =
			(struct edge){member_at(program, node + half), level_of(half), false};
	return count;
}

static void move_up(struct program *program, struct edge edge, uint32_t first, uint32_t count)
{
	move_chunks(program, edge.to_parent ? PIECE_SEND : PIECE_REDUCE, edge.peer, first, count);
}

static void move_down(struct program *program, struct edge edge, uint32_t first, uint32_t count)
{
	move_chunks(program, edge.to_parent ? PIECE_COPY : PIECE_SEND, edge.peer, first, count);
}

bool double_tree_step(struct program *program, uint32_t step)
{
	uint32_t depth = program->chunks / 2, first = program->index * depth;
	uint32_t hops = 2 * floor_log2(program->group->size);
	struct edge edges[3];
	unsigned count = find_edges(program, edges);

	for (unsigned i = 0; i < count; i++) {
		uint32_t up = edges[i].level, down = hops - 1 - edges[i].level;

		if (step >= up && step - up < depth)
			move_up(program, edges[i], first + step - up, 1);
		if (step >= down && step - down < depth)
			move_down(program, edges[i], first + step - down, 1);
	}
	return step < hops + depth - 1;
}

void double_tree_outline(struct program *program)
{
	uint32_t depth = program->chunks / 2, first = program->index * depth;
	struct edge edges[3];
	unsigned count = find_edges(program, edges);

	for (unsigned i = 0; i < count; i++) {
		move_up(program, edges[i], first, depth);
		move_down(program, edges[i], first, depth);
	}
}
