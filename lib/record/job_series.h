/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Sums the spans of a job's ranks into intervals, which double in length as the run goes on. */

#include "metrics/record.h"
#include "metrics/table.h"

#define JOB_SERIES_INTERVALS 1024

/* So that a span costs the same however long it is, only its two ends are entered. */
struct job_series {
	time_ps interval, end;
	struct span_ends {
		int64_t opened; /* spans that began in the interval, less those that ended */
		double time; /* from those beginnings to the interval's end, less the same for ends
		              */
	} of[JOB_SERIES_INTERVALS][RANK_ACTIVITIES];
};

/* The series is all zeros at first. Times count from the start of the run. */
void job_series_add(struct job_series *series, enum rank_activity activity, time_ps start,
                    time_ps end);
void job_series_write(const struct job_series *series, uint32_t ranks, struct row_sink *rows);
