/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/sweep_value.h"

#include "base/text.h"
#include "metrics/catalog.h"
#include "metrics/flow_tables.h"
#include "metrics/mix.h"
#include "report/database.h"

static const char *const figures[] = {"mean", "sum", "min", "max", NULL};

static bool refuse_name(const char *flag, const char *kind, const char *name, const char *where,
                        GPtrArray *known, GError **error)
{
	g_ptr_array_add(known, NULL);

	const char *nearest = nearest_word(name, (const char *const *)known->pdata);

	if (nearest)
		return input_error(error, "%s: %s no %s \"%s\"; did you mean \"%s\"?", flag, where,
		                   kind, name, nearest);
	return input_error(error, "%s: %s no %s \"%s\"; `rocemu report --columns` lists them", flag,
	                   where, kind, name);
}

static bool find_table(struct sweep_value *value, const char *name, GError **error)
{
	const struct mix_table *mix = mix_table_find(name);
	g_autoptr(GPtrArray) known = g_ptr_array_new();

	value->table = catalog_find(mix ? mix->source : name);
	for (const struct table *const *table = catalog_tables(); *table; table++)
		g_ptr_array_add(known, (void *)(*table)->name);
	return value->table || refuse_name("--plot", "table", name, "there is", known, error);
}

/* By its own name, or by the one that it has in a mix. */
static const struct column *find_column(const struct table *table, const char *flag,
                                        const char *name, GError **error)
{
	const struct mix_table *mix = mix_tables;
	g_autoptr(GPtrArray) known = g_ptr_array_new();
	g_autofree char *where = g_strconcat(table->name, " has", NULL);

	while (mix->name && !g_str_equal(mix->source, table->name))
		mix++;
	for (size_t i = 0; i < table->column_count; i++) {
		const char *own = table->columns[i].name;

		if (g_str_equal(name, own) ||
		    (mix->name && g_str_equal(name, mix_column_name(mix, own))))
			return &table->columns[i];
		g_ptr_array_add(known, (void *)own);
	}
	refuse_name(flag, "column", name, where, known, error);
	return NULL;
}

bool sweep_value_parse(struct sweep_value *value, const char *text, const char *by, GError **error)
{
	const char *colon = strchrnul(text, ':');

	*value = (struct sweep_value){
		g_strndup(text, (size_t)(colon - text)), .figure = *colon ? colon + 1 : figures[0],
		.groups = g_ptr_array_new_with_free_func(g_free),
		.runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};

	g_auto(GStrv) names = g_strsplit(value->name, ".", 2);

	if (g_strv_length(names) != 2)
		return input_error(error, "--plot: \"%s\" is not TABLE.COLUMN", text);
	if (!g_strv_contains(figures, value->figure))
		return input_error(error, "--plot %s: \"%s\" is not mean, sum, min or max",
		                   value->name, value->figure);
	if (!find_table(value, names[0], error))
		return false;
	value->column = find_column(value->table, "--plot", names[1], error);
	if (!value->column)
		return false;
	if (value->column->type == COLUMN_TEXT)
		return input_error(error, "--plot: %s holds text, not numbers", value->name);
	if (!by) {
		g_ptr_array_add(value->groups, g_strdup(""));
		return true;
	}
	value->by = find_column(value->table, "--by", by, error);
	return value->by;
}

void sweep_value_clear(struct sweep_value *value)
{
	g_free(value->name);
	g_ptr_array_unref(value->groups);
	g_ptr_array_unref(value->runs);
}

static bool is_sum(const struct sweep_value *value)
{
	return g_str_equal(value->figure, "sum");
}

/* A run that has no rows dropped 0 frames, but has no mean. */
static double without_rows(const struct sweep_value *value)
{
	return is_sum(value) ? 0 : NAN;
}

static guint group_of(struct sweep_value *value, const char *text)
{
	guint group = value->groups->len;

	if (!g_ptr_array_find_with_equal_func(value->groups, text, g_str_equal, &group))
		g_ptr_array_add(value->groups, g_strdup(text));
	return group;
}

/* Where a row lacks a value because flows never finished, the others alone would flatter. */
static double figure_of(struct sweep_value *value, sqlite3_stmt *group)
{
	int64_t rows = sqlite3_column_int64(group, 2), values = sqlite3_column_int64(group, 3);
	bool needs_all = value->table == flow_times_table() || value->table == slowdown_table();

	value->has_rows = true;
	value->has_several_rows |= rows > 1;
	if (!values || (needs_all && values < rows))
		return NAN;
	value->rows_without_value += (uint64_t)(rows - values);
	return sqlite3_column_double(group, 1);
}

bool sweep_value_read(struct sweep_value *value, struct results *results, GError **error)
{
	struct database *database = results_database(results);
	const char *table = value->table->name, *column = value->column->name;
	const char *by = value->by ? value->by->name : "''";
	const char *function = g_str_equal(value->figure, "mean") ? "avg" : value->figure;
	GArray *values = g_array_new(false, false, sizeof(double));
	const double none = without_rows(value);

	g_ptr_array_add(value->runs, values);
	if (!database_has(database, table, column) ||
	    (value->by && !database_has(database, table, by)))
		return input_error(error,
		                   "--plot %s: %s has no column %s: an earlier release wrote it",
		                   value->name, database->name,
		                   database_has(database, table, column) ? by : column);

	g_autofree char *key = value->by ? g_strdup_printf("\"%s\"", by) : g_strdup(by);
	g_autoptr(sqlite3_stmt) groups =
		database_query(database,
	                       "SELECT CAST(%s AS TEXT), %s(\"%w\"), count(*), count(\"%w\") FROM "
	                       "\"%w\" GROUP BY %s",
	                       key, is_sum(value) ? "total" : function, column, column, table, key);

	while (database_step(database, groups)) {
		guint group = group_of(value, database_text(groups, 0) ?: "absent");

		if (group >= SWEEP_MOST_LINES)
			return input_error(
				error,
				"--by %s: the column has more than %d values, which is the limit",
				by, SWEEP_MOST_LINES);
		while (values->len <= group)
			g_array_append_val(values, none);
		g_array_index(values, double, group) = figure_of(value, groups);
	}
	return database_check(database, error);
}

double sweep_value_of(const struct sweep_value *value, size_t run, guint group)
{
	const GArray *values = value->runs->pdata[run];

	return group < values->len ? g_array_index(values, double, group) : without_rows(value);
}

/* A column's name ends in its unit, or else its definition begins with it. NULL for a count. */
static char *unit_of(const struct sweep_value *value)
{
	g_autoptr(GRegex) unit = g_regex_new(
		"^(?:mean )?(GB/s|Gb/s|ms|ns|us|seconds|bytes|%)(?:$|[ :,;])", 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (is_slowdown_figure(value->table, value->column->name))
		return g_strdup("slowdown");
	return g_regex_match(unit, value->column->help, 0, &match) ? g_match_info_fetch(match, 1)
	                                                           : NULL;
}

char *sweep_value_label(const struct sweep_value *value)
{
	g_autofree char *unit = unit_of(value);
	GString *label = g_string_new(NULL);

	if (value->has_several_rows)
		g_string_append_printf(label, "%s of ", value->figure);
	g_string_append(label, value->name);
	if (unit)
		g_string_append_printf(label, " (%s)", unit);
	return g_string_free(label, false);
}
