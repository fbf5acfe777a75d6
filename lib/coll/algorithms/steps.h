/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The functions behind the table of algorithms. */

#include "coll/program.h"

#define ROOT 0

/* The members of one host, by rail. */
struct host {
	const uint32_t *members;
	uint32_t size;
};

static inline struct host group_host(const struct group *group, uint32_t host)
{
	return (struct host){bucket_items(&group->hosts, host), bucket_size(&group->hosts, host)};
}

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
bool scatter_step(struct program *program, uint32_t step);
bool send_receive_step(struct program *program, uint32_t step);
bool point_to_point_step(struct program *program, uint32_t step);

bool pxn_step(struct program *program, uint32_t step);

bool ring_reduce_scatter_step(struct program *program, uint32_t step);
bool ring_all_gather_step(struct program *program, uint32_t step);
bool ring_all_reduce_step(struct program *program, uint32_t step);
void ring_reduce_scatter_outline(struct program *program);
void ring_all_gather_outline(struct program *program);
void ring_all_reduce_outline(struct program *program);

bool chain_broadcast_step(struct program *program, uint32_t step);
bool chain_reduce_step(struct program *program, uint32_t step);
void chain_broadcast_outline(struct program *program);
void chain_reduce_outline(struct program *program);

uint32_t hierarchical_chunks(const struct group *group, uint64_t bytes);
bool hierarchical_step(struct program *program, uint32_t step);
void hierarchical_outline(struct program *program);

/*
 * Rings of all members, with a program for each: as many as the smallest host has members. On one
 * host, or with one member in each, there is nothing to lay out.
 */
void lay_out_rail_rings(struct group *group);
/* As many rings, of one member of each host. A member's `position` is its host's in all. */
void lay_out_host_rings(struct group *group);

uint32_t halving_doubling_chunks(const struct group *group, uint64_t bytes);
bool halving_doubling_step(struct program *program, uint32_t step);

bool double_tree_step(struct program *program, uint32_t step);
void double_tree_outline(struct program *program);
