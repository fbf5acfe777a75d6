/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Barriers, the only events that ranks do not learn of by frames. This counts arrivals, and knows
 * nothing of what the ranks do between them. One thread at a time may use it.
 */

#include "metrics/record.h"

/* What a waiting rank is told. */
struct barrier_opening {
	uint32_t barrier;
	bool final; /* the last rank arrived at `final_from` or later */
	time_ps last_arrival;
	time_ps time; /* when it opens */
};

/* A barrier that all its parties have reached. */
struct barrier_event {
	struct barrier barrier;
	struct barrier_opening opening;
	/* Of the last arrival. */
	struct round round;
	bool last_pass;
};

/* An arrival may complete its own barrier, and with it the next. */
#define MAX_BARRIER_EVENTS 2

struct barriers;

/* Ids are below `count`. Each opens `delay` after its last arrival, and can then be used again. */
struct barriers *barriers_new(uint32_t count, time_ps delay);
void barriers_free(struct barriers *barriers);

/* Returns how many events it has filled in. */
unsigned barriers_arrive(struct barriers *barriers, const struct barrier_arrival *arrival,
                         time_ps time, struct barrier_event events[MAX_BARRIER_EVENTS]);
