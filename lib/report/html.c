/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/html.h"

#include "report/database.h"
#include "report/diagnosis.h"
#include "report/html_private.h"
#include "report/plots.h"

#define MOST_SERIES 8
#define SERIES_POINTS 400
#define MOST_TABLE_ROWS 200

static void add_all(json_t *to, json_t *from)
{
	json_array_extend(to, from);
	json_decref(from);
}

static void add_lead(const struct report *report, struct results *run)
{
	json_t *section = page_section(
		report->page, report->count > 1 ? SECTION_HALF : SECTION_LEAD, results_label(run));
	json_t *warnings = json_object_get(run->facts, "warnings");
	g_autofree char *diagnosis = diagnosis_of(run);

	section_badge(section, results_text(run, "status", "failure"));
	section_text(section, "%s", diagnosis);
	section_text(section, "Times are by the %s.", diagnosis_clock(run));
	for (size_t i = 0; i < json_array_size(warnings); i++)
		section_text(section, "Warning: %s",
		             json_string_value(json_array_get(warnings, i)) ?: "");
}

/* Replace each point's size with a label for its bar. */
static void label_bars(json_t *points)
{
	for (size_t i = 0; i < json_array_size(points); i++) {
		json_t *point = json_array_get(points, i);
		g_autofree char *size =
			plot_size_text((uint64_t)json_integer_value(json_object_get(point, "x")));

		json_object_set_new(
			point, "x",
			json_sprintf("%s%s", json_string_value(json_object_get(point, "job")) ?: "",
		                     size));
	}
}

static const char *operation_column(struct results *run, const char *table)
{
	return database_has(run, table, "operation") ? "operation" : "NULL";
}

static json_t *bandwidth_points(struct results *run, const char *prefix, const char *name,
                                const char *value, const char *table)
{
	static const char sql[] = "SELECT %Q || %Q AS series, data_size AS x, %s AS y, %d AS guide,"
				  " collective || '\n' || workload_set || ifnull(' #' || %s, '')"
				  "  || ifnull(' ' || process_group, '') || ' ' AS job"
				  " FROM %s WHERE y NOT NULL ORDER BY x";

	if (!database_has(run, table, NULL))
		return json_array();
	return database_rows(run, sql, prefix, name, value, strcmp(name, "bus_bw") != 0,
	                     operation_column(run, table), table);
}

static json_t *ideal_points(struct results *run, const char *prefix)
{
	return bandwidth_points(run, prefix, "ideal", "round(100 * bus_bw / ideal, 4)", "summary");
}

static void add_bandwidth(const struct report *report)
{
	g_autoptr(json_t) shared_ideal = ideal_points(report->runs[0], "");
	g_autoptr(json_t) points = json_copy(shared_ideal);
	bool curves = false;

	for (size_t i = 0; i < report->count; i++) {
		struct results *run = report->runs[i];
		const char *prefix = report->prefixes[i];
		json_t *measured = bandwidth_points(run, prefix, "bus_bw", "bus_bw", "summary");
		g_autoptr(json_t) ideal = ideal_points(run, "");

		curves |= json_array_size(measured) > 2 && !results_is_mix(run);
		add_all(points, measured);
		if (!json_equal(ideal, shared_ideal))
			add_all(points, ideal_points(run, prefix));
		add_all(points, bandwidth_points(run, prefix, "predicted", "bus_bw", "prediction"));
	}
	if (!json_array_size(points))
		return;
	if (!curves)
		label_bars(points);
	section_chart(page_section(report->page, SECTION_HALF, "Bus bandwidth by size"),
	              &(struct chart){curves ? "line" : "bar", "size", "GB/s", .x_log = true,
	                              .x_bytes = true},
	              json_incref(points));
}

