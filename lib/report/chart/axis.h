/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The range of an axis, its ticks, and where a value lies on it. */

#include "report/chart/chart.h"

struct tick {
	double value;
	char label[32];
};

struct axis {
	bool is_log, has_zero; /* the latter only if it is logarithmic */
	double low, high;
	GArray *ticks;     /* in rising order */
	double start, end; /* in pixels, for the caller to set */
};

/*
 * `values` are finite doubles, and are left sorted. A linear axis ends on ticks if `rounded`, and
 * otherwise where the values do.
 */
void axis_fit(struct axis *axis, const struct chart_axis *declared, GArray *values, bool rounded);
void axis_clear(struct axis *axis);

/* In pixels, and never beyond the ends. */
double axis_place(const struct axis *axis, double value);

static inline const struct tick *axis_tick(const struct axis *axis, guint index)
{
	return &g_array_index(axis->ticks, struct tick, index);
}
