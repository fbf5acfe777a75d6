/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Memory that is taken piece by piece and freed all at once, so that it can be in huge pages. */

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

struct arena {
	uint8_t *next;
	size_t left, chunk_bytes;
	GArray *chunks;
};

/* A large one takes a huge page at a time. */
void arena_init(struct arena *arena, bool is_large);
void arena_clear(struct arena *arena);

/* Zeroed, and aligned to a cache line. */
void *arena_take(struct arena *arena, size_t bytes);

/* Free all that was taken. */
void arena_empty(struct arena *arena);
