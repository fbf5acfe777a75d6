/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/html.h"

#include "report/diagnosis.h"
#include "report/html_private.h"
#include "report/query.h"

#define MOST_TABLE_ROWS 200
#define MOST_LEADS_FIRST 2

static void add_lead(const struct report *report, struct results *run)
{
	const struct facts *facts = results_facts(run);
	const GPtrArray *warnings = facts->outcome.warnings;
	struct section *section = page_section(
		report->page, report->count > 1 ? SECTION_HALF : SECTION_LEAD, facts->label);
	g_autofree char *diagnosis = diagnosis_of(run);
	g_autofree char *slowdown = diagnosis_of_slowdown(run);
	g_autoptr(rows_t) causes = diagnosis_rows(run);

	section_badge(section, outcome_status_name(facts->outcome.status));
	if (slowdown)
		section_text(section, "%s", slowdown);
	section_text(section, "%s", diagnosis);
	if (rows_count(causes))
		section_table(section, causes);
	section_text(section, "Times are by the %s.", diagnosis_clock(run));
	for (guint i = 0; i < warnings->len; i++)
		section_text(section, "Warning: %s", (const char *)warnings->pdata[i]);
}

#define RC_SIGNALS "cnp_rx AS CNPs"
#define MRC_SIGNALS                                                                     \
	"trimmed_rx AS trims, sack_rx AS SACKs, probes_tx AS probes, reorder_depth AS " \
	"[reordering depth]"

