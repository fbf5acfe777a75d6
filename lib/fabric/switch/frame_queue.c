/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/frame_queue.h"

#include <string.h>

#define LEAST_CAPACITY 16
#define INSERTION_SORT_LIMIT 96

void frame_queue_make_room(struct frame_queue *queue, size_t count)
{
	size_t length = frame_queue_length(queue), capacity = (size_t)(queue->end - queue->start);

	if (length)
		memmove(queue->start, queue->head, length * sizeof(struct frame));
	/* Room for as many again as were moved keeps the cost of moving constant for each frame. */
	if (2 * length + count > capacity) {
		capacity = MAX(MAX(2 * length + count, capacity + capacity / 2), LEAST_CAPACITY);
		queue->start = g_renew(struct frame, queue->start, capacity);
		queue->end = queue->start + capacity;
	}
	queue->head = queue->start;
	queue->tail = queue->start + length;
}

void frame_queue_append(struct frame_queue *queue, const struct frame *frames, size_t count)
{
	if (!count)
		return;
	if ((size_t)(queue->end - queue->tail) < count)
		frame_queue_make_room(queue, count);
	memcpy(queue->tail, frames, count * sizeof(*frames));
	queue->tail += count;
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
