/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One member's view of a ring, for the algorithms that are built of rings. */

#include <stddef.h>

#include "coll/program.h"

struct ring {
	uint32_t size, position, next, previous;
	uint32_t first_chunk;
	/* The chunk, from the first, that is complete at each position. NULL: its number. */
	const uint32_t *chunk_at;
};

/* The ring of all members that this program runs on. */
struct ring ring_of(const struct program *program);

/* Turns below n - 1 reduce, and the next n - 1 copy. Returns false beyond those. */
bool ring_take_turn(struct program *program, struct ring ring, uint32_t turn);

void ring_outline_reducing(struct program *program, struct ring ring);
void ring_outline_copying(struct program *program, struct ring ring);
