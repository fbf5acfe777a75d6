/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Carries arrivals to the barriers, and openings back to the ranks. The poll cores of a process
 * that runs alone do both themselves. Otherwise an arrival goes to the control thread as a record,
 * and the opening comes back as a command.
 */

#include <glib.h>

#include "coll/barrier.h"

struct shard;
struct shard_set;

struct completed_barrier {
	struct barrier_event event;
	bool is_open; /* else its ranks wait for COMMAND_OPEN_BARRIER */
};

/* For the control thread: count a RECORD_BARRIER_ARRIVAL. It opens nothing. */
void shard_set_count_arrival(struct shard_set *set, const struct record *record);

/*
 * Move the barriers completed since the last call, in order, to the end of an array of struct
 * completed_barrier. Their ranks have put all their earlier records by now.
 */
void shard_set_take_barriers(struct shard_set *set, GArray *completed);

/* Tell the waiting ranks that this process has. Any thread may call it. */
void shard_set_open_barrier(struct shard_set *set, const struct barrier_event *event);

void shard_barriers_init(struct shard *shard);
void shard_barriers_clear(struct shard *shard);

/* On the shard's own thread: give its scheduler the openings that are due. */
void shard_take_openings(struct shard *shard, time_ps now);
