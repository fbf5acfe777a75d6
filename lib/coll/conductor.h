/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The only global part of a workload: which round starts next. It runs on the control thread. */

#include "coll/workload.h"
#include "metrics/record.h"

struct conductor;

struct conductor_events {
	/* Start the round at `earliest` or later, and return when. */
	time_ps (*start_round)(struct conductor_events *events, const struct round *round,
	                       time_ps earliest);
	/* `last_of_size`: no more iterations of this size follow in this epoch. */
	void (*round_done)(struct conductor_events *events, const struct round *round,
	                   time_ps start, time_ps end, bool last_of_size);
	void (*tenant_done)(struct conductor_events *events, uint32_t tenant, time_ps end);
};

/* Starts every tenant's first rounds before it returns. */
struct conductor *conductor_new(const struct workload *workload, struct conductor_events *events,
                                time_ps start);
void conductor_free(struct conductor *conductor);

/* Take a RECORD_RANK_DONE. */
void conductor_rank_done(struct conductor *conductor, const struct record *record);
bool conductor_finished(const struct conductor *conductor);
