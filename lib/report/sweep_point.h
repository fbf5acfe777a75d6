/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Where the runs of a sweep go in a chart: at which x, and on which line. */

#include "report/results.h"

struct sweep_point {
	const char *path;
	json_t *settings; /* as facts_point() gives them */
	size_t index;     /* among the files */

	/* Set by sweep_points_arrange(). */
	double x;
	char *line;        /* its other settings but the seed; may be "" */
	size_t line_index; /* that of the line's first file */
};

/* An empty list that owns its points. */
GArray *sweep_points_new(void);

/* Refuses a run that is no point of a sweep. The path is borrowed. */
bool sweep_points_add(GArray *points, const char *path, struct results *results, GError **error);

struct sweep_axis {
	const char *name; /* borrowed */
	const char *unit; /* "ms", "Gb/s", "bytes" or NULL */
};

/* Chooses the x axis unless `against` names it, and sorts the points by line and then by x. */
bool sweep_points_arrange(GArray *points, const char *against, struct sweep_axis *axis,
                          GError **error);

static inline struct sweep_point *sweep_point_at(const GArray *points, guint index)
{
	return &g_array_index(points, struct sweep_point, index);
}
