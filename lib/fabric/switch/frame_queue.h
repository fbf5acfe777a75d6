/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Frames by value, in one block of memory. In a fabric that outgrows the cache, a queue gives its
 * block back once it is nearly empty, and the next queue to fill takes it while it is still cached.
 */

#include <stdbool.h>

#include <glib.h>

#include "fabric/arena.h"
#include "wire/frame.h"

/* Each size is an odd number of cache lines, so that blocks begin in every set of the cache. */
#define BLOCK_FRAMES(size) (((size_t)4 << (size)) - 2)
#define BLOCK_SIZES 6 /* larger blocks come from the heap, and go back to it */

/* The blocks of the queues that one thread works on. */
struct queue_store {
	struct free_block {
		struct free_block *next;
	} * free[BLOCK_SIZES];
	bool is_large; /* else each queue keeps its block */
	struct arena arena;
};

void queue_store_init(struct queue_store *store, bool is_large);
void queue_store_clear(struct queue_store *store);

struct frame_queue {
	struct frame *head, *tail; /* the first frame, and one past the last */
	struct frame *start, *end; /* of the memory */
};

void frame_queue_make_room(struct frame_queue *queue, struct queue_store *store, size_t count);
void frame_queue_append(struct frame_queue *queue, struct queue_store *store,
                        const struct frame *frames, size_t count);

/* Give up the queue's block, and any frames in it. */
void frame_queue_clear(struct frame_queue *queue, struct queue_store *store);

/* Move the frames, of which there are BLOCK_FRAMES(0) at most, to as little memory as holds them.
 */
void frame_queue_shrink(struct frame_queue *queue, struct queue_store *store);

/* Put the frames from `first` on in time order, keeping the order of equals. */
void frame_queue_sort(struct frame_queue *queue, struct frame *first);

static inline size_t frame_queue_length(const struct frame_queue *queue)
{
	return (size_t)(queue->tail - queue->head);
}

static inline bool frame_queue_is_empty(const struct frame_queue *queue)
{
	return queue->head == queue->tail;
}

static inline time_ps frame_queue_time(const struct frame_queue *queue)
{
	return frame_queue_is_empty(queue) ? TIME_NEVER : queue->head->time;
}

/* The place for one more frame, which the caller fills. */
static inline struct frame *frame_queue_push(struct frame_queue *queue, struct queue_store *store)
{
	if (G_UNLIKELY(queue->tail == queue->end))
		frame_queue_make_room(queue, store, 1);
	return queue->tail++;
}

/* An empty queue starts over, so that a quiet link keeps to the same few cache lines. */
static inline void frame_queue_pop(struct frame_queue *queue, size_t count)
{
	queue->head += count;
	if (frame_queue_is_empty(queue))
		queue->head = queue->tail = queue->start;
}

/* Pop, and start over if few frames are left. Views of the queue's frames become invalid. */
static inline void frame_queue_consume(struct frame_queue *queue, struct queue_store *store,
                                       size_t count)
{
	if (!count)
		return;
	queue->head += count;
	if (frame_queue_length(queue) > BLOCK_FRAMES(0))
		return;
	if (store->is_large) {
		frame_queue_shrink(queue, store);
		return;
	}

	struct frame *tail = queue->start;

	for (const struct frame *frame = queue->head; frame < queue->tail; frame++)
		*tail++ = *frame;
	queue->head = queue->start;
	queue->tail = tail;
}
