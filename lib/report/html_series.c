/* SPDX-License-Identifier: BSD-3-Clause */
/* Charts over time. */

#include "report/html_private.h"

#define MOST_SERIES 8
#define MOST_CC_CHARTS 16
#define MOST_NAME_BYTES 200 /* of a series, in the name of a file */
#define SERIES_POINTS 400

static const struct chart_axis time_axis = {"Time (ms)", .column = "time_ms"};

static void add_job_series(const struct report *report, size_t index)
{
	static const char *const activities[][2] = {
		{"computing_pct", "computing"},
		{"overlapped_pct", "computing and communicating"},
		{"exposed_pct", "only communicating"}};
	struct database *database = results_database(report->runs[index]);
	g_autoptr(rows_t) points = rows_new(NULL);

	if (!database_has_rows(database, "job_series"))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(activities); i++)
		database_add_rows(database, points,
		                  "SELECT %Q AS series, time_ms AS x, round(%s, 2) AS y"
		                  " FROM job_series",
		                  activities[i][1], activities[i][0]);

	struct section *section = run_section(report, index, "Compute and communication");

	section_text(section, "What the ranks were doing. A rank that waits for another one's data "
	                      "is communicating.");
	run_chart(report, index, section,
	          (struct chart){"rank-activity",
	                         .kind = CHART_SHARES,
	                         time_axis,
	                         {"Ranks (%)", .column = "percent"}},
	          points);
}

void html_add_job_series(const struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		add_job_series(report, i);
}

/* Where the samples of a chart are. `name` and `time_ms` are SQL expressions. */
struct series_source {
	const char *table, *name, *time_ms;
	int enough_samples; /* a series with fewer is chosen last: a short flow is only a dot */
};

#define QP_NAME \
	"ifnull(qp_name, format('%d→%d QP %d', source_rank, destination_rank, source_qp_id))"

static const struct series_source qps = {"qp_series", QP_NAME, "time_ms", 10};
static const struct series_source cc_values = {"cc_series", QP_NAME, "time_ms", 10};
static const struct series_source ports = {"port_series", "port_name", "time_ms", 0};
static const struct series_source queues = {
	"queue_series", "format('%s to %s, priority %d', switch_name, peer, priority)",
	"(time_ns - ifnull((SELECT value FROM run WHERE key = 'origin_ns'), 0)) / 1e6", 0};

/* A chart of the few series that say most. */
struct series_plot {
	const char *name, *heading, *choice;
	struct chart_axis axis;
	const struct series_source *source;
	const char *column;
	const char *interest; /* the SQL aggregate by which series are chosen, highest first */
	bool is_depth;        /* samples that share a point give their peak, and not their mean */
	const char *only;     /* the rows' value of `series`, or NULL */
};

static const struct series_plot qp_plots[] = {
	{"qp-rate",
         "Rate allowed by congestion control",
         "QPs that were slowed most",
         {.label = "Allowed rate (Gb/s)"},
         &qps,
         "rate_gbps",
         .interest = "-avg(y)"},
	{"qp-window",
         "Window allowed by congestion control",
         "QPs with the smallest windows",
         {.label = "Window (bytes)"},
         &qps,
         "window_bytes",
         .interest = "-avg(y)"},
	{"qp-rtt",
         "Round-trip time",
         "QPs with the longest round trips",
         {.label = "RTT (ns)"},
         &qps,
         "rtt_ns",
         .interest = "avg(y)"},
};

static const struct series_plot network_plots[] = {
	{"port-throughput",
         "Port throughput",
         "ports that received most",
         {.label = "Received (Gb/s)"},
         &ports,
         "rx_gbps",
         .interest = "sum(y)"},
	{"queue-depth",
         "Queue depth",
         "deepest queues",
         {.label = "Queue depth (bytes)"},
         &queues,
         "depth_bytes",
         "max(y)",
         .is_depth = true},
	{"time-paused",
         "Time paused",
         "ports that were paused longest",
         {.label = "Paused (% of the time)"},
         &ports,
         "paused_pct",
         .interest = "sum(y)"},
};

