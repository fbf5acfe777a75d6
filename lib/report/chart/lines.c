/* SPDX-License-Identifier: BSD-3-Clause */
/* Lines and steps, with their ranges, and a strip above them for the points that have no y. */

#include "report/chart/marks.h"

#define MOST_MARKED_POINTS 30 /* a longer line has a marker only now and then */
#define MOST_MARKED_STEPS 10
#define MARKER_SPACING 70
#define STRIP_ROW 10
#define MOST_STRIP_ROWS 12
#define STRIP_GAP 9
#define RANGE_CAP 4

static bool has_absent(const struct series *series)
{
	for (guint i = 0; i < series->points->len; i++)
		if (isnan(series_point(series, i)->y))
			return true;
	return false;
}

/* A row for each series, so that one marker does not hide another. */
static unsigned strip_rows(const struct canvas *canvas)
{
	unsigned rows = 0;

	for (guint i = 0; canvas->chart->absent && i < canvas->series->len; i++)
		rows += has_absent(series_at(canvas->series, i));
	return MIN(rows, MOST_STRIP_ROWS);
}

static void draw_strip(struct canvas *canvas, double top, unsigned rows)
{
	const struct axis *across = &canvas->across;

	svg_printf(canvas->svg, "<g class='strip'>");
	svg_text(canvas->svg, across->start, top - SVG_LINE_HEIGHT / 2.0 - 2, "start",
	         canvas->chart->absent);
	svg_rectangle(canvas->svg, across->start, top, across->end - across->start,
	              STRIP_ROW * (rows + 1), "#fbe9e7");
	svg_printf(canvas->svg, "</g>\n");
}

static bool is_drawn(const struct series *series, guint index)
{
	return index < series->points->len && !isnan(series_point(series, index)->x) &&
	       !isnan(series_point(series, index)->y);
}

static void draw_path(struct canvas *canvas, const struct series *series,
                      const struct svg_style *style)
{
	g_autoptr(GString) path = g_string_new(NULL);

	for (guint i = 0; i < series->points->len; i++) {
		const struct chart_point *point = series_point(series, i);
		const char *format =
			canvas->chart->kind == CHART_STEPS ? "H%.1fV%.1f" : "L%.1f %.1f";

		if (is_drawn(series, i))
			svg_printf(path, i && is_drawn(series, i - 1) ? format : "M%.1f %.1f",
			           axis_place(&canvas->across, point->x),
			           axis_place(&canvas->up, point->y));
	}
	if (path->len)
		svg_line(canvas->svg, style, path->str);
}

static void draw_range(struct canvas *canvas, const struct svg_style *style,
                       const struct chart_point *point, double x)
{
	double low = axis_place(&canvas->up, point->min),
	       high = axis_place(&canvas->up, point->max);

	svg_printf(canvas->svg,
	           "<path class='range' fill='none' stroke='%s' "
	           "d='M%.1f %.1fV%.1fm-%d 0h%dM%.1f %.1fh%d'/>\n",
	           style->colour, x, low, high, RANGE_CAP, 2 * RANGE_CAP, x - RANGE_CAP, low,
	           2 * RANGE_CAP);
}

/* `strip_y` is NAN if there is no strip. */
static void draw_series(struct canvas *canvas, guint index, double strip_y)
{
	const struct series *series = series_at(canvas->series, index);
	struct svg_style style = canvas_begin_series(canvas, index);
	bool marks_all =
		series->points->len <=
		(canvas->chart->kind == CHART_STEPS ? MOST_MARKED_STEPS : MOST_MARKED_POINTS);
	/* Staggered, for lines that lie on one another. */
	double to_marker = MARKER_SPACING * (index + 0.5) / canvas->series->len;
	/* Height counts for about one frame in all, or a line that swings would be all markers. */
	double most_rise = 1 + (double)FRAME_HEIGHT / series->points->len;
	double last_x = NAN, last_y = NAN;

	draw_path(canvas, series, &style);
	for (guint i = 0; i < series->points->len; i++) {
		const struct chart_point *point = series_point(series, i);
		double x = axis_place(&canvas->across, point->x);
		double y = isnan(point->y) ? strip_y : axis_place(&canvas->up, point->y);
		bool is_joined = is_drawn(series, i) &&
		                 ((i && is_drawn(series, i - 1)) || is_drawn(series, i + 1));

		if (isnan(point->x) || isnan(y))
			continue;
		to_marker -= fmax(fabs(x - last_x) + fmin(fabs(y - last_y), most_rise), 0);
		if (point->max > point->min)
			draw_range(canvas, &style, point, x);
		if (marks_all || !is_joined || (to_marker <= 0 && canvas->series->len > 1)) {
			svg_marker(canvas->svg, &style, x, y);
			to_marker = MARKER_SPACING;
		}
		canvas_place_point(canvas, index, point, x, y);
		last_x = x;
		last_y = y;
	}
	svg_printf(canvas->svg, "</g>\n");
}

void chart_draw_lines(struct canvas *canvas)
{
	const struct chart *chart = canvas->chart;
	g_autoptr(GArray) xs = CANVAS_VALUES(canvas, x, x, x);
	g_autoptr(GArray) ys = CANVAS_VALUES(canvas, y, min, max);
	unsigned rows = strip_rows(canvas), row = 0;
	double strip_top = canvas->height + SVG_LINE_HEIGHT;

	if (rows)
		canvas->height = strip_top + STRIP_ROW * (rows + 1) + STRIP_GAP;
	axis_fit(&canvas->across, &chart->x, xs, false);
	axis_fit(&canvas->up, &chart->y, ys, true);
	canvas_place_axes(canvas);
	canvas_draw_grid(canvas);
	canvas_draw_axes(canvas, chart->x.label, chart->y.label);
	if (rows)
		draw_strip(canvas, strip_top, rows);
	for (guint i = 0; i < canvas->series->len; i++) {
		draw_series(canvas, i, rows ? strip_top + STRIP_ROW * (1 + row % rows) : NAN);
		row += has_absent(series_at(canvas->series, i));
	}
}
