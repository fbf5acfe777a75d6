/* SPDX-License-Identifier: BSD-3-Clause */
/* Bus bandwidth by size, and the completion times of a collective's flows. */

#include "report/html_private.h"
#include "report/plots.h"

#define MOST_BARS 32 /* operations or sizes, each with a bar for each series */

struct bandwidth_series {
	const char *name, *table, *value; /* the last in SQL */
	bool is_guide;
};

static const struct bandwidth_series measured_series = {"bus_bw", "summary", "bus_bw", false};
static const struct bandwidth_series predicted_series = {"predicted", "prediction", "bus_bw", true};
static const struct bandwidth_series ideal_series = {"ideal", "summary",
                                                     "round(100 * bus_bw / ideal, 4)", true};

struct bandwidth {
	int64_t size;
	double gbytes_per_s;
	double total_ms; /* of all its iterations */
	char *label;     /* of its bar */
};

static void bandwidth_clear(void *bandwidth)
{
	g_free(((struct bandwidth *)bandwidth)->label);
}

/* By size. */
static GArray *read_bandwidths(struct results *run, const struct bandwidth_series *series)
{
	static const char sql[] =
		"SELECT data_size, %s AS y,"
		" collective || '\n' || workload_set || ifnull(' #' || %s, '')"
		"  || ifnull(' ' || process_group, '') || ' ', completion_time * %s"
		" FROM %s WHERE y NOT NULL ORDER BY data_size";
	struct database *database = results_database(run);
	GArray *bandwidths = g_array_new(false, false, sizeof(struct bandwidth));

	g_array_set_clear_func(bandwidths, bandwidth_clear);
	if (!database_has(database, series->table, NULL))
		return bandwidths;

	g_autoptr(sqlite3_stmt) rows = database_query(
		database, sql, series->value, operation_column(database, series->table),
		database_has(database, series->table, "iterations") ? "iterations" : "1",
		series->table);

	while (database_step(database, rows)) {
		int64_t size = sqlite3_column_int64(rows, 0);
		g_autofree char *size_text = plot_size_text((uint64_t)size);
		struct bandwidth bandwidth = {
			size, sqlite3_column_double(rows, 1), sqlite3_column_double(rows, 3),
			g_strconcat(database_text(rows, 2) ?: "", size_text, NULL)};

		g_array_append_val(bandwidths, bandwidth);
	}
	return bandwidths;
}

static bool same_bandwidths(const GArray *first, const GArray *second)
{
	if (first->len != second->len)
		return false;
	for (guint i = 0; i < first->len; i++) {
		const struct bandwidth *a = &g_array_index(first, struct bandwidth, i);
		const struct bandwidth *b = &g_array_index(second, struct bandwidth, i);

		if (a->size != b->size || a->gbytes_per_s != b->gbytes_per_s ||
		    strcmp(a->label, b->label) != 0)
			return false;
	}
	return true;
}

/* `bars` is NULL for a curve, whose points are at their sizes. Else it has the labels to draw. */
static void add_bandwidths(struct rows *points, const GArray *bandwidths, const char *prefix,
                           const struct bandwidth_series *series, GHashTable *bars)
{
	g_autofree char *name = g_strconcat(prefix, series->name, NULL);

	for (guint i = 0; i < bandwidths->len; i++) {
		const struct bandwidth *point = &g_array_index(bandwidths, struct bandwidth, i);

		if (bars && !g_hash_table_contains(bars, point->label))
			continue;
		rows_add(points,
		         ROW(text_cell("series", name),
		             bars ? text_cell("x", point->label) : int_cell("x", point->size),
		             real_cell("y", point->gbytes_per_s),
		             int_cell("guide", series->is_guide)));
	}
}

static int longest_first(const void *left, const void *right)
{
	const struct bandwidth *a = left, *b = right;

	return compare_doubles(&b->total_ms, &a->total_ms);
}

/* The labels of those that took longest in any run. `count` is how many labels there are in all. */
static GHashTable *choose_bars(const struct report *report, guint *count)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct bandwidth));
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	GHashTable *chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < report->count; i++) {
		g_ptr_array_add(lists, read_bandwidths(report->runs[i], &measured_series));
		g_ptr_array_add(lists, read_bandwidths(report->runs[i], &predicted_series));
	}
	for (guint i = 0; i < lists->len; i++) {
		const GArray *list = lists->pdata[i];

		g_array_append_vals(all, list->data, list->len);
	}
	g_array_sort(all, longest_first);
	for (guint i = 0; i < all->len; i++) {
		char *label = g_array_index(all, struct bandwidth, i).label;

		if (g_hash_table_add(seen, label) && g_hash_table_size(chosen) < MOST_BARS)
			g_hash_table_add(chosen, g_strdup(label));
	}
	*count = g_hash_table_size(seen);
	return chosen;
}

static bool sweeps_sizes(struct results *run)
{
	if (results_facts(run)->is_mix)
		return false;

	g_autoptr(GArray) measured = read_bandwidths(run, &measured_series);

	return measured->len > 2;
}

static void add_bandwidth(const struct report *report)
{
	g_autoptr(GArray) shared_ideal = read_bandwidths(report->runs[0], &ideal_series);
	g_autoptr(rows_t) points = rows_new(NULL);
	bool curves = false;

	for (size_t i = 0; i < report->count; i++)
		curves |= sweeps_sizes(report->runs[i]);

	guint bar_count = 0;
	g_autoptr(GHashTable) bars = curves ? NULL : choose_bars(report, &bar_count);

	add_bandwidths(points, shared_ideal, "", &ideal_series, bars);
	for (size_t i = 0; i < report->count; i++) {
		const char *prefix = report->prefixes[i];
		g_autoptr(GArray) measured = read_bandwidths(report->runs[i], &measured_series);
		g_autoptr(GArray) ideal = read_bandwidths(report->runs[i], &ideal_series);
		g_autoptr(GArray) predicted = read_bandwidths(report->runs[i], &predicted_series);

		add_bandwidths(points, measured, prefix, &measured_series, bars);
		if (!same_bandwidths(ideal, shared_ideal))
			add_bandwidths(points, ideal, prefix, &ideal_series, bars);
		add_bandwidths(points, predicted, prefix, &predicted_series, bars);
	}
	if (!rows_count(points))
		return;

	struct section *section = page_section(report->page, SECTION_HALF, "Bus bandwidth by size");

	if (bar_count > MOST_BARS)
		section_text(section, "The %d of %u that took the most time.", MOST_BARS,
		             bar_count);
	section_chart(section,
	              &(struct chart){"bus-bandwidth",
	                              .kind = curves ? CHART_LINES : CHART_BARS,
	                              {"Size", curves ? "data_size" : "operation",
	                               .scale = AXIS_LOG, .at_points = true, .in_bytes = true},
	                              {"Bus bandwidth (GB/s)", .column = "bus_bw"}},
	              points);
}

static void add_flow_times(const struct report *report)
{
	g_autoptr(rows_t) points = rows_new(NULL);

	for (size_t i = 0; i < report->count; i++)
		plot_flow_times(report->runs[i], report->prefixes[i], points);
	if (rows_count(points))
		section_chart(
			page_section(report->page, SECTION_HALF, "Flow completion times"),
			&(struct chart){"completion-times",
		                        .kind = CHART_STEPS,
		                        {"Flow completion time (µs)", "fct_us", .scale = AXIS_LOG},
		                        {"Flows (cumulative %)", .column = "percent"}},
			points);
}

void html_add_collectives(const struct report *report)
{
	add_bandwidth(report);
	add_flow_times(report);
}