/* With MRC, its own counts take the place of the CNPs. The caller frees it. */
static char *columns_for(struct database *database, const char *table, const char *columns)
{
	GString *text = g_string_new(columns);

	if (strstr(columns, "cnp_rx") && database_has_mrc(database, table) &&
	    !g_string_replace(text, RC_SIGNALS, MRC_SIGNALS, 1))
		g_string_replace(text, "cnp_rx", "trimmed_rx, sack_rx, probes_tx, reorder_depth",
		                 1);
	return g_string_free(text, false);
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
		g_autofree char *own = columns_for(database, table, columns);

		if (database_has(database, table, NULL))
			database_add_rows(database, rows, sql, report->count > 1 ? label : NULL,
			                  operation_column(database, table), own, table, rest,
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
	section_chart(section,
	              &(struct chart){"drops-by-reason",
	                              .kind = CHART_BARS,
	                              {.column = "reason"},
	                              {"Frames dropped", .column = "frames"}},
	              points);

	g_autoptr(rows_t) places =
		rows_of_all(report, "drops", "place, reason, side, sum(frames) AS frames",
	                    "GROUP BY place, reason, side ORDER BY frames DESC");

	section_table(section, places);
}

#define JOB_HEADINGS                                                                            \
	"workload_set AS [set], process_group AS [group], collective, data_size AS [size (B)]," \
	" 1000 * completion_time AS [time (µs)],"                                              \
	" algo_bw AS [algbw (GB/s)], bus_bw AS [busbw (GB/s)]"

/* A column with no value at all would be left out, and the worst figure with it. */
#define FIGURE(column) ", " FIGURE_OR_UNFINISHED(#column) " AS " #column
#define SLOWDOWN_HEADINGS "flows, unfinished" FIGURE(mean) FIGURE(p50) FIGURE(p95) FIGURE(p99)

static const struct {
	const char *heading, *table, *columns;
	/* If the rows are too many: the SQL by which they are chosen, and the same in words. */
	const char *interest, *choice;
} tables[] = {
	{"Summary", "summary",
         JOB_HEADINGS ", ideal AS [ideal (%)], iterations, pfc_rx AS pauses,"
                      " ecn_ce_rx AS marks, " RC_SIGNALS ", frames_retx AS retransmitted",
         "completion_time * iterations", "that took the most time"},
	{"Slowdown of all flows", "flow_summary",
         .columns = SLOWDOWN_HEADINGS
         ", payload_bytes, offered_load, end_ms, pause_frames_rx AS pauses, "
         "ecn_ce_rx AS marks, " RC_SIGNALS ", frames_retx AS retransmitted"},
	{"Slowdown by size", "slowdown", .columns = "size_from, size_to, " SLOWDOWN_HEADINGS},
	{"Model", "model", .columns = "*"},
	{"Steps", "steps",
         "step, job_completion_time AS [time (ms)], ideal_time AS [ideal (ms)], network_cost AS "
         "[network's cost (%)],"
         " comp_time AS [compute (ms)], comm_time AS [communication (ms)], exposed_time AS "
         "[exposed (ms)],"
         " network_bytes, interconnect_bytes",
         "job_completion_time", "that took the most time"},
	{"Operations", "operations",
         "process_group AS [group], ranks, collective, data_size AS [size (B)], count,"
         " 1000 * completion_time AS [time (µs)], bus_bw AS [busbw (GB/s)], exposed_time AS "
         "[exposed (ms)]",
         "exposed_time", "with the most exposed time"},
	{"Predicted", "prediction", JOB_HEADINGS ", model", "completion_time",
         "that take the most time"},
	{"Raw flows", "raw_flows",
         "name, frames_tx, frames_rx, loss, ecn_ce_rx, rx_gbps, avg_latency_ns, max_latency_ns",
         "loss", "with the highest loss"},
	{"Metric tags", "metric_tags",
         "name, port_rx, tags, frames_tx, frames_rx, loss, avg_latency_ns", "frames_rx",
         "with the most frames"},
	{"RoCEv2 flows", "roce_flows",
         "name, verb, message_size, messages_sent, messages_failed, frames_tx, frames_retx, "
         "cnp_rx, avg_latency_ns, rtt_ns",
         "messages_failed > 0 DESC, frames_retx", "that failed or retransmitted most"},
	{"Faults", "faults", "*", "frames_lost", "that lost the most frames"},
};

static int64_t most_rows_of_a_run(const struct report *report, const char *table)
{
	int64_t most = 0;

	for (size_t i = 0; i < report->count; i++) {
		struct database *database = results_database(report->runs[i]);

		if (!database_has(database, table, NULL))
			continue;

		g_autoptr(sqlite3_stmt) count =
			database_query(database, "SELECT count(*) FROM %s", table);

		if (database_step(database, count))
			most = MAX(most, sqlite3_column_int64(count, 0));
	}
	return most;
}

static void add_tables(const struct report *report)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		int64_t count = most_rows_of_a_run(report, tables[i].table);

		if (!count)
			continue;

		bool is_cut = count > MOST_TABLE_ROWS;
		g_autofree char *order =
			is_cut && tables[i].interest
				? g_strdup_printf("ORDER BY %s DESC, rowid", tables[i].interest)
				: NULL;
		g_autoptr(rows_t) rows =
			rows_of_all(report, tables[i].table, tables[i].columns, order ?: "");
		struct section *section =
			page_section(report->page, SECTION_WIDE, tables[i].heading);

		if (is_cut)
			section_text(section, "%s %d of %s%" G_GINT64_FORMAT " rows %s.",
			             report->count > 1 ? "For each run, the" : "The",
			             MOST_TABLE_ROWS, report->count > 1 ? "up to " : "", count,
			             tables[i].choice ?: "that come first");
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
	/* The chart that compares many runs would be lost below their leads. */
	bool is_long = report->count > MOST_LEADS_FIRST;

	if (is_long)
		html_add_slowdown(report);
	for (size_t i = 0; i < report->count; i++)
		add_lead(report, report->runs[i]);
	if (!is_long)
		html_add_slowdown(report);
	html_add_job_series(report);
	html_add_collectives(report);
	html_add_transfers(report);
	html_add_queue_depths(report);
	html_add_series(report);
	add_tables(report);
	add_drops(report);
	for (size_t i = 0; i < report->count; i++)
		add_facts(report, i);
}

/* Two sweeps may call their runs the same, and series of one name would be drawn as one. */
static char *prefix_of(struct results *const *runs, size_t count, size_t index)
{
	const char *label = results_facts(runs[index])->label;

	for (size_t i = 0; i < count; i++)
		if (i != index && g_str_equal(results_facts(runs[i])->label, label))
			return g_strdup_printf("%s (run %zu): ", label, index);
	return count > 1 ? g_strconcat(label, ": ", NULL) : g_strdup("");
}

bool html_add_runs(struct page *page, struct results *const *runs, size_t count, GError **error)
{
	g_auto(GStrv) prefixes = g_new0(char *, count + 1);

	for (size_t i = 0; i < count; i++)
		prefixes[i] = prefix_of(runs, count, i);
	add_sections(&(struct report){page, runs, count, prefixes});
	for (size_t i = 0; i < count; i++)
		if (!database_check(results_database(runs[i]), error))
			return false;
	return true;
}