static void add_flow_times(const struct report *report)
{
	g_autoptr(json_t) points = json_array();

	for (size_t i = 0; i < report->count; i++)
		add_all(points, plot_flow_times(report->runs[i], report->prefixes[i]));
	if (json_array_size(points))
		section_chart(page_section(report->page, SECTION_HALF, "Flow completion times"),
		              &(struct chart){"steps", "µs", "% of flows", .x_log = true},
		              json_incref(points));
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
	struct results *run = report->runs[index];

	if (!database_has(run, plot->table, NULL))
		return;

	/* A queue has no samples while it is empty, so a point's last sample is kept if it is 0. */
	g_autoptr(json_t) points = database_rows(
		run,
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

	if (!json_array_size(points))
		return;

	json_t *section = run_section(report, index, plot->heading);

	section_text(section, "The %s, %d at most.", plot->choice, MOST_SERIES);
	section_chart(section, &(struct chart){.type = plot->type, "ms", plot->unit},
	              json_incref(points));
}

/* The rows of a query on every run. With several, each row begins with the run's name. */
static json_t *rows_of_all(const struct report *report, const char *table, const char *columns,
                           const char *rest)
{
	static const char sql[] = "SELECT %Q AS run, %s AS operation, %s FROM %s %s LIMIT %d";
	json_t *rows = json_array();

	for (size_t i = 0; i < report->count; i++) {
		struct results *run = report->runs[i];

		if (database_has(run, table, NULL))
			add_all(rows, database_rows(run, sql,
			                            report->count > 1 ? results_label(run) : NULL,
			                            operation_column(run, table), columns, table,
			                            rest, MOST_TABLE_ROWS));
	}
	return rows;
}

static void add_drops(const struct report *report)
{
	json_t *section = page_section(report->page, SECTION_HALF, "Drops by reason");
	g_autoptr(json_t) points = json_array();

	for (size_t i = 0; i < report->count; i++)
		add_all(points,
		        database_rows(report->runs[i],
		                      "SELECT %Q || side AS series, reason AS x, sum(frames) AS y "
		                      "FROM drops GROUP BY side, reason ORDER BY y DESC",
		                      report->prefixes[i]));
	if (!json_array_size(points)) {
		section_text(section, "No frame was seen to be dropped.");
		return;
	}
	section_chart(section, &(struct chart){.type = "bar", "reason", "frames"},
	              json_incref(points));
	section_table(section,
	              rows_of_all(report, "drops", "place, reason, side, sum(frames) AS frames",
	                          "GROUP BY place, reason, side ORDER BY frames DESC"));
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
		g_autoptr(json_t) rows =
			rows_of_all(report, tables[i].table, tables[i].columns, "");

		if (!json_array_size(rows))
			continue;

		json_t *section = page_section(report->page, SECTION_WIDE, tables[i].heading);

		if (json_array_size(rows) >= MOST_TABLE_ROWS)
			section_text(section, "At most %d rows of each run.", MOST_TABLE_ROWS);
		section_table(section, json_incref(rows));
	}
}

static void add_facts(const struct report *report, size_t index)
{
	struct results *run = report->runs[index];
	json_t *section = run_section(report, index, "Verdict and configuration");
	json_t *rows = json_array(), *value;
	g_autoptr(json_t) facts =
		json_pack("{sO* sO*}", "version", json_object_get(run->facts, "version"), "seed",
	                  json_object_get(run->facts, "seed"));
	const char *key;

	json_object_update(facts, json_object_get(run->facts, "verdict"));
	json_object_foreach (facts, key, value)
		json_array_append_new(rows, json_pack("{ss sO}", "fact", key, "value", value));
	section_table(section, rows);
	section_details(section, "Testbed", results_get(run, "testbed"));
	section_details(section, "OTG config", results_get(run, "config"));
}

static void add_sections(const struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		add_lead(report, report->runs[i]);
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
	g_autoptr(json_t) page =
		page_new(count > 1 ? "rocemu: runs compared" : "rocemu report", NULL);
	g_auto(GStrv) prefixes = g_new0(char *, count + 1);

	for (size_t i = 0; i < count; i++)
		prefixes[i] =
			count > 1 ? g_strconcat(results_label(runs[i]), ": ", NULL) : g_strdup("");
	add_sections(&(struct report){page, runs, count, prefixes});
	for (size_t i = 0; i < count; i++)
		if (!database_check(runs[i], error))
			return false;
	return page_write(page, path, overwrite, error);
}