static void add_series(const struct report *report, size_t index, const struct series_plot *plot)
{
	struct database *database = results_database(report->runs[index]);
	const struct series_source *source = plot->source;
	g_autoptr(rows_t) points = rows_new(NULL);

	if (!database_has(database, source->table, plot->column))
		return;

	/* A queue has no samples while it is empty, so a point's last sample is kept if it is 0. */
	database_add_rows(
		database, points,
		"WITH samples AS NOT MATERIALIZED ("
		" SELECT %s AS series, %s AS x, %s AS y FROM %s"
		"  WHERE x >= 0 AND y NOT NULL AND %s IS %Q),"
		" chosen AS (SELECT series FROM samples GROUP BY series HAVING max(y != 0)"
		"  ORDER BY min(count(*), %d) DESC, %s DESC LIMIT %d),"
		" binned AS (SELECT *, CAST(x * %d / (SELECT max(x) FROM samples) AS INT) AS bin"
		"  FROM samples WHERE series IN chosen)"
		" SELECT series, min(x) AS x, %s(y) AS y FROM binned GROUP BY series, bin"
		" UNION SELECT * FROM ("
		"  SELECT series, max(x), y FROM binned WHERE %d GROUP BY series, bin)"
		" WHERE y = 0 ORDER BY 1, 2, 3 DESC",
		source->name, source->time_ms, plot->column, source->table,
		plot->only ? "cc_series.series" : "NULL", plot->only, source->enough_samples,
		plot->interest, MOST_SERIES, SERIES_POINTS, plot->is_depth ? "max" : "avg",
		plot->is_depth);
	if (!rows_count(points))
		return;

	struct section *section = run_section(report, index, plot->heading);
	struct chart chart = {plot->name, .kind = plot->is_depth ? CHART_STEPS : CHART_LINES,
	                      time_axis, plot->axis};

	chart.y.column = plot->column;
	section_text(section, "The %s, %d at most.", plot->choice, MOST_SERIES);
	run_chart(report, index, section, chart, points);
}

/* The series that the congestion-control algorithm declares. */
static void add_cc_series(const struct report *report, size_t index)
{
	struct database *database = results_database(report->runs[index]);

	if (!database_has(database, cc_values.table, NULL))
		return;

	g_autoptr(sqlite3_stmt) names = database_query(
		database, "SELECT DISTINCT series FROM cc_series LIMIT %d", MOST_CC_CHARTS);

	for (int number = 0; database_step(database, names); number++) {
		const char *series = database_text(names, 0) ?: "";
		g_autofree char *encoded = g_uri_escape_string(series, NULL, false);
		g_autofree char *name = strlen(encoded) <= MOST_NAME_BYTES
		                                ? g_strconcat("cc-", encoded, NULL)
		                                : g_strdup_printf("cc-%d", number);
		g_autofree char *heading = g_strconcat("Congestion control's ", series, NULL);

		add_series(report, index,
		           &(struct series_plot){name,
		                                 heading,
		                                 "QPs in which it varied most",
		                                 {.label = series},
		                                 &cc_values,
		                                 "value",
		                                 "max(y) - min(y)",
		                                 .only = series});
	}
}

static void add_plots(const struct report *report, const struct series_plot *plots, size_t count)
{
	for (size_t plot = 0; plot < count; plot++)
		for (size_t i = 0; i < report->count; i++)
			add_series(report, i, &plots[plot]);
}

void html_add_series(const struct report *report)
{
	add_plots(report, qp_plots, G_N_ELEMENTS(qp_plots));
	for (size_t i = 0; i < report->count; i++)
		add_cc_series(report, i);
	add_plots(report, network_plots, G_N_ELEMENTS(network_plots));
}
