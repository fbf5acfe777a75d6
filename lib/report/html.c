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
} tables[] = {
	{"Summary", "summary",
         JOB_HEADINGS ", ideal AS [ideal (%)], iterations, pfc_rx AS pauses,"
                      " ecn_ce_rx AS marks, " RC_SIGNALS ", frames_retx AS retransmitted"},
	{"Slowdown of all flows", "flow_summary",
         SLOWDOWN_HEADINGS
         ", bytes, offered_load, end_us, pfc_rx AS pauses, ecn_ce_rx AS marks, " RC_SIGNALS
         ", frames_retx AS retransmitted"},
	{"Slowdown by size", "slowdown", "size_from, size_to, " SLOWDOWN_HEADINGS},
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
