/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Callbacks in a heap of deadlines, which grows with the most that are set at once. */

#include "base/compiler.h"
#include "base/heap.h"

struct timer {
	uint32_t slot;
	void (*fire)(struct timer *timer, time_ps now);
};

static inline void timer_set(struct heap *timers, struct timer *timer, time_ps due)
{
	if (timers->members == timers->count)
		heap_reserve(timers);
	heap_set(timers, &timer->slot, due);
}

static inline void timer_cancel(struct heap *timers, struct timer *timer)
{
	heap_remove(timers, &timer->slot);
}

/* The timer gets its own time as `now`, however late this is called. */
static inline void timer_fire_first(struct heap *timers)
{
	time_ps due = heap_earliest(timers);
	struct timer *timer = CONTAINER_OF(heap_pop(timers), struct timer, slot);

	timer->fire(timer, due);
}
