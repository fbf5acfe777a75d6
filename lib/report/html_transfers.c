/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>

#include "report/database.h"
#include "report/html_private.h"
#include "report/plots.h"

#define STRAGGLER_RATIO 1.05

/* A run's slowest iteration, or else the one in which it stopped. */
struct shown_iteration {
	int64_t data_size, number;
	char *condition;
	struct plot_scope scope;
	struct plot_scope
		drawn; /* the same, or the whole run; no ranks if there are no transfers */
	bool is_job, draws_all;
};

static struct plot_scope scope_of(struct database *database, const char *condition)
{
	static const char sql[] = "SELECT min(start_ms) AS start, max(end_ms) AS end,"
				  " max(max(source_rank, destination_rank)) + 1"
				  " FROM data_chunk WHERE %s HAVING end > start";
	g_autoptr(sqlite3_stmt) extent = database_query(database, sql, condition);

	if (!database_step(database, extent))
		return (struct plot_scope){.condition = condition};

	int64_t ranks = sqlite3_column_int64(extent, 2);

	return (struct plot_scope){condition, sqlite3_column_double(extent, 0),
	                           sqlite3_column_double(extent, 1),
	                           (uint32_t)CLAMP(ranks, 0, UINT32_MAX)};
}

static struct shown_iteration choose_iteration(struct results *run)
{
	static const char sql[] =
		"SELECT data_size, iteration, format('data_size = %%d AND iteration = %%d"
		" AND ifnull(operation, 0) = %%d AND ifnull(epoch, 0) = %%d',"
		" data_size, iteration, operation, epoch)"
		" FROM %s ORDER BY %s DESC LIMIT 1";
	struct database *database = results_database(run);
	g_autoptr(sqlite3_stmt) row =
		database_has_rows(database, "iteration")
			? database_query(database, sql, "iteration",
	                                 "collective_completion_time_ms")
			: database_query(database, sql, "data_chunk", "rowid");
	struct shown_iteration shown = {0};

	if (database_step(database, row)) {
		shown.data_size = sqlite3_column_int64(row, 0);
		shown.number = sqlite3_column_int64(row, 1);
		shown.condition = g_strdup(database_text(row, 2));
	}
	shown.scope = scope_of(database, shown.condition ?: "false");
	shown.is_job = database_has_rows(database, "operations");
	shown.draws_all = results_facts(run)->is_mix || shown.is_job;
	shown.drawn = shown.draws_all ? scope_of(database, "true") : shown.scope;
	return shown;
}

/* The worst and the median of the ranks that send, by an aggregate of their transfers. */
struct rank_spread {
	double rank, worst, median;
};

static struct rank_spread spread_by(struct results *run, const struct plot_scope *scope,
                                    const char *aggregate, const char *order)
{
	static const char sql[] = "SELECT source_rank, %s AS value FROM data_chunk WHERE %s"
				  " GROUP BY source_rank HAVING value NOT NULL ORDER BY value %s";
	struct database *database = results_database(run);
	g_autoptr(sqlite3_stmt) ranks =
		database_query(database, sql, aggregate, scope->condition, order);
	g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
	struct rank_spread spread = {0};

	while (database_step(database, ranks)) {
		double value = sqlite3_column_double(ranks, 1);

		if (!values->len)
			spread = (struct rank_spread){sqlite3_column_double(ranks, 0), value, 0};
		g_array_append_val(values, value);
	}
	if (values->len)
		spread.median = g_array_index(values, double, values->len / 2);
	return spread;
}

/* In a ring every rank waits for the slow one, so the rate tells more than the finish. */
static void describe_straggler(struct results *run, struct section *section,
                               const struct plot_scope *scope)
{
	struct rank_spread rate =
		spread_by(run, scope, "8e-6 * sum(payload_bytes) / sum(completion_time_ms)", "ASC");
	struct rank_spread end = spread_by(run, scope, "max(end_ms)", "DESC");
	double last_us = 1000 * (end.worst - scope->start_ms);
	double median_us = 1000 * (end.median - scope->start_ms);

	if (rate.worst * STRAGGLER_RATIO < rate.median)
		section_text(section,
		             "Rank %.0f is the straggler of the slowest iteration: its "
		             "transfers ran at %.1f Gb/s, and the median rank's at %.1f.",
		             rate.rank, rate.worst, rate.median);
	else if (last_us > median_us * STRAGGLER_RATIO)
		section_text(section,
		             "Rank %.0f is the straggler of the slowest iteration: it "
		             "finished sending after %.1f µs, and the median rank after %.1f.",
		             end.rank, last_us, median_us);
	else
		section_text(section, "In the slowest iteration, no rank was more than 5%% behind "
		                      "the median in rate or in finishing.");
}

static void add_rank_pairs(const struct report *report, size_t run,
                           const struct shown_iteration *shown)
{
	struct section *section = run_section(report, run, "Rank to rank");
	g_autofree char *size = plot_size_text((uint64_t)shown->data_size);
	g_autoptr(rows_t) cells = plot_rank_pairs(report->runs[run], &shown->drawn);

	if (shown->draws_all)
		section_text(section, "The mean rate of each pair's transfers in the whole %s.",
		             shown->is_job ? "job" : "mix");
	else
		section_text(section,
		             "The mean rate of each pair's transfers in the slowest "
		             "iteration (%s, iteration %" PRId64 ").",
		             size, shown->number);
	run_chart(report, run, section,
	          (struct chart){"rank-to-rank",
	                         .kind = CHART_CELLS,
	                         {"To rank", .column = "to_rank", "last_to_rank", AXIS_WHOLE},
	                         {"From rank", .column = "from_rank", "last_from_rank", AXIS_WHOLE},
	                         {"Gb/s", .column = "gbps"}},
	          cells);
}

static void add_timeline(const struct report *report, size_t run,
                         const struct shown_iteration *shown)
{
	struct section *section = run_section(report, run, "Timeline of transfers");
	g_autoptr(rows_t) cells = plot_timeline(report->runs[run], &shown->drawn);

	if (!shown->is_job)
		describe_straggler(report->runs[run], section, &shown->scope);
	run_chart(report, run, section,
	          (struct chart){"transfer-timeline",
	                         .kind = CHART_CELLS,
	                         {"Time (µs)", .column = "start_us", "end_us"},
	                         {"Rank", .column = "rank", "last_rank", AXIS_WHOLE},
	                         {"Gb/s", .column = "gbps"}},
	          cells);
}

void html_add_transfers(const struct report *report)
{
	g_autofree struct shown_iteration *shown = g_new(struct shown_iteration, report->count);

	for (size_t i = 0; i < report->count; i++) {
		shown[i] = choose_iteration(report->runs[i]);
		if (shown[i].drawn.rank_count)
			add_rank_pairs(report, i, &shown[i]);
	}
	for (size_t i = 0; i < report->count; i++) {
		if (shown[i].drawn.rank_count)
			add_timeline(report, i, &shown[i]);
		g_free(shown[i].condition);
	}
}
