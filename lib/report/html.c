/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/html.h"

#include "report/database.h"
#include "report/diagnosis.h"
#include "report/html_private.h"
#include "report/plots.h"

#define MOST_SERIES 8
#define SERIES_POINTS 400
#define MOST_TABLE_ROWS 200

static void add_lead(const struct report *report, struct results *run)
{
	const struct facts *facts = results_facts(run);
	const GPtrArray *warnings = facts->outcome.warnings;
	struct section *section = page_section(
		report->page, report->count > 1 ? SECTION_HALF : SECTION_LEAD, facts->label);
	g_autofree char *diagnosis = diagnosis_of(run);
	g_autoptr(rows_t) causes = diagnosis_rows(run);

	section_badge(section, outcome_status_name(facts->outcome.status));
	section_text(section, "%s", diagnosis);
	if (rows_count(causes))
		section_table(section, causes);
	section_text(section, "Times are by the %s.", diagnosis_clock(run));
	for (guint i = 0; i < warnings->len; i++)
		section_text(section, "Warning: %s", (const char *)warnings->pdata[i]);
}

static const char *operation_column(struct database *database, const char *table)
{
	return database_has(database, table, "operation") ? "operation" : "NULL";
}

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
	char *job; /* NULL but in a mix */
};

static void bandwidth_clear(void *bandwidth)
{
	g_free(((struct bandwidth *)bandwidth)->job);
}

/* By size. */
static GArray *read_bandwidths(struct results *run, const struct bandwidth_series *series)
{
	static const char sql[] = "SELECT data_size, %s AS y,"
				  " collective || '\n' || workload_set || ifnull(' #' || %s, '')"
				  "  || ifnull(' ' || process_group, '') || ' '"
				  " FROM %s WHERE y NOT NULL ORDER BY data_size";
	struct database *database = results_database(run);
	GArray *bandwidths = g_array_new(false, false, sizeof(struct bandwidth));

	g_array_set_clear_func(bandwidths, bandwidth_clear);
	if (!database_has(database, series->table, NULL))
		return bandwidths;

	g_autoptr(sqlite3_stmt) rows =
		database_query(database, sql, series->value,
	                       operation_column(database, series->table), series->table);

	while (database_step(database, rows)) {
		struct bandwidth bandwidth = {sqlite3_column_int64(rows, 0),
		                              sqlite3_column_double(rows, 1),
		                              g_strdup(database_text(rows, 2))};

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
		    g_strcmp0(a->job, b->job) != 0)
			return false;
	}
	return true;
}

/* A point of a curve is at its size, and a bar has a label in place of it. */
static void add_bandwidths(struct rows *points, const GArray *bandwidths, const char *prefix,
                           const struct bandwidth_series *series, bool curves)
{
	g_autofree char *name = g_strconcat(prefix, series->name, NULL);

	for (guint i = 0; i < bandwidths->len; i++) {
		const struct bandwidth *point = &g_array_index(bandwidths, struct bandwidth, i);
		g_autofree char *size = plot_size_text((uint64_t)point->size);
		g_autofree char *label = g_strconcat(point->job ?: "", size, NULL);

		rows_add(points,
		         ROW(text_cell("series", name),
		             curves ? int_cell("x", point->size) : text_cell("x", label),
		             real_cell("y", point->gbytes_per_s),
		             int_cell("guide", series->is_guide), text_cell("job", point->job)));
	}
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
	add_bandwidths(points, shared_ideal, "", &ideal_series, curves);
	for (size_t i = 0; i < report->count; i++) {
		const char *prefix = report->prefixes[i];
		g_autoptr(GArray) measured = read_bandwidths(report->runs[i], &measured_series);
		g_autoptr(GArray) ideal = read_bandwidths(report->runs[i], &ideal_series);
		g_autoptr(GArray) predicted = read_bandwidths(report->runs[i], &predicted_series);

		add_bandwidths(points, measured, prefix, &measured_series, curves);
		if (!same_bandwidths(ideal, shared_ideal))
			add_bandwidths(points, ideal, prefix, &ideal_series, curves);
		add_bandwidths(points, predicted, prefix, &predicted_series, curves);
	}
	if (rows_count(points))
		section_chart(page_section(report->page, SECTION_HALF, "Bus bandwidth by size"),
		              &(struct chart){curves ? "line" : "bar", "size", "GB/s",
		                              .x_log = true, .x_bytes = true},
		              points);
}

static void add_flow_times(const struct report *report)
{
	g_autoptr(rows_t) points = rows_new(NULL);

	for (size_t i = 0; i < report->count; i++)
		plot_flow_times(report->runs[i], report->prefixes[i], points);
	if (rows_count(points))
		section_chart(page_section(report->page, SECTION_HALF, "Flow completion times"),
		              &(struct chart){"steps", "µs", "% of flows", .x_log = true}, points);
}

