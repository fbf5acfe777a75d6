/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The tables of a flow list. Their rows are written with the totals and not as flows end, so that
 * the control thread keeps up with poll cores however short the flows are.
 */

#include "record/options.h"
#include "report/results.h"
#include "shard/snapshot.h"

struct flow_recorder;

/* Before traffic begins. The map and the options outlive it. */
struct flow_recorder *flow_recorder_new(const struct qp_map *qp_map, struct results *results,
                                        const struct recorder_options *options);
void flow_recorder_free(struct flow_recorder *recorder);

void flow_recorder_begin(struct flow_recorder *recorder, time_ps origin);
void flow_recorder_stop(struct flow_recorder *recorder, time_ps at);
void flow_recorder_put(struct flow_recorder *recorder, const struct record *record);

/* Replace `flow_times`, `slowdown` and `flow_summary`, once the run has stopped. */
void flow_recorder_totals(struct flow_recorder *recorder, const struct snapshot *snapshot);

/* Picoseconds, summed over the flows that have ended. */
struct flow_time_sums {
	double elapsed;
	double ideal; /* of a flow that was given up, no more than its time */
	double late;  /* for which poll cores had yet to start them */
};

/* As of the last totals. */
struct flow_time_sums flow_recorder_sums(const struct flow_recorder *recorder);

/* NULL, or what makes the last totals misleading. The caller frees it. */
char *flow_recorder_warning(const struct flow_recorder *recorder);
