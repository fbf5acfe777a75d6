/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One thread's free header buffers. A buffer may be returned to any pool of the same fabric. */

#include "fabric/arena.h"
#include "fabric/switch.h"

struct pool {
	uint8_t **top, **start, **end; /* a stack that grows down from `end` */
	size_t buffer_bytes, created;
	struct arena slabs;
};

void pool_init(struct pool *pool, size_t buffer_bytes, bool is_large);
void pool_clear(struct pool *pool);
struct frame_hooks pool_hooks(struct pool *pool);

/* Free its memory. No buffer of the fabric may be in use, and its other pools must do the same. */
void pool_empty(struct pool *pool);

/* Adds at least POOL_SLAB_BUFFERS. */
#define POOL_SLAB_BUFFERS 256
void pool_refill(struct pool *pool);
void pool_make_room(struct pool *pool, size_t count);

/* Traffic in one direction would otherwise pile buffers up at its receiver. */
void pool_even_out(struct pool *a, struct pool *b);

static inline size_t pool_available(const struct pool *pool)
{
	return (size_t)(pool->end - pool->top);
}

static inline void pool_put(struct pool *pool, const struct frame *frames, size_t count)
{
	if (G_UNLIKELY((size_t)(pool->top - pool->start) < count))
		pool_make_room(pool, count);
	pool->top -= count;
	for (size_t i = 0; i < count; i++)
		pool->top[i] = frames[i].data;
}
