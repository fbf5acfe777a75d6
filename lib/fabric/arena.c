/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/arena.h"

#include "base/compiler.h"
#include "base/pages.h"

#define SMALL_CHUNK_BYTES (32 << 10)

struct chunk {
	void *memory;
	size_t bytes;
};

static void free_chunk(void *element)
{
	const struct chunk *chunk = element;

	pages_free(chunk->memory, chunk->bytes);
}

void arena_init(struct arena *arena, bool is_large)
{
	*arena = (struct arena){.chunk_bytes = is_large ? HUGE_PAGE_BYTES : SMALL_CHUNK_BYTES,
	                        .chunks = g_array_new(false, false, sizeof(struct chunk))};
	g_array_set_clear_func(arena->chunks, free_chunk);
}

void arena_clear(struct arena *arena)
{
	g_array_unref(arena->chunks);
}

void *arena_take(struct arena *arena, size_t bytes)
{
	bytes = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
	if (bytes > arena->left || !arena->next) {
		arena->left = MAX(bytes, arena->chunk_bytes);
		arena->next = pages_new(arena->left);
		g_array_append_vals(arena->chunks, &(struct chunk){arena->next, arena->left}, 1);
	}
	arena->left -= bytes;
	arena->next += bytes;
	return arena->next - bytes;
}

void arena_empty(struct arena *arena)
{
	g_array_set_size(arena->chunks, 0);
	arena->next = NULL;
}
