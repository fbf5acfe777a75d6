/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/spool.h"

#include <glib.h>

/* Each message follows a word with its whole size. A size of 0 says to go on from the start. */
#define WORD sizeof(uint64_t)

static uint64_t *word_at(const struct spool *spool, size_t position)
{
	return (uint64_t *)(spool->bytes + (position & (spool->size - 1)));
}

static size_t bytes_to_end(const struct spool *spool, size_t position)
{
	return spool->size - (position & (spool->size - 1));
}

void spool_init(struct spool *spool, size_t size)
{
	*spool = (struct spool){.bytes = g_malloc(size), .size = size};
}

void spool_clear(struct spool *spool)
{
	g_free(spool->bytes);
}

size_t spool_room(const struct spool *spool)
{
	return spool->size - (atomic_load_explicit(&spool->written, memory_order_relaxed) -
	                      atomic_load_explicit(&spool->read, memory_order_acquire));
}

void *spool_reserve(struct spool *spool, size_t length)
{
	size_t position = atomic_load_explicit(&spool->written, memory_order_relaxed);
	size_t size = WORD + (length + WORD - 1) / WORD * WORD;
	size_t skipped = bytes_to_end(spool, position) < size ? bytes_to_end(spool, position) : 0;

	if (spool_room(spool) < skipped + size)
		return NULL;
	*word_at(spool, position) = 0;
	position += skipped;
	*word_at(spool, position) = size;
	spool->reserved_end = position + size;
	return word_at(spool, position) + 1;
}

void spool_commit(struct spool *spool)
{
	atomic_store_explicit(&spool->written, spool->reserved_end, memory_order_release);
}

static size_t oldest(const struct spool *spool)
{
	size_t position = atomic_load_explicit(&spool->read, memory_order_relaxed);

	return *word_at(spool, position) ? position : position + bytes_to_end(spool, position);
}

void *spool_peek(struct spool *spool)
{
	if (atomic_load_explicit(&spool->read, memory_order_relaxed) ==
	    atomic_load_explicit(&spool->written, memory_order_acquire))
		return NULL;
	return word_at(spool, oldest(spool)) + 1;
}

void spool_pop(struct spool *spool)
{
	size_t position = oldest(spool);

	atomic_store_explicit(&spool->read, position + *word_at(spool, position),
	                      memory_order_release);
}
