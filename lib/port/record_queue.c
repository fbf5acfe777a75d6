/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/record_queue.h"

#include <glib.h>

/* Each message follows a word with its whole size. A size of 0 says to go on from the start. */
#define WORD sizeof(uint64_t)

static uint64_t *word_at(const struct record_queue *queue, size_t position)
{
	return (uint64_t *)(queue->bytes + (position & (queue->size - 1)));
}

static size_t bytes_to_end(const struct record_queue *queue, size_t position)
{
	return queue->size - (position & (queue->size - 1));
}

void record_queue_init(struct record_queue *queue, size_t size)
{
	*queue = (struct record_queue){.bytes = g_malloc(size), .size = size};
}

void record_queue_clear(struct record_queue *queue)
{
	g_free(queue->bytes);
}

size_t record_queue_room(const struct record_queue *queue)
{
	return queue->size - (atomic_load_explicit(&queue->written, memory_order_relaxed) -
	                      atomic_load_explicit(&queue->read, memory_order_acquire));
}

void *record_queue_reserve(struct record_queue *queue, size_t length)
{
	size_t position = atomic_load_explicit(&queue->written, memory_order_relaxed);
	size_t size = WORD + (length + WORD - 1) / WORD * WORD;
	size_t skipped = bytes_to_end(queue, position) < size ? bytes_to_end(queue, position) : 0;

	if (record_queue_room(queue) < skipped + size)
		return NULL;
	*word_at(queue, position) = 0;
	position += skipped;
	*word_at(queue, position) = size;
	queue->reserved_end = position + size;
	return word_at(queue, position) + 1;
}

void record_queue_commit(struct record_queue *queue)
{
	atomic_store_explicit(&queue->written, queue->reserved_end, memory_order_release);
}

static size_t oldest(const struct record_queue *queue)
{
	size_t position = atomic_load_explicit(&queue->read, memory_order_relaxed);

	return *word_at(queue, position) ? position : position + bytes_to_end(queue, position);
}

void *record_queue_peek(struct record_queue *queue)
{
	if (atomic_load_explicit(&queue->read, memory_order_relaxed) ==
	    atomic_load_explicit(&queue->written, memory_order_acquire))
		return NULL;
	return word_at(queue, oldest(queue)) + 1;
}

void record_queue_pop(struct record_queue *queue)
{
	size_t position = oldest(queue);

	atomic_store_explicit(&queue->read, position + *word_at(queue, position),
	                      memory_order_release);
}
