/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Frames by value, in one piece of memory that grows to the most it has had to hold. */

#include <stdbool.h>

#include <glib.h>

#include "wire/frame.h"

struct frame_queue {
	struct frame *head, *tail; /* the first frame, and one past the last */
	struct frame *start, *end; /* of the memory */
};

void frame_queue_make_room(struct frame_queue *queue, size_t count);
void frame_queue_append(struct frame_queue *queue, const struct frame *frames, size_t count);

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

static inline bool frame_queue_was_used(const struct frame_queue *queue)
{
	return queue->start;
}

static inline time_ps frame_queue_time(const struct frame_queue *queue)
{
	return frame_queue_is_empty(queue) ? TIME_NEVER : queue->head->time;
}

/* The place for one more frame, which the caller fills. */
static inline struct frame *frame_queue_push(struct frame_queue *queue)
{
	if (G_UNLIKELY(queue->tail == queue->end))
		frame_queue_make_room(queue, 1);
	return queue->tail++;
}

/* An empty queue starts over, so that a quiet link keeps to the same few cache lines. */
static inline void frame_queue_pop(struct frame_queue *queue, size_t count)
{
	queue->head += count;
	if (frame_queue_is_empty(queue))
		queue->head = queue->tail = queue->start;
}
