/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A binary heap of deadlines. A member embeds a uint32_t, its slot, which is 0 when it is out. */

#include <stdbool.h>

#include "base/time.h"

struct heap_entry {
	time_ps at;
	uint32_t *slot;
};

struct heap {
	struct heap_entry *entries; /* from index 1 */
	uint32_t count;
	uint32_t members;
	uint32_t capacity;
};

/* Make room for one more member. Nothing else allocates. */
void heap_reserve(struct heap *heap);

/* Take a member out for good, and give back its room. */
void heap_release(struct heap *heap, uint32_t *slot);
void heap_clear(struct heap *heap);

/* Insert the member, or move it. */
void heap_set(struct heap *heap, uint32_t *slot, time_ps at);
void heap_remove(struct heap *heap, uint32_t *slot);

static inline time_ps heap_earliest(const struct heap *heap)
{
	return heap->count ? heap->entries[1].at : TIME_NEVER;
}

static inline uint32_t *heap_pop(struct heap *heap)
{
	uint32_t *slot = heap->entries[1].slot;

	heap_remove(heap, slot);
	return slot;
}
