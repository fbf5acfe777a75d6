/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/chart/canvas.h"

#define TICK_LENGTH 4
#define LABEL_GAP 7
#define LEAST_TICK_LABEL 26 /* so that charts side by side have like frames */

void canvas_init(struct canvas *canvas, const struct chart *chart, const struct rows *points)
{
	*canvas = (struct canvas){chart,
	                          series_from_rows(points),
	                          g_string_new(NULL),
	                          .height = CANVAS_MARGIN,
	                          .needs_legend = true,
	                          .places = json_array()};
}

void canvas_clear(struct canvas *canvas)
{
	g_array_unref(canvas->series);
	g_string_free(canvas->svg, true);
	axis_clear(&canvas->across);
	axis_clear(&canvas->up);
	json_decref(canvas->places);
}

GArray *canvas_values(const struct canvas *canvas, const size_t offsets[3])
{
	GArray *values = g_array_new(false, false, sizeof(double));

	for (guint i = 0; i < canvas->series->len; i++) {
		const struct series *series = series_at(canvas->series, i);

		for (guint j = 0; j < 3 * series->points->len; j++) {
			double value = G_STRUCT_MEMBER(double, series_point(series, j / 3),
			                               offsets[j % 3]);

			if (!isnan(value))
				g_array_append_val(values, value);
		}
	}
	return values;
}

void canvas_place_axes(struct canvas *canvas)
{
	double widest = LEAST_TICK_LABEL;

	for (guint i = 0; i < canvas->up.ticks->len; i++)
		widest = fmax(widest, svg_text_width(axis_tick(&canvas->up, i)->label));
	canvas->across.start = round(CANVAS_MARGIN + SVG_LINE_HEIGHT + widest + LABEL_GAP);
	canvas->across.end = CANVAS_RIGHT;
	canvas->up.start = canvas->height + FRAME_HEIGHT;
	canvas->up.end = canvas->height;
}

static guint tick_count(const struct axis *axis)
{
	return axis->ticks ? axis->ticks->len : 0;
}

static double tick_place(const struct axis *axis, guint index)
{
	return axis_place(axis, axis_tick(axis, index)->value);
}

/* From the frame's bottom and left edges, inwards by these lengths. */
static void draw_tick_lines(struct canvas *canvas, const char *colour, double height, double width)
{
	const struct axis *across = &canvas->across, *up = &canvas->up;

	svg_printf(canvas->svg, "<path fill='none' stroke='%s' stroke-width='.8' d='", colour);
	for (guint i = 0; i < tick_count(across); i++)
		svg_printf(canvas->svg, "M%.1f %.1fv%.1f", tick_place(across, i),
		           fmax(up->start, up->end), -height);
	for (guint i = 0; i < tick_count(up); i++)
		svg_printf(canvas->svg, "M%.1f %.1fh%.1f", across->start, tick_place(up, i), width);
	svg_printf(canvas->svg, "'/>\n");
}

void canvas_draw_grid(struct canvas *canvas)
{
	draw_tick_lines(canvas, "#e2e2e2", fabs(canvas->up.start - canvas->up.end),
	                canvas->across.end - canvas->across.start);
}

/* A label that would touch the one before it is left out. */
static void label_ticks_across(struct canvas *canvas, double y)
{
	double taken = -INFINITY;

	svg_printf(canvas->svg, "<g class='x-ticks'>\n");
	for (guint i = 0; i < tick_count(&canvas->across); i++) {
		const char *label = axis_tick(&canvas->across, i)->label;
		double x = tick_place(&canvas->across, i), half = svg_text_width(label) / 2;

		if (x - half < taken)
			continue;
		svg_text(canvas->svg, fmin(x, CANVAS_WIDTH - half), y, "middle", label);
		taken = x + half + LABEL_GAP;
	}
	svg_printf(canvas->svg, "</g>\n");
}

static void label_up(struct canvas *canvas, const char *label)
{
	const struct axis *up = &canvas->up;
	double spare = (FRAME_HEIGHT + 2 * CANVAS_MARGIN) / svg_text_width(label);

	svg_printf(canvas->svg, "<g class='y-ticks'>\n");
	for (guint i = 0; i < tick_count(up); i++)
		svg_text(canvas->svg, canvas->across.start - LABEL_GAP, tick_place(up, i), "end",
		         axis_tick(up, i)->label);
	svg_printf(canvas->svg,
	           "</g>\n<g class='y-label' transform='translate(%d %.1f) rotate(-90) "
	           "scale(%.2f)'>",
	           CANVAS_MARGIN + 2, (up->start + up->end) / 2, fmin(spare, 1));
	svg_text(canvas->svg, 0, 0, "middle", label);
	svg_printf(canvas->svg, "</g>\n");
}

void canvas_draw_axes(struct canvas *canvas, const char *across_label, const char *up_label)
{
	const struct axis *across = &canvas->across, *up = &canvas->up;
	double top = fmin(up->start, up->end), bottom = fmax(up->start, up->end);
	g_auto(GStrv) lines = svg_wrap(across_label, across->end - across->start);

	svg_printf(canvas->svg,
	           "<rect class='frame' x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='none' "
	           "stroke='" SVG_INK "' stroke-width='.8'/>\n",
	           across->start, top, across->end - across->start, bottom - top);
	draw_tick_lines(canvas, SVG_INK, -TICK_LENGTH, -TICK_LENGTH);
	label_ticks_across(canvas, bottom + SVG_FONT_SIZE);
	if (up_label)
		label_up(canvas, up_label);
	svg_printf(canvas->svg, "<g class='x-label'>");
	svg_lines(canvas->svg, (across->start + across->end) / 2, bottom + 2 * SVG_LINE_HEIGHT,
	          "middle", lines);
	svg_printf(canvas->svg, "</g>\n");
	canvas->height = bottom + SVG_LINE_HEIGHT * (2.0 + g_strv_length(lines));
}

struct svg_style canvas_begin_series(struct canvas *canvas, guint index)
{
	svg_printf(canvas->svg, "<g class='series' data-series='%u'>\n", index);
	return svg_style(index, series_at(canvas->series, index)->is_guide);
}

void canvas_place_point(struct canvas *canvas, guint series, const struct chart_point *point,
                        double x, double y)
{
	json_array_append_new(canvas->places, json_pack("[i i i i]", (int)point->row, (int)series,
	                                                (int)lround(x), (int)lround(y)));
}
