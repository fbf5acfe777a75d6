/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/chart/draw.h"

#include "report/chart/marks.h"

#define TEXT_WIDTH (CANVAS_WIDTH - 2 * CANVAS_MARGIN)
#define SAMPLE_WIDTH 34
#define NAME_INDENT (SAMPLE_WIDTH + 6)
#define COLUMN_GAP 12

static void draw_sample(struct canvas *canvas, guint index, double x, double y)
{
	struct svg_style style = svg_style(index, series_at(canvas->series, index)->is_guide);
	g_autofree char *path = g_strdup_printf("M%.1f %.1fh%d", x, y, SAMPLE_WIDTH);

	if (canvas->chart->kind == CHART_SHARES) {
		svg_rectangle(canvas->svg, x, y - 5, SAMPLE_WIDTH, 10, svg_area_colour(index));
	} else if (canvas->chart->kind == CHART_BARS) {
		svg_marker(canvas->svg, &style, x + SAMPLE_WIDTH - 4, y);
	} else {
		svg_line(canvas->svg, &style, path);
		svg_marker(canvas->svg, &style, x + SAMPLE_WIDTH / 2.0, y);
	}
}

/* In as many columns as fit. */
static void draw_legend(struct canvas *canvas)
{
	guint count = canvas->series->len, tallest = 0;
	double widest = 0;

	for (guint i = 0; i < count; i++)
		widest = fmax(widest, svg_text_width(series_at(canvas->series, i)->name));
	if (!widest)
		return;

	double pitch = fmin(NAME_INDENT + widest + COLUMN_GAP, TEXT_WIDTH);
	guint columns = MIN((guint)(TEXT_WIDTH / pitch), count);

	for (guint i = 0; i < count; i++) {
		g_auto(GStrv) lines =
			svg_wrap(series_at(canvas->series, i)->name, TEXT_WIDTH - NAME_INDENT);
		double x = (CANVAS_WIDTH - columns * pitch) / 2 + i % columns * pitch;
		double y = canvas->height + SVG_LINE_HEIGHT / 2.0;

		svg_printf(canvas->svg, "<g class='key' data-series='%u'>\n", i);
		draw_sample(canvas, i, x, y);
		svg_lines(canvas->svg, x + NAME_INDENT, y, "start", lines);
		svg_printf(canvas->svg, "</g>\n");
		tallest = MAX(tallest, g_strv_length(lines));
		if ((i + 1) % columns == 0 || i + 1 == count) {
			canvas->height += SVG_LINE_HEIGHT * MAX(tallest, 1);
			tallest = 0;
		}
	}
}

static void draw_note(struct canvas *canvas, const char *note)
{
	const int size = SVG_FONT_SIZE - 2;
	g_auto(GStrv) lines = svg_wrap(note, (double)TEXT_WIDTH * SVG_FONT_SIZE / size);

	svg_printf(canvas->svg, "<g class='note' font-size='%d' fill='#555'>\n", size);
	svg_lines(canvas->svg, CANVAS_WIDTH / 2.0, canvas->height + SVG_FONT_SIZE, "middle", lines);
	svg_printf(canvas->svg, "</g>\n");
	canvas->height += SVG_LINE_HEIGHT * (0.3 + g_strv_length(lines));
}

char *chart_draw(const struct chart *chart, const struct rows *points, const char *title,
                 json_t **places)
{
	static void (*const draw[])(struct canvas *) = {
		[CHART_LINES] = chart_draw_lines,   [CHART_STEPS] = chart_draw_lines,
		[CHART_SHARES] = chart_draw_shares, [CHART_BARS] = chart_draw_bars,
		[CHART_CELLS] = chart_draw_cells,
	};
	GString *svg = g_string_new(NULL);
	struct canvas canvas;

	canvas_init(&canvas, chart, points);
	draw[chart->kind](&canvas);
	if (canvas.needs_legend)
		draw_legend(&canvas);
	if (chart->note)
		draw_note(&canvas, chart->note);

	double height = ceil(canvas.height + CANVAS_MARGIN / 2.0);

	svg_printf(svg,
	           "<svg xmlns='http://www.w3.org/2000/svg' role='img' width='%d' height='%.0f' "
	           "viewBox='0 0 %d %.0f' font-family='Helvetica, Arial, sans-serif' "
	           "font-size='%d' fill='" SVG_INK "'>\n<title>",
	           CANVAS_WIDTH, height, CANVAS_WIDTH, height, SVG_FONT_SIZE);
	svg_escaped(svg, title);
	svg_printf(svg, "</title>\n");
	svg_rectangle(svg, 0, 0, CANVAS_WIDTH, height, "#fff");
	svg_printf(svg, "%s</svg>\n", canvas.svg->str);
	*places = json_incref(canvas.places);
	canvas_clear(&canvas);
	return g_string_free(svg, false);
}