static void add_job_series(const struct report *report, size_t index)
{
	static const char *const activities[][2] = {{"computing", "computing"},
	                                            {"overlapped", "computing and communicating"},
	                                            {"exposed", "only communicating"}};
	struct database *database = results_database(report->runs[index]);
	g_autoptr(rows_t) points = rows_new(NULL);

	if (!database_has_rows(database, "job_series"))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(activities); i++)
		database_add_rows(database, points,
		                  "SELECT %Q AS series, 0 AS x, 0 AS y UNION ALL SELECT %Q, "
		                  "time_ms, round(%s, 2) FROM job_series",
		                  activities[i][1], activities[i][1], activities[i][0]);

	struct section *section = run_section(report, index, "Compute and communication");

	section_text(section, "What the ranks were doing. A rank that waits for another one's data "
	                      "is communicating.");
	section_chart(section, &(struct chart){.type = "shares", "ms", "% of the ranks"}, points);
}

/* A chart over time of the few series that say most, each part an SQL expression. */
struct series_plot {
	const char *heading, *choice, *unit, *type;
	const char *table, *name, *time_ms, *value;
	const char *merge;    /* the aggregate of samples that share a point */
	const char *interest; /* the aggregate by which series are chosen, highest first */
};

#define QP_NAME \
	"ifnull(qp_name, format('%d→%d QP %d', source_rank, destination_rank, source_qp_id))"

static const struct series_plot series_plots[] = {
	{"Rate allowed by congestion control", "QPs that were slowed most", "Gb/s", "line",
         "qp_series", QP_NAME, "time_ms", "rate_gbps", "avg", "-avg(y)"},
	{"Port throughput", "ports that received most", "Gb/s received", "line", "port_series",
         "port_name", "time_ms", "rx_gbps", "avg", "sum(y)"},
	{"Queue depth", "deepest queues", "KiB", "steps", "queue_series",
         "format('%s to %s, priority %d', switch_name, peer, priority)",
         "(time_ns - ifnull((SELECT value FROM run WHERE key = 'origin_ns'), 0)) / 1e6",
         "depth_bytes / 1024.0", "max", "max(y)"},
	{"Time paused", "ports that were paused longest", "% of the time", "line", "port_series",
         "port_name", "time_ms", "paused_pct", "avg", "sum(y)"},
};

static void add_series(const struct report *report, size_t index, const struct series_plot *plot)
{
	struct database *database = results_database(report->runs[index]);
	g_autoptr(rows_t) points = rows_new(NULL);

	if (!database_has(database, plot->table, NULL))
		return;

	/* A queue has no samples while it is empty, so a point's last sample is kept if it is 0. */
	database_add_rows(
		database, points,
		"WITH samples AS NOT MATERIALIZED ("
		" SELECT %s AS series, %s AS x, %s AS y FROM %s WHERE x >= 0 AND y NOT NULL),"
		" chosen AS (SELECT series FROM samples GROUP BY series HAVING max(y) > 0"
		"  ORDER BY %s DESC LIMIT %d),"
		" binned AS (SELECT *, CAST(x * %d / (SELECT max(x) FROM samples) AS INT) AS bin"
		"  FROM samples WHERE series IN chosen)"
		" SELECT series, min(x) AS x, %s(y) AS y FROM binned GROUP BY series, bin"
		" UNION SELECT * FROM ("
		"  SELECT series, max(x), y FROM binned WHERE %d GROUP BY series, bin)"
		" WHERE y = 0 ORDER BY 1, 2, 3 DESC",
		plot->name, plot->time_ms, plot->value, plot->table, plot->interest, MOST_SERIES,
		SERIES_POINTS, plot->merge, strcmp(plot->type, "steps") == 0);

	if (!rows_count(points))
		return;

	struct section *section = run_section(report, index, plot->heading);

	section_text(section, "The %s, %d at most.", plot->choice, MOST_SERIES);
	section_chart(section, &(struct chart){.type = plot->type, "ms", plot->unit}, points);
}

/* The rows of a query on every run. With several, each row begins with the run's name. */
static struct rows *rows_of_all(const struct report *report, const char *table, const char *columns,
                                const char *rest)
{
	static const char sql[] = "SELECT %Q AS run, %s AS operation, %s FROM %s %s LIMIT %d";
	struct rows *rows = rows_new(NULL);

	for (size_t i = 0; i < report->count; i++) {
		struct database *database = results_database(report->runs[i]);
		const char *label = results_facts(report->runs[i])->label;

		if (database_has(database, table, NULL))
			database_add_rows(database, rows, sql, report->count > 1 ? label : NULL,
			                  operation_column(database, table), columns, table, rest,
			                  MOST_TABLE_ROWS);
	}
	return rows;
}

