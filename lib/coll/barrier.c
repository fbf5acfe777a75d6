/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/barrier.h"

#include <glib.h>

struct barriers {
	time_ps delay;
	struct arrivals {
		uint32_t count;
		time_ps last;
	} of[];
};

struct barriers *barriers_new(uint32_t count, time_ps delay)
{
	struct barriers *barriers = g_malloc0(sizeof(*barriers) + count * sizeof(*barriers->of));

	barriers->delay = delay;
	return barriers;
}

void barriers_free(struct barriers *barriers)
{
	g_free(barriers);
}

/* True if this arrival is the last. */
static bool count_arrival(struct barriers *barriers, struct barrier barrier, time_ps time,
                          struct barrier_event *event)
{
	struct arrivals *arrivals = &barriers->of[barrier.id];

	arrivals->last = time_max(arrivals->last, time);
	if (++arrivals->count < barrier.parties)
		return false;
	*event = (struct barrier_event){
		.barrier = barrier,
		.opening = {.barrier = barrier.id,
	                    .last_arrival = arrivals->last,
	                    .time = arrivals->last + barriers->delay},
	};
	*arrivals = (struct arrivals){0};
	return true;
}

unsigned barriers_arrive(struct barriers *barriers, const struct barrier_arrival *arrival,
                         time_ps time, struct barrier_event events[MAX_BARRIER_EVENTS])
{
	struct barrier_opening *opening = &events[0].opening;

	if (!count_arrival(barriers, arrival->barrier, time, &events[0]))
		return 0;
	events[0].round = arrival->round;
	events[0].last_pass = arrival->last_pass;
	opening->final = opening->last_arrival >= arrival->final_from;
	if (!opening->final || !arrival->next.parties)
		return 1;
	return 1 + count_arrival(barriers, arrival->next, opening->last_arrival, &events[1]);
}
