/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Timers in order of time. Those due together fire in the order in which they were set. */

#include <stdbool.h>
#include <stddef.h>

#include "base/time.h"

struct timer {
	void (*fire)(struct timer *timer, time_ps now);
};

struct agenda {
	struct agenda_entry {
		time_ps due;
		uint64_t order;
		struct timer *timer;
	} * heap;
	size_t count;
	uint64_t next_order;
};

/* `capacity` is the most timers that are ever set at once. */
void agenda_init(struct agenda *agenda, size_t capacity);
void agenda_clear(struct agenda *agenda);

void agenda_set(struct agenda *agenda, struct timer *timer, time_ps due);

/* Fire the first timer, with its own time as `now`. */
void agenda_fire(struct agenda *agenda);

static inline time_ps agenda_deadline(const struct agenda *agenda)
{
	return agenda->count ? agenda->heap[0].due : TIME_NEVER;
}
