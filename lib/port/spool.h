/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Messages of any length from one thread to one other, read in place. */

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct spool {
	uint8_t *bytes;
	size_t size;
	alignas(64) atomic_size_t written;
	size_t reserved_end;
	alignas(64) atomic_size_t read;
};

/* `size` is a power of two. */
void spool_init(struct spool *spool, size_t size);
void spool_clear(struct spool *spool);

/* For the writer. Each message takes up to 15 bytes more, and one may be wasted at the end. */
size_t spool_room(const struct spool *spool);
void *spool_reserve(struct spool *spool, size_t length);
void spool_commit(struct spool *spool);

/* For the reader: the oldest message or NULL, and the end of its use. */
void *spool_peek(struct spool *spool);
void spool_pop(struct spool *spool);
