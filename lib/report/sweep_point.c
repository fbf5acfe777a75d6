/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/sweep_point.h"

#include "base/units.h"
#include "report/chart/chart.h"

#define SEED "seed"

static void point_clear(void *data)
{
	struct sweep_point *point = data;

	json_decref(point->settings);
	g_free(point->line);
}

GArray *sweep_points_new(void)
{
	GArray *points = g_array_new(false, false, sizeof(struct sweep_point));

	g_array_set_clear_func(points, point_clear);
	return points;
}

bool sweep_points_add(GArray *points, const char *path, struct results *results, GError **error)
{
	struct sweep_point point = {path, facts_point(results_facts(results)),
	                            .index = points->len};

	g_array_append_val(points, point);
	return json_object_size(point.settings) ||
	       input_error(
		       error,
		       "--plot: %s has no varied number, because its run was not made with --vary",
		       path);
}

/* NAN unless it is a number, with or without a unit. "400G" is a speed only by the name. */
static double number_of(const json_t *value, struct sweep_axis *axis)
{
	const char *text = json_string_value(value);
	bool is_speed = g_regex_match_simple("(speed|interconnect|gbps)$", axis->name, 0, 0);
	time_ps duration;
	uint64_t bytes;
	double gbps;

	if (json_is_number(value))
		return json_number_value(value);
	if (text && is_speed && gbps_parse(text, &gbps)) {
		axis->unit = "Gb/s";
		return gbps;
	}
	if (text && duration_parse(text, &duration)) {
		axis->unit = "ms";
		return (double)duration / PS_PER_MS;
	}
	if (text && size_parse(text, &bytes)) {
		axis->unit = "bytes";
		return (double)bytes;
	}
	return NAN;
}

/* Gives each point its x. Returns the first that has none, or NULL. */
static const struct sweep_point *place_points(GArray *points, const char *name,
                                              struct sweep_axis *axis)
{
	*axis = (struct sweep_axis){.name = name};
	for (guint i = 0; i < points->len; i++) {
		struct sweep_point *point = sweep_point_at(points, i);

		point->x = number_of(json_object_get(point->settings, name), axis);
		if (isnan(point->x))
			return point;
	}
	return NULL;
}

static bool try_axis(GArray *points, const char *name, struct sweep_axis *axis)
{
	if (place_points(points, name, axis))
		return false;
	for (guint i = 1; i < points->len; i++)
		if (sweep_point_at(points, i)->x != sweep_point_at(points, 0)->x)
			return true;
	return false;
}

static char *list_names(json_t *settings)
{
	GString *names = g_string_new(NULL);
	const char *name;
	json_t *value;

	json_object_foreach (settings, name, value)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
	return g_string_free(names, false);
}

static bool choose_axis(GArray *points, struct sweep_axis *axis, GError **error)
{
	json_t *settings = sweep_point_at(points, 0)->settings, *value;
	g_autofree char *names = list_names(settings);
	const char *name;

	json_object_foreach (settings, name, value)
		if (!g_str_equal(name, SEED) && try_axis(points, name, axis))
			return true;
	return try_axis(points, SEED, axis) ||
	       input_error(error,
	                   "--plot: these files have no varied number: none of their settings (%s) "
	                   "is a number that differs between them",
	                   names);
}

static bool take_axis(GArray *points, const char *name, struct sweep_axis *axis, GError **error)
{
	const struct sweep_point *unplaced = place_points(points, name, axis);

	if (!unplaced)
		return true;
	if (json_object_get(unplaced->settings, name))
		return input_error(error, "--against %s: the setting is not a number in %s", name,
		                   unplaced->path);

	g_autofree char *names = list_names(unplaced->settings);

	return input_error(error, "--against %s: the sweep of %s varied only %s", name,
	                   unplaced->path, names);
}

static char *name_line(const struct sweep_point *point, const char *axis, bool with_directory)
{
	g_autofree char *directory = g_path_get_dirname(point->path);
	g_autofree char *shown = g_filename_display_name(directory);
	GString *line = g_string_new(with_directory ? shown : NULL);
	const char *name;
	json_t *value;

	json_object_foreach (point->settings, name, value) {
		g_autofree char *json =
			json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | OUTPUT_JSON_FLAGS);

		if (!g_str_equal(name, axis) && !g_str_equal(name, SEED))
			g_string_append_printf(line, "%s%s=%s", line->len ? " " : "", name,
			                       json_string_value(value) ?: json);
	}
	return g_string_free(line, false);
}

/* Two sweeps may differ in a setting that neither varied, so they never share a line. */
static bool spans_directories(const GArray *points)
{
	g_autofree char *first = g_path_get_dirname(sweep_point_at(points, 0)->path);

	for (guint i = 1; i < points->len; i++) {
		g_autofree char *directory = g_path_get_dirname(sweep_point_at(points, i)->path);

		if (!g_str_equal(directory, first))
			return true;
	}
	return false;
}

static void name_lines(GArray *points, const char *axis)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
	bool with_directory = spans_directories(points);

	for (guint i = 0; i < points->len; i++) {
		struct sweep_point *point = sweep_point_at(points, i);

		point->line = name_line(point, axis, with_directory);

		const struct sweep_point *first = g_hash_table_lookup(firsts, point->line);

		if (!first)
			g_hash_table_insert(firsts, point->line, point);
		point->line_index = (first ?: point)->index;
	}
}

static int by_place(const void *a, const void *b)
{
	const struct sweep_point *first = a, *second = b;
	double seeds[] = {json_number_value(json_object_get(first->settings, SEED)),
	                  json_number_value(json_object_get(second->settings, SEED))};

	if (first->line_index != second->line_index)
		return first->line_index < second->line_index ? -1 : 1;
	return compare_doubles(&first->x, &second->x) ?: compare_doubles(&seeds[0], &seeds[1]);
}

bool sweep_points_arrange(GArray *points, const char *against, struct sweep_axis *axis,
                          GError **error)
{
	if (against ? !take_axis(points, against, axis, error) : !choose_axis(points, axis, error))
		return false;
	name_lines(points, axis->name);
	g_array_sort(points, by_place);
	for (guint i = 1; i < points->len; i++) {
		const struct sweep_point *a = sweep_point_at(points, i - 1), *b = a + 1;

		if (!by_place(a, b) && json_equal(a->settings, b->settings))
			return input_error(error, "--plot: %s and %s are the same point of a sweep",
			                   a->path, b->path);
	}
	return true;
}
