/* SPDX-License-Identifier: BSD-3-Clause */
/* Bars lie on their sides, so that long labels can be read. */

#include "report/chart/marks.h"

#define BAR_PITCH 14
#define BAR_HEIGHT 11
#define GROUP_GAP 12
#define MOST_LABEL_WIDTH 250

/* The bars that share a label. */
struct group {
	const char *label;
	char **lines;
	unsigned bars;
	double next_y; /* the middle of the next bar */
};

static void group_clear(void *group)
{
	g_strfreev(((struct group *)group)->lines);
}

static struct group *group_of(GArray *groups, const char *label)
{
	guint i = 0;

	while (i < groups->len && !g_str_equal(g_array_index(groups, struct group, i).label, label))
		i++;
	if (i == groups->len)
		g_array_append_val(
			groups,
			((struct group){label, .lines = svg_wrap(label, MOST_LABEL_WIDTH)}));
	return &g_array_index(groups, struct group, i);
}

/* Without a legend, a bar is labelled by its series. */
static const char *label_of(const struct canvas *canvas, const struct series *series, guint index)
{
	return canvas->needs_legend ? series_point(series, index)->label : series->name;
}

static GArray *find_groups(const struct canvas *canvas)
{
	GArray *groups = g_array_new(false, false, sizeof(struct group));

	g_array_set_clear_func(groups, group_clear);
	for (guint i = 0; i < canvas->series->len; i++) {
		const struct series *series = series_at(canvas->series, i);

		for (guint j = 0; j < series->points->len; j++)
			group_of(groups, label_of(canvas, series, j))->bars++;
	}
	return groups;
}

/* Labels the groups, gives each its place, and puts the frame around them. */
static void lay_out(struct canvas *canvas, GArray *groups)
{
	double widest = 0, y = canvas->height;

	for (guint i = 0; i < groups->len; i++)
		for (char **line = g_array_index(groups, struct group, i).lines; *line; line++)
			widest = fmax(widest, svg_text_width(*line));
	canvas->across.start = round(widest + 2 * CANVAS_MARGIN);
	canvas->across.end = CANVAS_RIGHT;
	canvas->up.end = y;
	for (guint i = 0; i < groups->len; i++) {
		struct group *group = &g_array_index(groups, struct group, i);
		double text = SVG_LINE_HEIGHT * g_strv_length(group->lines);
		double bars = BAR_PITCH * group->bars, height = fmax(text, bars) + GROUP_GAP;

		svg_lines(canvas->svg, widest + CANVAS_MARGIN,
		          y + (height - text + SVG_LINE_HEIGHT) / 2, "end", group->lines);
		group->next_y = y + (height - bars + BAR_PITCH) / 2;
		y += height;
	}
	canvas->up.start = y;
}

/* With a legend, a bar ends in its series' marker, which tells it from the others in grey. */
static void draw_series(struct canvas *canvas, guint index, GArray *groups)
{
	const struct series *series = series_at(canvas->series, index);
	struct svg_style style = canvas_begin_series(canvas, index);

	for (guint i = 0; i < series->points->len; i++) {
		const struct chart_point *point = series_point(series, i);
		struct group *group = group_of(groups, label_of(canvas, series, i));
		double left = canvas->across.start, y = group->next_y;
		double right = axis_place(&canvas->across, point->y);

		svg_printf(canvas->svg, "<g stroke='%s' fill-opacity='.55'>", style.colour);
		svg_rectangle(canvas->svg, left, y - BAR_HEIGHT / 2.0, right - left, BAR_HEIGHT,
		              style.is_guide ? "none" : style.colour);
		svg_printf(canvas->svg, "</g>\n");
		if (canvas->needs_legend)
			svg_marker(canvas->svg, &style, right + 8, y);
		canvas_place_point(canvas, index, point, right, y);
		group->next_y += BAR_PITCH;
	}
	svg_printf(canvas->svg, "</g>\n");
}

void chart_draw_bars(struct canvas *canvas)
{
	g_autoptr(GArray) groups = find_groups(canvas);
	g_autoptr(GArray) values = CANVAS_VALUES(canvas, y, y, y);
	g_autofree char *label = NULL;

	/* A label that all bars share goes under them, and leaves its place to their names. */
	if (groups->len == 1) {
		label = g_strdup_printf("%s: %s", canvas->chart->y.label,
		                        g_array_index(groups, struct group, 0).label);
		canvas->needs_legend = false;
		g_array_unref(groups);
		groups = find_groups(canvas);
	}
	axis_fit(&canvas->across, &canvas->chart->y, values, true);
	lay_out(canvas, groups);
	canvas_draw_grid(canvas);
	for (guint i = 0; i < canvas->series->len; i++)
		draw_series(canvas, i, groups);
	canvas_draw_axes(canvas, label ?: canvas->chart->y.label, NULL);
}
