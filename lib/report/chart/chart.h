/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A chart is this declaration, and rows of points. A point has the columns x and y, and `series`
 * if there is a legend. Columns that the kind of chart does not draw are only in its CSV.
 */

#include "report/rows.h"

enum chart_kind {
	/* A point may have a range from `min` to `max`. With `guide` set, a series comes last. */
	CHART_LINES,
	CHART_STEPS,  /* the same, but each y holds until the next x */
	CHART_SHARES, /* stacked series with the same x, in which each y holds up to its own x */
	CHART_BARS,   /* x is a label, which may have several lines */
	CHART_CELLS,  /* rectangles from x to x2 and from y to y2, coloured by `value` */
};

enum axis_scale {
	AXIS_LINEAR,
	AXIS_LOG,    /* 0 gets a place of its own, below the other values */
	AXIS_EITHER, /* logarithmic if the values need it */
	AXIS_WHOLE,  /* linear, with a cell of width 1 around each whole number */
};

struct chart_axis {
	const char *label;
	const char *column, *end_column; /* what the CSV calls x and x2, or y and y2 */
	enum axis_scale scale;
	double origin;  /* a value that the axis includes; a logarithmic one ignores 0 */
	bool at_points; /* the ticks are at the points, and there is no origin */
	bool in_bytes;  /* those ticks are in binary units */
};

struct chart {
	const char *name; /* of its files; a hyphen in it keeps them apart from those of tables */
	enum chart_kind kind;
	struct chart_axis x, y, value;
	const char *absent; /* why a point of a line has no y; such points are drawn above it */
	const char *note;   /* under the legend, or NULL */
};

static inline int compare_doubles(const void *a, const void *b)
{
	double first = *(const double *)a, second = *(const double *)b;

	return (first > second) - (first < second);
}

static inline void add_point(struct rows *points, const char *series, double x, double y)
{
	rows_add(points, ROW(text_cell("series", series), real_cell("x", x), real_cell("y", y)));
}
