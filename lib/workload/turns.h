/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Calls that wait for their turns, by their sequence numbers. It is all zeros at first. */

#include "coll/node.h"

struct turns {
	uint32_t sequence; /* whose turn it is */
	uint32_t capacity; /* a power of two */
	struct turn {
		struct node *calls; /* linked by `next` */
		uint32_t count;
	} * ring;
};

static inline struct turn turn_at(const struct turns *turns, uint32_t sequence)
{
	return turns->capacity ? turns->ring[sequence & (turns->capacity - 1)] : (struct turn){0};
}

static inline void turns_grow(struct turns *turns)
{
	uint32_t capacity = MAX(2 * turns->capacity, 1);
	struct turn *ring = g_new0(struct turn, capacity);

	for (uint32_t sequence = turns->sequence; sequence < turns->sequence + turns->capacity;
	     sequence++)
		ring[sequence & (capacity - 1)] = turn_at(turns, sequence);
	g_free(turns->ring);
	*turns = (struct turns){turns->sequence, capacity, ring};
}

static inline void turns_add(struct turns *turns, uint32_t sequence, struct node *call)
{
	while (sequence - turns->sequence >= turns->capacity)
		turns_grow(turns);

	struct turn *turn = &turns->ring[sequence & (turns->capacity - 1)];

	call->next = turn->calls;
	*turn = (struct turn){call, turn->count + 1};
}

/* Returns the calls whose turn has ended. There is one at least. */
static inline struct node *turns_advance(struct turns *turns)
{
	struct turn *turn = &turns->ring[turns->sequence++ & (turns->capacity - 1)];

	turn->count = 0;
	return g_steal_pointer(&turn->calls);
}
