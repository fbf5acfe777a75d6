/* SPDX-License-Identifier: BSD-3-Clause */
/* Percentages that are stacked on one another. */

#include "report/chart/marks.h"

/* `levels` holds the sums of the earlier series, and gets this one added. */
static void draw_area(struct canvas *canvas, guint index, double *levels, guint count)
{
	const struct series *series = series_at(canvas->series, index);
	const struct axis *across = &canvas->across, *up = &canvas->up;
	g_autoptr(GString) back = g_string_new(NULL);
	double from = across->start;

	canvas_begin_series(canvas, index);
	svg_printf(canvas->svg, "<path fill='%s' d='M%.1f %.1f", svg_area_colour(index), from,
	           up->start);
	for (guint i = 0; i < MIN(count, series->points->len); i++) {
		const struct chart_point *point = series_point(series, i);
		double to = axis_place(across, point->x), bottom = axis_place(up, levels[i]);
		char step[64];

		levels[i] += fmax(point->y, 0);

		double top = axis_place(up, levels[i]);

		svg_printf(canvas->svg, "V%.1fH%.1f", top, to);
		g_snprintf(step, sizeof(step), "V%.1fH%.1f", bottom, from);
		g_string_prepend(back, step);
		if (top < bottom)
			canvas_place_point(canvas, index, point, (from + to) / 2,
			                   (top + bottom) / 2);
		from = to;
	}
	svg_printf(canvas->svg, "%sz'/>\n</g>\n", back->str);
}

void chart_draw_shares(struct canvas *canvas)
{
	const struct chart *chart = canvas->chart;
	guint count = series_at(canvas->series, 0)->points->len;
	g_autofree double *levels = g_new0(double, count);
	g_autoptr(GArray) xs = CANVAS_VALUES(canvas, x, x, x);
	g_autoptr(GArray) whole = g_array_new(false, false, sizeof(double));

	g_array_append_val(whole, (double){100});
	axis_fit(&canvas->across, &chart->x, xs, false);
	axis_fit(&canvas->up, &chart->y, whole, true);
	canvas_place_axes(canvas);
	canvas_draw_grid(canvas);
	for (guint i = 0; i < canvas->series->len; i++)
		draw_area(canvas, i, levels, count);
	canvas_draw_axes(canvas, chart->x.label, chart->y.label);
}
