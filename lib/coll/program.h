/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * An algorithm gives each member of a communicator one or more programs, which run at once. A
 * program is a sequence of steps, generated when they are needed. A step sends and receives pieces
 * of a buffer that is cut into chunks, and ends when all of them have. Pieces that a step sends to
 * one peer travel together, as one transfer.
 */

#include "base/buckets.h"
#include "coll/collective.h"
#include "coll/communicator.h"

#define MAX_PROGRAMS 64 /* as many as NCCL has channels */

struct group;
struct program;

struct algorithm {
	const char *name; /* OTG's, as a system or a custom algorithm */
	enum collective collective;
	/* bus_bw / algo_bw, as nccl-tests defines it. */
	double (*bus_factor)(uint32_t members);
	bool rooted; /* all the data crosses the root's link */
	/* Its ideal follows from what each NIC really carries, and not from the bus factor. */
	bool weighs_nics;
	bool copies_in_phases; /* the network is idle while it copies inside hosts */

	bool two_programs;
	/* Optionally, give the group its rings, and perhaps more programs. */
	void (*lay_out)(struct group *group);
	uint32_t (*chunks)(const struct group *group, uint64_t bytes);
	/* Emit the pieces of one step, perhaps none. Returns false beyond the last step. */
	bool (*step)(struct program *program, uint32_t step);
	/* Emit the pieces of all steps, in bulk and in any order. NULL if the steps are few. */
	void (*outline)(struct program *program);
};

struct rank_pair {
	uint32_t sender, receiver; /* places among a communicator's members */
};

/* Rings of one length, one after another. */
struct rings {
	uint32_t count;
	uint32_t *order;    /* the member at each position */
	uint32_t *position; /* of each member */
};

/* What an operation's programs know of its communicator's members. */
struct group {
	const struct algorithm *algorithm;
	uint32_t size, program_count;
	/* Members that an interconnect joins, by rail, then by XPU. With none, each is alone. */
	struct buckets hosts;
	uint32_t *host_of, *rail_of;
	const struct rank_pair *pairs;
	struct buckets pairs_from, pairs_to; /* `pairs`, by sender and by receiver */
	struct rings rings;
	/* Of an uneven all-to-all: where each member's share of a buffer begins, and then 1. */
	double *share_bounds;
	bool returns;
};

enum piece_action {
	PIECE_SEND,
	PIECE_COPY,   /* receive it in place of what is there */
	PIECE_REDUCE, /* receive it and add it to what is there */
};

struct piece {
	enum piece_action action;
	uint32_t peer;
	uint32_t first_chunk, chunk_count;
	uint32_t origin; /* whose buffer it is part of, where members do not share one; else 0 */
	bool relayed;    /* on its way through a PXN relay */
};

struct program {
	const struct group *group;
	uint32_t member, index;
	void (*emit)(struct program *program, const struct piece *piece);

	/* Set by program_size(). The first `long_chunks` chunks have one byte more. */
	uint32_t chunks, long_chunks;
	uint64_t bytes, chunk_bytes;
};

void program_size(struct program *program, uint64_t bytes);
uint64_t program_piece_bytes(const struct program *program, const struct piece *piece);

static inline bool program_step(struct program *program, uint32_t step)
{
	return program->group->algorithm->step(program, step);
}

/* Emit all that the program moves, in a time that does not grow with its length. */
void program_outline(struct program *program);

static inline bool group_shares_host(const struct group *group, uint32_t a, uint32_t b)
{
	return group->host_of[a] == group->host_of[b];
}
