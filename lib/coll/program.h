/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A member of an operation runs one program on each of the algorithm's channels, all at once. A
 * program is a sequence of steps, generated when they are needed. A step sends and receives pieces
 * of a buffer that is cut into chunks, and ends when all of them have. Pieces that a step sends to
 * one peer travel together, as one transfer.
 */

#include "coll/algorithm.h"

/* Items in numbered buckets: bucket b is items[start[b]] up to items[start[b + 1]]. */
struct buckets {
	uint32_t count;
	uint32_t *start;
	uint32_t *items;
};

static inline uint32_t bucket_size(const struct buckets *buckets, uint32_t bucket)
{
	return buckets->start[bucket + 1] - buckets->start[bucket];
}

static inline const uint32_t *bucket_items(const struct buckets *buckets, uint32_t bucket)
{
	return buckets->items + buckets->start[bucket];
}

/* What algorithms know of an operation's members. */
struct group {
	const struct operation *operation;
	const struct algorithm *algorithm;
	uint32_t size;
	/* Members that an interconnect joins, by rising XPU. With none, each is alone on a host. */
	struct buckets hosts;
	uint32_t *host_of;
	struct buckets pairs_from, pairs_to; /* the operation's pairs, by sender and by receiver */
};

void group_init(struct group *group, const struct workload *workload,
                const struct operation *operation);
void group_clear(struct group *group);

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
	uint64_t chunk_bytes;
};

void program_size(struct program *program, uint64_t bytes);
uint64_t program_piece_bytes(const struct program *program, const struct piece *piece);

static inline bool program_step(struct program *program, uint32_t step)
{
	return program->group->algorithm->step(program, step);
}

/* Emit all that the program moves, in a time that does not grow with its length. */
void program_outline(struct program *program);

/* Calls `visit` with every member's sends. It may name a pair more than once. */
void group_traffic(const struct group *group, uint64_t bytes,
                   void (*visit)(void *context, uint32_t from, uint32_t to, uint64_t bytes),
                   void *context);

static inline bool group_shares_host(const struct group *group, uint32_t a, uint32_t b)
{
	return group->host_of[a] == group->host_of[b];
}
