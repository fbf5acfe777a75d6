/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/heap.h"

#include <glib.h>

void heap_reserve(struct heap *heap)
{
	if (++heap->members < heap->capacity)
		return;
	heap->capacity = 2 * heap->members;
	heap->entries = g_renew(struct heap_entry, heap->entries, heap->capacity);
}

void heap_clear(struct heap *heap)
{
	g_free(heap->entries);
	*heap = (struct heap){0};
}

static void place(struct heap *heap, uint32_t index, struct heap_entry entry)
{
	heap->entries[index] = entry;
	*entry.slot = index;
}

static void settle(struct heap *heap, uint32_t index, struct heap_entry entry)
{
	struct heap_entry *entries = heap->entries;

	for (; index > 1 && entry.at < entries[index / 2].at; index /= 2)
		place(heap, index, entries[index / 2]);
	for (uint32_t child; (child = 2 * index) <= heap->count; index = child) {
		child += child < heap->count && entries[child + 1].at < entries[child].at;
		if (entries[child].at >= entry.at)
			break;
		place(heap, index, entries[child]);
	}
	place(heap, index, entry);
}

void heap_set(struct heap *heap, uint32_t *slot, time_ps at)
{
	settle(heap, *slot ? *slot : ++heap->count, (struct heap_entry){at, slot});
}

void heap_remove(struct heap *heap, uint32_t *slot)
{
	uint32_t index = *slot;

	if (!index)
		return;
	*slot = 0;

	struct heap_entry last = heap->entries[heap->count--];

	if (index <= heap->count)
		settle(heap, index, last);
}

void heap_release(struct heap *heap, uint32_t *slot)
{
	heap_remove(heap, slot);
	heap->members--;
}
