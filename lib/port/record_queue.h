/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Messages of any length from one thread to one other, read in place. */

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct record_queue {
	uint8_t *bytes;
	size_t size;
	alignas(64) atomic_size_t written;
	size_t reserved_end;
	alignas(64) atomic_size_t read;
};

/* `size` is a power of two. */
void record_queue_init(struct record_queue *queue, size_t size);
void record_queue_clear(struct record_queue *queue);

/* For the writer. Each message takes up to 15 bytes more, and one may be wasted at the end. */
size_t record_queue_room(const struct record_queue *queue);
void *record_queue_reserve(struct record_queue *queue, size_t length);
void record_queue_commit(struct record_queue *queue);

/* For the reader: the oldest message or NULL, and the end of its use. */
void *record_queue_peek(struct record_queue *queue);
void record_queue_pop(struct record_queue *queue);
