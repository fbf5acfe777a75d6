/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Points for charts from the tables of transfers. Their number does not grow with the tables. */

#include "report/results.h"

/* Add a curve of flow completion times in microseconds for each size, its name after `prefix`. */
void plot_flow_times(struct results *results, const char *prefix, struct rows *points);

/* Which transfers to plot: an SQL condition on `data_chunk`. */
struct plot_scope {
	const char *condition;
	double start_ms, end_ms;
	uint32_t rank_count; /* the highest rank, and one */
};

/* Cells of Gb/s from each rank to each other, while transfers between them were under way. */
struct rows *plot_rank_pairs(struct results *results, const struct plot_scope *scope);

/* Cells of the Gb/s that each rank was sending at each microsecond. */
struct rows *plot_timeline(struct results *results, const struct plot_scope *scope);

/* "64 MiB", or "1000 B" if no unit divides it. Free it with g_free(). */
char *plot_size_text(uint64_t bytes);
