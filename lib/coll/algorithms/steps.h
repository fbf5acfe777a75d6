/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The functions behind the table of algorithms. */

#include "coll/program.h"

static inline void move_chunks(struct program *program, enum piece_action action, uint32_t peer,
                               uint32_t first, uint32_t count)
{
	program->emit(program, &(struct piece){action, peer, first, count, 0, false});
}

static inline uint32_t floor_log2(uint32_t x)
{
	return 31 - (uint32_t)__builtin_clz(x);
}

bool all_to_all_step(struct program *program, uint32_t step);
bool broadcast_step(struct program *program, uint32_t step);
bool gather_step(struct program *program, uint32_t step);
bool point_to_point_step(struct program *program, uint32_t step);

bool pxn_step(struct program *program, uint32_t step);

bool ring_reduce_scatter_step(struct program *program, uint32_t step);
bool ring_all_gather_step(struct program *program, uint32_t step);
bool ring_all_reduce_step(struct program *program, uint32_t step);
void ring_reduce_scatter_outline(struct program *program);
void ring_all_gather_outline(struct program *program);
void ring_all_reduce_outline(struct program *program);

uint32_t halving_doubling_chunks(uint32_t members, uint64_t bytes);
bool halving_doubling_step(struct program *program, uint32_t step);

uint32_t double_tree_chunks(uint32_t members, uint64_t bytes);
bool double_tree_step(struct program *program, uint32_t step);
void double_tree_outline(struct program *program);