static void add_drops(const struct report *report)
{
	struct section *section = page_section(report->page, SECTION_HALF, "Drops by reason");
	g_autoptr(rows_t) points = rows_new(NULL);

	for (size_t i = 0; i < report->count; i++)
		database_add_rows(results_database(report->runs[i]), points,
		                  "SELECT %Q || side AS series, reason AS x, sum(frames) AS y "
		                  "FROM drops GROUP BY side, reason ORDER BY y DESC",
		                  report->prefixes[i]);
	if (!rows_count(points)) {
		section_text(section, "No frame was seen to be dropped.");
		return;
	}
	section_chart(section, &(struct chart){.type = "bar", "reason", "frames"}, points);

	g_autoptr(rows_t) places =
		rows_of_all(report, "drops", "place, reason, side, sum(frames) AS frames",
	                    "GROUP BY place, reason, side ORDER BY frames DESC");

	section_table(section, places);
}

#define JOB_HEADINGS                                                                            \
	"workload_set AS [set], process_group AS [group], collective, data_size AS [size (B)]," \
	" 1000 * completion_time AS [time (µs)],"                                              \
	" algo_bw AS [algbw (GB/s)], bus_bw AS [busbw (GB/s)]"

static const struct {
	const char *heading, *table, *columns;
} tables[] = {
	{"Summary", "summary",
         JOB_HEADINGS ", ideal AS [ideal (%)], iterations, pfc_rx AS pauses,"
                      " ecn_ce_rx AS marks, cnp_rx AS CNPs, frames_retx AS retransmitted"},
	{"Model", "model", "*"},
	{"Steps", "steps",
         "step, job_completion_time AS [time (ms)], ideal_time AS [ideal (ms)], network_cost AS "
         "[network's cost (%)],"
         " comp_time AS [compute (ms)], comm_time AS [communication (ms)], exposed_time AS "
         "[exposed (ms)],"
         " network_bytes, interconnect_bytes"},
	{"Operations", "operations",
         "process_group AS [group], ranks, collective, data_size AS [size (B)], count,"
         " 1000 * completion_time AS [time (µs)], bus_bw AS [busbw (GB/s)], exposed_time AS "
         "[exposed (ms)]"},
	{"Predicted", "prediction", JOB_HEADINGS ", model"},
	{"Raw flows", "raw_flows",
         "name, frames_tx, frames_rx, loss, ecn_ce_rx, rx_gbps, avg_latency_ns, max_latency_ns"},
	{"RoCEv2 flows", "roce_flows",
         "name, verb, message_size, messages_sent, messages_failed, frames_tx, frames_retx, "
         "cnp_rx, avg_latency_ns, rtt_ns"},
	{"Faults", "faults", "*"},
};

static void add_tables(const struct report *report)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		g_autoptr(rows_t) rows =
			rows_of_all(report, tables[i].table, tables[i].columns, "");

		if (!rows_count(rows))
			continue;

		struct section *section =
			page_section(report->page, SECTION_WIDE, tables[i].heading);

		if (rows_count(rows) >= MOST_TABLE_ROWS)
			section_text(section, "At most %d rows of each run.", MOST_TABLE_ROWS);
		section_table(section, rows);
	}
}

static void add_fact(struct rows *rows, struct cell fact)
{
	const char *name = fact.column;

	fact.column = "value";
	rows_add(rows, ROW(text_cell("fact", name), fact));
}

static void add_facts(const struct report *report, size_t index)
{
	const struct facts *facts = results_facts(report->runs[index]);
	struct section *section = run_section(report, index, "Verdict and configuration");
	g_autoptr(rows_t) rows = rows_new(NULL);
	struct cell cells[VERDICT_CELLS];
	struct row verdict = verdict_row(&facts->outcome.verdict, cells);

	if (facts->version) {
		add_fact(rows, text_cell("version", facts->version));
		add_fact(rows, int_cell("seed", facts->seed));
	}
	for (size_t i = 0; i < verdict.count; i++)
		add_fact(rows, verdict.cells[i]);
	section_table(section, rows);
	section_details(section, "Testbed", facts_testbed(facts));
	section_details(section, "OTG config", facts_config(facts));
}

static void add_sections(const struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		add_lead(report, report->runs[i]);
	for (size_t i = 0; i < report->count; i++)
		add_job_series(report, i);
	add_bandwidth(report);
	add_flow_times(report);
	html_add_transfers(report);
	for (size_t plot = 0; plot < G_N_ELEMENTS(series_plots); plot++)
		for (size_t i = 0; i < report->count; i++)
			add_series(report, i, &series_plots[plot]);
	add_tables(report);
	add_drops(report);
	for (size_t i = 0; i < report->count; i++)
		add_facts(report, i);
}

bool html_report(struct results *const *runs, size_t count, const char *path, bool overwrite,
                 GError **error)
{
	g_autoptr(page_t) page =
		page_new(count > 1 ? "rocemu: runs compared" : "rocemu report", NULL);
	g_auto(GStrv) prefixes = g_new0(char *, count + 1);

	for (size_t i = 0; i < count; i++)
		prefixes[i] = count > 1 ? g_strconcat(results_facts(runs[i])->label, ": ", NULL)
		                        : g_strdup("");
	add_sections(&(struct report){page, runs, count, prefixes});
	for (size_t i = 0; i < count; i++)
		if (!database_check(results_database(runs[i]), error))
			return false;
	return page_write(page, path, overwrite, error);
}
