/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/sweep_plot.h"

#include <inttypes.h>

#include "report/sweep_point.h"
#include "report/sweep_value.h"

struct sweep_plots {
	GArray *points, *values;
	struct sweep_axis axis;
	unsigned unsuccessful; /* runs */
};

/* What the note says of a chart's points. */
struct tally {
	guint fewest_seeds, most_seeds, lines;
};

static struct sweep_value *value_at(const struct sweep_plots *plots, guint index)
{
	return &g_array_index(plots->values, struct sweep_value, index);
}

/* The end of the points from `first` that are on its line, and at its x too if `same_x`. */
static guint end_of(const GArray *points, guint first, bool same_x)
{
	const struct sweep_point *start = sweep_point_at(points, first);
	guint end = first;

	while (end < points->len && sweep_point_at(points, end)->line_index == start->line_index &&
	       (!same_x || sweep_point_at(points, end)->x == start->x))
		end++;
	return end;
}

static char *name_series(const struct sweep_value *value, const char *line, guint group)
{
	if (!value->by)
		return *line ? g_strdup(line) : NULL;
	return g_strdup_printf("%s%s%s=%s", line, *line ? " " : "", value->by->name,
	                       (const char *)value->groups->pdata[group]);
}

/* If one seed has no value, the point has none: the mean of the rest would leave out the worst. */
static void add_line(struct rows *rows, const GArray *points, guint first,
                     const struct sweep_value *value, guint group, struct tally *tally)
{
	g_autofree char *name = name_series(value, sweep_point_at(points, first)->line, group);

	for (guint end, last = end_of(points, first, false); first < last; first = end) {
		double sum = 0, min = INFINITY, max = -INFINITY;
		guint absent = 0;

		end = end_of(points, first, true);
		for (guint i = first; i < end; i++) {
			double y = sweep_value_of(value, sweep_point_at(points, i)->index, group);

			absent += isnan(y) != 0;
			sum += y;
			min = fmin(min, y);
			max = fmax(max, y);
		}
		rows_add(rows, ROW(text_cell("series", name),
		                   real_cell("x", sweep_point_at(points, first)->x),
		                   real_cell("y", sum / (end - first)),
		                   real_cell("min", absent ? NAN : min),
		                   real_cell("max", absent ? NAN : max),
		                   int_cell("seeds", end - first), int_cell("absent", absent)));
		tally->fewest_seeds = MIN(tally->fewest_seeds, end - first);
		tally->most_seeds = MAX(tally->most_seeds, end - first);
	}
	tally->lines++;
}

/* NULL if there is nothing to say. */
static char *make_note(const struct sweep_plots *plots, const struct sweep_value *value,
                       const struct tally *tally)
{
	GString *note = g_string_new(NULL);

	if (tally->most_seeds > 1) {
		g_string_append(note, "A point is the mean of ");
		if (tally->fewest_seeds < tally->most_seeds)
			g_string_append_printf(note, "%u to ", tally->fewest_seeds);
		g_string_append_printf(note, "%u seeds, and its bar is their range. ",
		                       tally->most_seeds);
	}
	if (value->has_several_rows)
		g_string_append_printf(note, "A run's value is the %s of its rows. ",
		                       value->figure);
	if (value->rows_without_value)
		g_string_append_printf(note, "Rows with no value (%" PRIu64 ") are left out. ",
		                       value->rows_without_value);
	if (plots->unsuccessful)
		g_string_append_printf(note, "%u of the %u runs failed or were stopped. ",
		                       plots->unsuccessful, plots->points->len);
	g_strchomp(note->str);
	return g_string_free(note, !note->len);
}

static void add_section(struct page *page, const struct sweep_plots *plots,
                        const struct sweep_value *value, const struct rows *rows, const char *note)
{
	const struct sweep_axis *axis = &plots->axis;
	bool in_bytes = g_strcmp0(axis->unit, "bytes") == 0;
	bool is_mean = g_str_equal(value->figure, "mean");
	g_autofree char *name =
		g_strconcat("sweep-", value->name, is_mean ? NULL : "-", value->figure, NULL);
	g_autofree char *y_label = sweep_value_label(value);
	g_autofree char *x_column =
		g_strconcat(axis->name, axis->unit ? " (" : NULL, axis->unit, ")", NULL);
	g_autofree char *heading = g_strdup_printf("%s against %s", y_label, axis->name);
	struct chart chart = {
		name,
		CHART_LINES,
		{in_bytes ? axis->name : x_column, x_column, .scale = AXIS_EITHER,
	         .at_points = true, .in_bytes = in_bytes},
		{y_label, value->name, .scale = AXIS_EITHER},
		.absent = "Absent in at least one run",
		.note = note,
	};

	section_chart(page_section(page, SECTION_HALF, heading), &chart, rows);
}

static bool add_plot(struct page *page, const struct sweep_plots *plots,
                     const struct sweep_value *value, GError **error)
{
	g_autoptr(rows_t) rows = rows_new(NULL);
	struct tally tally = {.fewest_seeds = G_MAXUINT};

	for (guint first = 0; first < plots->points->len;
	     first = end_of(plots->points, first, false))
		for (guint group = 0; group < value->groups->len; group++)
			add_line(rows, plots->points, first, value, group, &tally);
	if (!tally.lines || (!value->has_rows && !g_str_equal(value->figure, "sum")))
		return input_error(error, "--plot %s: none of these runs has a row in that table",
		                   value->name);
	if (tally.lines > SWEEP_MOST_LINES)
		return input_error(error,
		                   "--plot %s: the chart would have %u lines, and the limit is %d",
		                   value->name, tally.lines, SWEEP_MOST_LINES);

	g_autofree char *note = make_note(plots, value, &tally);

	add_section(page, plots, value, rows, note);
	return true;
}

static bool read_run(struct sweep_plots *plots, const char *path, GError **error)
{
	struct results *results = results_open(path, error);

	if (!results)
		return false;

	bool sound = sweep_points_add(plots->points, path, results, error);

	plots->unsuccessful += results_facts(results)->outcome.status != OUTCOME_SUCCESS;
	for (guint i = 0; sound && i < plots->values->len; i++)
		sound = sweep_value_read(value_at(plots, i), results, error);
	results_close(results);
	return sound;
}

bool sweep_plots_add(struct page *page, char **paths, const struct sweep_choice *choice,
                     GError **error)
{
	g_autoptr(GArray) points = sweep_points_new();
	g_autoptr(GArray) values = g_array_new(false, false, sizeof(struct sweep_value));
	struct sweep_plots plots = {.points = points, .values = values};

	g_array_set_clear_func(values, (GDestroyNotify)sweep_value_clear);
	for (guint i = 0; choice->plots[i]; i++) {
		g_array_set_size(values, i + 1);
		if (!sweep_value_parse(value_at(&plots, i), choice->plots[i], choice->by, error))
			return false;
	}
	for (; *paths; paths++)
		if (!read_run(&plots, *paths, error))
			return false;
	if (!sweep_points_arrange(points, choice->against, &plots.axis, error))
		return false;
	for (guint i = 0; i < values->len; i++)
		if (!add_plot(page, &plots, value_at(&plots, i), error))
			return false;
	return true;
}
