/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/frame_queue.h"

#include <string.h>

#include "base/compiler.h"

#define INSERTION_SORT_LIMIT 96

void queue_store_init(struct queue_store *store, bool is_large)
{
	*store = (struct queue_store){.is_large = is_large};
	arena_init(&store->arena, is_large);
}

void queue_store_clear(struct queue_store *store)
{
	arena_clear(&store->arena);
}

/* Of the smallest block that holds `frames`, which is not 0. */
static inline unsigned size_for(size_t frames)
{
	return 62 - (unsigned)__builtin_clzll(frames + 1);
}

static inline struct frame *take_block(struct queue_store *store, unsigned size)
{
	if (G_UNLIKELY(size >= BLOCK_SIZES))
		return g_new(struct frame, BLOCK_FRAMES(size));

	struct free_block *block = store->free[size];

	if (G_UNLIKELY(!block))
		return arena_take(&store->arena, BLOCK_FRAMES(size) * sizeof(struct frame));
	store->free[size] = block->next;
	prefetch(block->next);
	return (struct frame *)(void *)block;
}

static inline void give_block(struct queue_store *store, const struct frame_queue *queue)
{
	unsigned size = size_for((size_t)(queue->end - queue->start));
	struct free_block *block = (void *)queue->start;

	if (G_UNLIKELY(size >= BLOCK_SIZES)) {
		g_free(block);
		return;
	}
	block->next = store->free[size];
	store->free[size] = block;
}

static inline void move_to_block(struct frame_queue *queue, struct queue_store *store,
                                 unsigned size)
{
	struct frame *start = take_block(store, size), *tail = start;

	if (queue->start) {
		for (const struct frame *frame = queue->head; frame < queue->tail; frame++)
			*tail++ = *frame;
		give_block(store, queue);
	}
	*queue = (struct frame_queue){start, tail, start, start + BLOCK_FRAMES(size)};
}

void frame_queue_make_room(struct frame_queue *queue, struct queue_store *store, size_t count)
{
	/* Room for half as many again keeps the cost of moving constant for each frame. */
	move_to_block(queue, store, size_for(frame_queue_length(queue) * 3 / 2 + count));
}

void frame_queue_append(struct frame_queue *queue, struct queue_store *store,
                        const struct frame *frames, size_t count)
{
	if (!count)
		return;
	if ((size_t)(queue->end - queue->tail) < count)
		frame_queue_make_room(queue, store, count);
	memcpy(queue->tail, frames, count * sizeof(*frames));
	queue->tail += count;
}

void frame_queue_clear(struct frame_queue *queue, struct queue_store *store)
{
	if (queue->start)
		give_block(store, queue);
	*queue = (struct frame_queue){0};
}

void frame_queue_shrink(struct frame_queue *queue, struct queue_store *store)
{
	if (frame_queue_is_empty(queue))
		frame_queue_clear(queue, store);
	else
		move_to_block(queue, store, 0);
}

static int compare_times(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	const struct frame *first = a, *second = b;

	return (first->time > second->time) - (first->time < second->time);
}

void frame_queue_sort(struct frame_queue *queue, struct frame *first)
{
	if (queue->tail - first > INSERTION_SORT_LIMIT) {
		g_qsort_with_data(first, (int)(queue->tail - first), sizeof(*first), compare_times,
		                  NULL);
		return;
	}
	for (struct frame *next = first + 1; next < queue->tail; next++) {
		struct frame moved = *next, *place = next;

		for (; place > first && place[-1].time > moved.time; place--)
			*place = place[-1];
		*place = moved;
	}
}
