/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A chart while it is drawn, from the top down, and the parts that all kinds of chart share. */

#include "report/chart/axis.h"
#include "report/chart/series.h"
#include "report/chart/svg.h"

#define CANVAS_WIDTH 520
#define CANVAS_MARGIN 10
#define CANVAS_RIGHT (CANVAS_WIDTH - 26) /* of the frame; half of a tick's label lies beyond */
#define FRAME_HEIGHT 230

struct canvas {
	const struct chart *chart;
	GArray *series;
	GString *svg;
	struct axis across, up;
	double height; /* used so far */
	bool needs_legend;
	json_t *places; /* see draw.h */
};

void canvas_init(struct canvas *canvas, const struct chart *chart, const struct rows *points);
void canvas_clear(struct canvas *canvas);

/* The values of these members of all points, for axis_fit(). */
#define CANVAS_VALUES(canvas, a, b, c)                                                             \
	canvas_values(canvas,                                                                      \
	              (size_t[]){offsetof(struct chart_point, a), offsetof(struct chart_point, b), \
	                         offsetof(struct chart_point, c)})
GArray *canvas_values(const struct canvas *canvas, const size_t offsets[3]);

/* Place both fitted axes below what has been drawn. */
void canvas_place_axes(struct canvas *canvas);

/* Lines at the ticks of the axes that are fitted, to go under the marks. */
void canvas_draw_grid(struct canvas *canvas);

/* The frame, with the ticks of the axes that are fitted. `up_label` may be NULL. */
void canvas_draw_axes(struct canvas *canvas, const char *across_label, const char *up_label);

/* Opens the element that holds a series' marks. The caller closes it. */
struct svg_style canvas_begin_series(struct canvas *canvas, guint index);

void canvas_place_point(struct canvas *canvas, guint series, const struct chart_point *point,
                        double x, double y);
