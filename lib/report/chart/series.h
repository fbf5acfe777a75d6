/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A chart's rows, sorted into series. */

#include "report/rows.h"

/* A number that its row lacks is NAN. */
struct chart_point {
	double x, x2, y, y2, value, min, max;
	const char *label; /* an x that is text, or "" */
	size_t row;
};

struct series {
	const char *name; /* may be "" */
	bool is_guide;
	GArray *points;
};

/* In order of first appearance, with the guides last. Text is borrowed from the rows. */
GArray *series_from_rows(const struct rows *rows);

static inline const struct series *series_at(const GArray *list, guint index)
{
	return &g_array_index(list, struct series, index);
}

static inline const struct chart_point *series_point(const struct series *series, guint index)
{
	return &g_array_index(series->points, struct chart_point, index);
}
