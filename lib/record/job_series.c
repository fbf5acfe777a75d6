/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/job_series.h"

#include <glib.h>

#include "metrics/job_tables.h"

static void double_intervals(struct job_series *series)
{
	for (size_t i = 0; i < JOB_SERIES_INTERVALS / 2; i++)
		for (enum rank_activity activity = 0; activity < RANK_ACTIVITIES; activity++) {
			struct span_ends first = series->of[2 * i][activity];
			struct span_ends second = series->of[2 * i + 1][activity];

			series->of[i][activity] = (struct span_ends){
				first.opened + second.opened,
				first.time + (double)first.opened * (double)series->interval +
					second.time};
		}
	memset(series->of[JOB_SERIES_INTERVALS / 2], 0, sizeof(series->of) / 2);
	series->interval *= 2;
}

static void add_end(struct job_series *series, enum rank_activity activity, time_ps at, int sign)
{
	struct span_ends *ends = &series->of[at / series->interval][activity];

	ends->opened += sign;
	ends->time += sign * (double)(series->interval - at % series->interval);
}

void job_series_add(struct job_series *series, enum rank_activity activity, time_ps start,
                    time_ps end)
{
	series->interval = series->interval ?: PS_PER_NS;
	series->end = time_max(series->end, end);
	while (end / series->interval >= JOB_SERIES_INTERVALS)
		double_intervals(series);
	add_end(series, activity, start, 1);
	add_end(series, activity, end, -1);
}

void job_series_write(const struct job_series *series, uint32_t ranks, struct row_sink *rows)
{
	int64_t open[RANK_ACTIVITIES] = {0};

	for (time_ps start = 0; start < series->end; start += series->interval) {
		time_ps end = time_min(start + series->interval, series->end);
		double percent[RANK_ACTIVITIES], busy = 0;

		for (enum rank_activity activity = 0; activity < RANK_ACTIVITIES; activity++) {
			const struct span_ends *ends =
				&series->of[start / series->interval][activity];
			double time =
				(double)open[activity] * (double)series->interval + ends->time;

			busy += percent[activity] =
				MAX(100 * time / (double)(end - start) / ranks, 0);
			open[activity] += ends->opened;
		}
		rows->put(rows, job_series_table(),
		          &(struct job_series_row){(double)end / PS_PER_MS, percent[RANK_COMPUTES],
		                                   percent[RANK_DOES_BOTH],
		                                   percent[RANK_COMMUNICATES], MAX(100 - busy, 0)});
	}
}
