/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/event_heap.h"

#include <stdbool.h>

#include <glib.h>

void event_heap_init(struct event_heap *heap, uint32_t sources)
{
	*heap = (struct event_heap){g_new(struct event, sources), g_new(uint32_t, sources), 0};
	for (uint32_t i = 0; i < sources; i++)
		heap->places[i] = NO_INDEX;
}

void event_heap_clear(struct event_heap *heap)
{
	g_free(heap->events);
	g_free(heap->places);
}

static bool before(struct event a, struct event b)
{
	return a.time < b.time || (a.time == b.time && a.source < b.source);
}

static void put(struct event_heap *heap, uint32_t place, struct event event)
{
	heap->events[place] = event;
	heap->places[event.source] = place;
}

/* Fill the hole at `place` with the event, which may belong above or below it. */
static void sift(struct event_heap *heap, uint32_t place, struct event event)
{
	for (; place && before(event, heap->events[(place - 1) / 2]); place = (place - 1) / 2)
		put(heap, place, heap->events[(place - 1) / 2]);
	for (uint32_t child; (child = 2 * place + 1) < heap->count; place = child) {
		child += child + 1 < heap->count &&
		         before(heap->events[child + 1], heap->events[child]);
		if (!before(heap->events[child], event))
			break;
		put(heap, place, heap->events[child]);
	}
	put(heap, place, event);
}

void event_heap_set(struct event_heap *heap, uint32_t source, time_ps time)
{
	uint32_t place = heap->places[source];

	if (time != TIME_NEVER) {
		sift(heap, place == NO_INDEX ? heap->count++ : place, (struct event){time, source});
	} else if (place != NO_INDEX) {
		heap->places[source] = NO_INDEX;
		if (place < --heap->count)
			sift(heap, place, heap->events[heap->count]);
	}
}

void event_heap_empty(struct event_heap *heap)
{
	while (heap->count)
		heap->places[heap->events[--heap->count].source] = NO_INDEX;
}
