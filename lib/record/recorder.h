/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Turns records and snapshots into the rows of the metric tables, on the control thread. */

#include "plan/qp_map.h"
#include "record/operations.h"
#include "record/options.h"
#include "report/results.h"
#include "shard/snapshot.h"

struct recorder;

struct recorder *recorder_new(const struct qp_map *qp_map, struct results *results,
                              const struct recorder_options *options);
void recorder_free(struct recorder *recorder);

/* Times in the tables count from here. */
void recorder_begin(struct recorder *recorder, time_ps origin);

/* The workload starts nothing more. */
void recorder_stop(struct recorder *recorder, time_ps at);

/* NULL, or what makes the last totals misleading. The caller frees it. */
char *recorder_warning(const struct recorder *recorder);

/* Any record that is not urgent, and any of a listed flow. */
void recorder_put(struct recorder *recorder, const struct record *record);

/* A RECORD_LINK_CHANGED, and its time of day as text. */
void recorder_link_event(struct recorder *recorder, const struct record *record, const char *utc,
                         bool traffic_begun);

/* An operation has ended one size, and is about to begin the next. Clear its QPs' counters next. */
void recorder_next_size(struct recorder *recorder, uint32_t operation,
                        const struct snapshot *snapshot);

/* Replace the tables of totals, such as `ports`, their `drops`, and `protocols`, and mend the rows
 * of operations that frames have reached since they ended. */
void recorder_totals(struct recorder *recorder, const struct snapshot *snapshot);
