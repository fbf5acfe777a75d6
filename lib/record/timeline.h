/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What each rank did and when, as a trace in Chrome's JSON format, which Perfetto opens. */

#include "coll/workload.h"
#include "metrics/record.h"

struct timeline;

/* Fails if the workload is empty, since it is ranks that a timeline shows. */
struct timeline *timeline_create(const char *path, bool overwrite, const struct workload *workload,
                                 GError **error);

/* It passes over the kinds that it does not need. `origin` is the trace's time zero. */
void timeline_put(struct timeline *timeline, const struct record *record, time_ps origin);

bool timeline_close(struct timeline *timeline, GError **error);

/* For a run that was refused: it leaves things as they were. */
void timeline_discard(struct timeline *timeline);
