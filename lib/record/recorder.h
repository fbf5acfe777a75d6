/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Turns records and snapshots into the rows of the metric tables, on the control thread. */

#include "plan/qp_map.h"
#include "plan/testbed.h"
#include "report/results.h"
#include "shard/snapshot.h"

struct recorder;

struct recorder_options {
	const struct testbed *testbed;
	bool keep_transfers; /* write `data_chunk` and `flows` */
	bool unshaped;       /* there is no line rate, and so no `ideal` */
	time_ps series_interval;
	unsigned (*hop_count)(void *context, uint32_t from_port, uint32_t to_port); /* 0: unknown */
	void *context;
};

struct recorder *recorder_new(const struct qp_map *qp_map, struct results *results,
                              const struct recorder_options *options);
void recorder_free(struct recorder *recorder);

/* Times in the tables count from here. */
void recorder_begin(struct recorder *recorder, time_ps origin);

/* Any record but RECORD_RANK_DONE and RECORD_QP_FAILED. */
void recorder_put(struct recorder *recorder, const struct record *record);

/* The operation is about to start a size. Only the ports' counters in `snapshot` are read. */
void recorder_size_begun(struct recorder *recorder, const struct round *first,
                         const struct snapshot *snapshot);

/* All the round's records have been put. */
void recorder_round_done(struct recorder *recorder, const struct round *round, time_ps start,
                         time_ps end);

/*
 * The operation has ended this size, or was cut short in it. Its QPs' counters in `snapshot` cover
 * that size alone, for they are cleared afterwards; ports' counters are totals.
 */
void recorder_size_done(struct recorder *recorder, const struct round *last,
                        const struct snapshot *snapshot);

/* Replace the tables of totals, such as `ports`, their `drops`, and `protocols`. */
void recorder_totals(struct recorder *recorder, const struct snapshot *snapshot);
