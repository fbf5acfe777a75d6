/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/pool.h"

#include <string.h>

#include "base/compiler.h"

#define TOLERATED_SURPLUS 2048

void pool_init(struct pool *pool, size_t buffer_bytes, bool is_large)
{
	*pool = (struct pool){
		.buffer_bytes = (MAX(buffer_bytes, FRAME_HEAD_BYTES) + CACHE_LINE - 1) /
	                        CACHE_LINE * CACHE_LINE,
	};
	arena_init(&pool->slabs, is_large);
}

void pool_clear(struct pool *pool)
{
	arena_clear(&pool->slabs);
	g_free(pool->start);
}

void pool_empty(struct pool *pool)
{
	arena_empty(&pool->slabs);
	g_free(pool->start);
	pool->start = pool->top = pool->end = NULL;
	pool->created = 0;
}

void pool_make_room(struct pool *pool, size_t count)
{
	if ((size_t)(pool->top - pool->start) >= count)
		return;

	size_t held = pool_available(pool), capacity = 2 * (held + count);
	uint8_t **start = g_new(uint8_t *, capacity);

	if (held)
		memcpy(start + capacity - held, pool->top, held * sizeof(*start));
	g_free(pool->start);
	pool->start = start;
	pool->end = start + capacity;
	pool->top = pool->end - held;
}

void pool_refill(struct pool *pool)
{
	uint8_t *slab = arena_take(&pool->slabs, POOL_SLAB_BUFFERS * pool->buffer_bytes);

	pool_make_room(pool, POOL_SLAB_BUFFERS);
	for (size_t i = POOL_SLAB_BUFFERS; i--;)
		*--pool->top = slab + i * pool->buffer_bytes;
	pool->created += POOL_SLAB_BUFFERS;
}

void pool_even_out(struct pool *a, struct pool *b)
{
	struct pool *fuller = pool_available(a) > pool_available(b) ? a : b;
	struct pool *emptier = fuller == a ? b : a;
	size_t count = (pool_available(fuller) - pool_available(emptier)) / 2;

	if (count < TOLERATED_SURPLUS)
		return;
	pool_make_room(emptier, count);
	emptier->top -= count;
	memcpy(emptier->top, fuller->top, count * sizeof(*emptier->top));
	fuller->top += count;
}

static bool allocate(void *context, struct frame *frame)
{
	struct pool *pool = context;

	if (!pool_available(pool))
		pool_refill(pool);
	frame->data = *pool->top++;
	return true;
}

static void release(void *context, const struct frame *frame)
{
	pool_put(context, frame, 1);
}

struct frame_hooks pool_hooks(struct pool *pool)
{
	return (struct frame_hooks){.allocate = allocate, .release = release, .context = pool};
}
