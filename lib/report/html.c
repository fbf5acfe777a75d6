/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/html.h"

#include "report/database.h"
#include "report/diagnosis.h"
#include "report/page.h"
#include "report/plots.h"

#define MOST_SERIES 8
#define SERIES_POINTS 400
#define MOST_TABLE_ROWS 200
#define STRAGGLER_RATIO 1.05

struct report {
	json_t *page;
	struct results *const *runs;
	size_t count;
	char **prefixes; /* for each run: its name and a colon, or "" if it is alone */
};

static json_t *run_section(const struct report *report, size_t run, const char *heading)
{
	g_autofree char *text = g_strconcat(report->prefixes[run], heading, NULL);

	return page_section(report->page, SECTION_HALF, text);
}

static void add_all(json_t *to, json_t *from)
{
	json_array_extend(to, from);
	json_decref(from);
}

static double first_number(json_t *rows, const char *key)
{
	return json_number_value(json_object_get(json_array_get(rows, 0), key));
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

#define BANDWIDTH_POINTS(name, y, guide, table)                                            \
	"SELECT %Q || " name " AS series, data_size AS x, " y " AS y, " guide " AS guide," \
	" workload_set || ' ' || collective || ' ' AS job FROM " table                     \
	" WHERE y NOT NULL ORDER BY x"

static void add_bandwidth(const struct report *report)
{
	g_autoptr(json_t) points = json_array();
	g_autoptr(json_t) last_ideal = NULL;
	bool curves = false;

	for (size_t i = 0; i < report->count; i++) {
		struct results *run = report->runs[i];
		const char *prefix = report->prefixes[i];
		json_t *measured = database_rows(
			run, BANDWIDTH_POINTS("'bus_bw'", "bus_bw", "0", "summary"), prefix);
		json_t *ideal =
			database_rows(run,
		                      BANDWIDTH_POINTS("'ideal'", "round(100 * bus_bw / ideal, 4)",
		                                       "1", "summary"),
		                      "");

		curves |= json_array_size(measured) > 2 && !results_is_mix(run);
		add_all(points, measured);
		if (database_has(run, "prediction", NULL))
			add_all(points, database_rows(run,
			                              BANDWIDTH_POINTS("'predicted'", "bus_bw", "1",
			                                               "prediction"),
			                              prefix));
		/* Runs with the same ideal share its line. */
		if (!last_ideal)
			add_all(points, json_incref(last_ideal = json_incref(ideal)));
		else if (!json_equal(ideal, last_ideal))
			add_all(points,
			        database_rows(run,
			                      BANDWIDTH_POINTS("'ideal'", "100 * bus_bw / ideal",
			                                       "1", "summary"),
			                      prefix));
		json_decref(ideal);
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

#define ROUND_CONDITION                                                                        \
	"format('data_size = %%d AND iteration = %%d AND operation IS %%s AND epoch IS %%s', " \
	"data_size, iteration,"                                                                \
	" quote(CAST(operation AS INT)), quote(CAST(epoch AS INT))) AS condition, data_size, " \
	"iteration"

/* The slowest iteration, or else the one in which the run stopped. */
static json_t *choose_round(struct results *run)
{
	return database_rows(run,
	                     "SELECT * FROM (SELECT " ROUND_CONDITION
	                     " FROM iteration ORDER BY collective_completion_time_ms DESC LIMIT 1)"
	                     " UNION ALL SELECT * FROM (SELECT " ROUND_CONDITION
	                     " FROM data_chunk ORDER BY rowid DESC LIMIT 1)");
}

/* Ranks that send, in the order of an aggregate of their transfers. */
struct standing {
	double rank, worst, median;
};

static struct standing standing_by(struct results *run, const struct plot_scope *scope,
                                   const char *aggregate, const char *order)
{
	g_autoptr(json_t) ranks =
		database_rows(run,
	                      "SELECT source_rank AS rank, %s AS value FROM data_chunk WHERE %s "
	                      "GROUP BY source_rank HAVING value NOT NULL ORDER BY value %s",
	                      aggregate, scope->condition, order);
	json_t *median = json_array_get(ranks, json_array_size(ranks) / 2);

	return (struct standing){first_number(ranks, "rank"), first_number(ranks, "value"),
	                         json_number_value(json_object_get(median, "value"))};
}

/* In a ring every rank waits for the slow one, so the rate tells more than the finish. */
static void describe_straggler(struct results *run, json_t *section, const struct plot_scope *scope)
{
	struct standing rate = standing_by(
		run, scope, "8e-6 * sum(payload_bytes) / sum(completion_time_ms)", "ASC");
	struct standing end = standing_by(run, scope, "max(end_ms)", "DESC");
	double last_us = 1000 * (end.worst - scope->start_ms),
	       median_us = 1000 * (end.median - scope->start_ms);

	if (rate.worst * STRAGGLER_RATIO < rate.median)
		section_text(section,
		             "Rank %.0f is the straggler: its transfers ran at %.3g Gb/s, against "
		             "%.3g for the median rank.",
		             rate.rank, rate.worst, rate.median);
	else if (last_us > median_us * STRAGGLER_RATIO)
		section_text(section,
		             "Rank %.0f is the straggler: it finished sending at %.1f µs, against "
		             "%.1f for the median rank.",
		             end.rank, last_us, median_us);
	else
		section_text(section, "No rank straggles: all ran and finished within 5%% of the "
		                      "median rank, or better.");
}

/* The iteration of a run whose transfers are drawn. */
struct focus {
	json_t *round;
	struct plot_scope scope; /* its condition is NULL if there are no transfers */
};

static struct focus choose_focus(struct results *run)
{
	json_t *round = choose_round(run);
	const char *condition =
		json_string_value(json_object_get(json_array_get(round, 0), "condition"));
	g_autoptr(json_t) extent =
		database_rows(run,
	                      "SELECT min(start_ms) AS start, max(end_ms) AS end, "
	                      "max(max(source_rank, destination_rank)) + 1 AS ranks"
	                      " FROM data_chunk WHERE %s HAVING end > start",
	                      condition ?: "0");

	return (struct focus){round,
	                      {json_array_size(extent) ? condition : NULL,
	                       first_number(extent, "start"), first_number(extent, "end"),
	                       (uint32_t)CLAMP(first_number(extent, "ranks"), 0, UINT32_MAX)}};
}

static void add_rank_pairs(const struct report *report, size_t run, const struct focus *focus)
{
	json_t *section = run_section(report, run, "Rank to rank");
	g_autofree char *size = plot_size_text((uint64_t)json_integer_value(
		json_object_get(json_array_get(focus->round, 0), "data_size")));

	section_text(section,
	             "The mean rate of each pair's transfers in the slowest iteration (number %.0f "
	             "of %s).",
	             first_number(focus->round, "iteration"), size);
	section_chart(section,
	              &(struct chart){"cells", "to rank", "from rank", .value_label = "Gb/s"},
	              plot_rank_pairs(report->runs[run], &focus->scope));
}

static void add_timeline(const struct report *report, size_t run, const struct focus *focus)
{
	json_t *section = run_section(report, run, "Timeline of transfers");

	describe_straggler(report->runs[run], section, &focus->scope);
	section_chart(section, &(struct chart){"cells", "µs", "rank", .value_label = "Gb/s"},
	              plot_timeline(report->runs[run], &focus->scope));
}

static void add_transfers(const struct report *report)
{
	g_autofree struct focus *focus = g_new(struct focus, report->count);

	for (size_t i = 0; i < report->count; i++) {
		focus[i] = choose_focus(report->runs[i]);
		if (focus[i].scope.condition)
			add_rank_pairs(report, i, &focus[i]);
	}
	for (size_t i = 0; i < report->count; i++) {
		if (focus[i].scope.condition)
			add_timeline(report, i, &focus[i]);
		json_decref(focus[i].round);
	}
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
	json_t *rows = json_array();

	for (size_t i = 0; i < report->count; i++)
		if (database_has(report->runs[i], table, NULL))
			add_all(rows,
			        database_rows(
					report->runs[i], "SELECT %Q AS run, %s FROM %s %s LIMIT %d",
					report->count > 1 ? results_label(report->runs[i]) : NULL,
					columns, table, rest, MOST_TABLE_ROWS));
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
	"workload_set AS \"set\", process_group AS \"group\", collective, data_size AS \"size " \
	"(B)\","                                                                                \
	" 1000 * completion_time AS \"time (µs)\", algo_bw AS \"algbw (GB/s)\", bus_bw AS "    \
	"\"busbw (GB/s)\""

static const struct {
	const char *heading, *table, *columns;
} tables[] = {
	{"Summary", "summary",
         JOB_HEADINGS ", ideal AS \"ideal (%)\", iterations, pfc_rx AS pauses, ecn_ce_rx AS marks, "
                      "cnp_rx AS CNPs, frames_retx AS retransmitted"},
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
	add_transfers(report);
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
