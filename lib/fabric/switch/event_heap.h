/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The next event of each of a fixed number of sources: earliest first, then lowest source. */

#include "base/index.h"
#include "base/time.h"

struct event {
	time_ps time;
	uint32_t source;
};

struct event_heap {
	struct event *events;
	uint32_t *places; /* of each source in events, or NO_INDEX */
	uint32_t count;
};

void event_heap_init(struct event_heap *heap, uint32_t sources);
void event_heap_clear(struct event_heap *heap);

/* TIME_NEVER takes the source out. */
void event_heap_set(struct event_heap *heap, uint32_t source, time_ps time);

/* Take every source out. */
void event_heap_empty(struct event_heap *heap);

static inline time_ps event_heap_time(const struct event_heap *heap)
{
	return heap->count ? heap->events[0].time : TIME_NEVER;
}
