/* SPDX-License-Identifier: BSD-3-Clause */
/* The figures of congestion-control papers: slowdown by size, and the distribution of queues. */

#include "report/html_private.h"

static const char *const percentiles[] = {"p50", "p95", "p99"};

static void add_percentile(struct rows *points, struct results *run, const char *percentile,
                           const char *name)
{
	struct database *database = results_database(run);

	if (database_has(database, "slowdown", NULL))
		database_add_rows(database, points,
		                  "SELECT %Q AS series, size_from, size_to AS x, %s AS y, flows,"
		                  " unfinished FROM slowdown ORDER BY size_to",
		                  name, percentile);
}

static void add_slowdown_chart(const struct report *report, const char *heading, const char *name,
                               const char *label, const struct rows *points)
{
	if (!rows_count(points))
		return;

	struct section *section = page_section(report->page, SECTION_HALF, heading);

	section_text(section, "Completion time over that of the same flow alone. A point stands "
	                      "for a range of sizes, and is at the largest.");
	section_chart(section,
	              &(struct chart){name,
	                              .kind = CHART_LINES,
	                              {"Flow size (bytes)", "size_to", .scale = AXIS_LOG},
	                              {label, "slowdown", .scale = AXIS_EITHER, .origin = 1},
	                              .absent = "The flow at this percentile never finished"},
	              points);
}

/* The run's prefix without its colon, or NULL if it is alone. */
static char *line_name(const struct report *report, size_t run)
{
	const char *prefix = report->prefixes[run];

	return *prefix ? g_strndup(prefix, strlen(prefix) - strlen(": ")) : NULL;
}

static void compare_percentile(const struct report *report, const char *percentile)
{
	g_autoptr(rows_t) points = rows_new(NULL);
	g_autofree char *heading = g_strconcat(percentile, " slowdown by flow size", NULL);
	g_autofree char *name = g_strconcat("slowdown-", percentile, NULL);
	g_autofree char *label = g_strconcat(percentile, " FCT slowdown", NULL);

	for (size_t i = 0; i < report->count; i++) {
		g_autofree char *line = line_name(report, i);

		add_percentile(points, report->runs[i], percentile, line);
	}
	add_slowdown_chart(report, heading, name, label, points);
}

void html_add_slowdown(const struct report *report)
{
	g_autoptr(rows_t) points = rows_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++)
		if (report->count > 1)
			compare_percentile(report, percentiles[i]);
		else
			add_percentile(points, report->runs[0], percentiles[i], percentiles[i]);
	add_slowdown_chart(report, "Slowdown by flow size", "slowdown-by-size", "FCT slowdown",
	                   points);
}

void html_add_queue_depths(const struct report *report)
{
	g_autoptr(rows_t) points = rows_new(NULL);

	for (size_t i = 0; i < report->count; i++) {
		struct database *database = results_database(report->runs[i]);
		g_autofree char *line = line_name(report, i);

		if (database_has(database, "queue_depths", NULL))
			database_add_rows(
				database, points,
				"SELECT %Q AS series, depth_bytes AS x, cumulative_pct AS y, frames"
				" FROM queue_depths ORDER BY depth_bytes",
				line);
	}
	if (!rows_count(points))
		return;

	struct section *section =
		page_section(report->page, SECTION_HALF, "Distribution of queue depth");

	section_text(section, "The share of frames that found at most this much ahead of them in a "
	                      "switch's queue.");
	section_chart(section,
	              &(struct chart){"queue-distribution",
	                              .kind = CHART_STEPS,
	                              {"Queue depth (bytes)", "depth_bytes", .scale = AXIS_LOG},
	                              {"Frames (cumulative %)", .column = "percent"}},
	              points);
}
