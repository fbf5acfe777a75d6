/* SPDX-License-Identifier: BSD-3-Clause */
/* A heat map, whose first row is at the top. */

#include "report/chart/marks.h"

#define KEY_STEPS 30
#define KEY_STEP_WIDTH 4
#define KEY_HEIGHT 10
#define PARTED_FROM 8 /* rows of this height have a gap between them */

struct colour {
	char text[8];
};

/* Viridis, which grows evenly lighter, and so reads the same in grey. */
static struct colour ramp_colour(double share)
{
	static const double ramp[][3] = {
		{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}};
	const size_t last = G_N_ELEMENTS(ramp) - 1;
	double place = fmin(fmax(share, 0), 1) * (double)last;
	size_t low = MIN((size_t)place, last - 1);
	struct colour colour = {"#"};

	for (size_t i = 0; i < 3; i++)
		g_snprintf(colour.text + 1 + 2 * i, 3, "%02lx",
		           lround(ramp[low][i] +
		                  (ramp[low + 1][i] - ramp[low][i]) * (place - (double)low)));
	return colour;
}

static void draw_key(struct canvas *canvas, double most)
{
	g_autofree char *end = g_strdup_printf("%.4g %s", most, canvas->chart->value.label);
	double right = round(CANVAS_RIGHT - svg_text_width(end)), y = canvas->height;
	double left = right - KEY_STEPS * KEY_STEP_WIDTH;

	for (int i = 0; i < KEY_STEPS; i++)
		svg_rectangle(canvas->svg, left + i * KEY_STEP_WIDTH, y, KEY_STEP_WIDTH + 0.5,
		              KEY_HEIGHT, ramp_colour(i / (KEY_STEPS - 1.0)).text);
	svg_text(canvas->svg, left - 5, y + KEY_HEIGHT / 2.0, "end", "0");
	svg_text(canvas->svg, right + 5, y + KEY_HEIGHT / 2.0, "start", end);
	canvas->height += 2 * KEY_HEIGHT;
}

static void draw_cell(struct canvas *canvas, const struct chart_point *cell, double most)
{
	double half_x = canvas->chart->x.scale == AXIS_WHOLE ? 0.5 : 0;
	double half_y = canvas->chart->y.scale == AXIS_WHOLE ? 0.5 : 0;
	double left = axis_place(&canvas->across, cell->x - half_x);
	double top = axis_place(&canvas->up, cell->y - half_y);
	double width = axis_place(&canvas->across, cell->x2 + half_x) - left;
	double height = axis_place(&canvas->up, cell->y2 + half_y) - top;

	svg_rectangle(canvas->svg, left, top, width, height - (height > PARTED_FROM),
	              ramp_colour(cell->value / most).text);
}

void chart_draw_cells(struct canvas *canvas)
{
	const struct chart *chart = canvas->chart;
	const struct series *cells = series_at(canvas->series, 0);
	g_autoptr(GArray) xs = CANVAS_VALUES(canvas, x, x2, x2);
	g_autoptr(GArray) ys = CANVAS_VALUES(canvas, y, y2, y2);
	double most = 0;

	for (guint i = 0; i < cells->points->len; i++)
		most = fmax(most, series_point(cells, i)->value);
	draw_key(canvas, most);
	axis_fit(&canvas->across, &chart->x, xs, false);
	axis_fit(&canvas->up, &chart->y, ys, false);
	canvas_place_axes(canvas);
	canvas->up.end = canvas->up.start;
	canvas->up.start = canvas->height;
	svg_printf(canvas->svg, "<g class='cells' shape-rendering='crispEdges'>\n");
	for (guint i = 0; i < cells->points->len; i++)
		draw_cell(canvas, series_point(cells, i), most);
	svg_printf(canvas->svg, "</g>\n");
	canvas_draw_axes(canvas, chart->x.label, chart->y.label);
}
