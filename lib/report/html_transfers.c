/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/database.h"
#include "report/html_private.h"
#include "report/plots.h"

#define STRAGGLER_RATIO 1.05

static double first_number(json_t *rows, const char *key)
{
	return json_number_value(json_object_get(json_array_get(rows, 0), key));
}

/* A run's slowest iteration, or else the one in which it stopped. */
struct focus {
	json_t *round;
	struct plot_scope iteration;
	struct plot_scope drawn; /* the same, or all of a mix; no ranks if there are no transfers */
};

static struct plot_scope scope_of(struct results *run, const char *condition)
{
	static const char sql[] = "SELECT min(start_ms) AS start, max(end_ms) AS end,"
				  " max(max(source_rank, destination_rank)) + 1 AS ranks"
				  " FROM data_chunk WHERE %s HAVING end > start";
	g_autoptr(json_t) extent = database_rows(run, sql, condition);

	return (struct plot_scope){condition, first_number(extent, "start"),
	                           first_number(extent, "end"),
	                           (uint32_t)CLAMP(first_number(extent, "ranks"), 0, UINT32_MAX)};
}

static struct focus choose_focus(struct results *run)
{
	static const char sql[] =
		"SELECT data_size, iteration, format('data_size = %%d AND iteration = %%d"
		" AND ifnull(operation, 0) = %%d AND ifnull(epoch, 0) = %%d',"
		" data_size, iteration, operation, epoch) AS condition"
		" FROM %s ORDER BY %s DESC LIMIT 1";
	json_t *round =
		database_has_rows(run, "iteration")
			? database_rows(run, sql, "iteration", "collective_completion_time_ms")
			: database_rows(run, sql, "data_chunk", "rowid");
	const char *condition =
		json_string_value(json_object_get(json_array_get(round, 0), "condition"));
	struct plot_scope iteration = scope_of(run, condition ?: "false");

	return (struct focus){round, iteration,
	                      results_is_mix(run) ? scope_of(run, "true") : iteration};
}

/* The worst and the median of the ranks that send, by an aggregate of their transfers. */
struct standing {
	double rank, worst, median;
};

static struct standing standing_by(struct results *run, const struct plot_scope *scope,
                                   const char *aggregate, const char *order)
{
	static const char sql[] = "SELECT source_rank AS rank, %s AS value FROM data_chunk WHERE %s"
				  " GROUP BY source_rank HAVING value NOT NULL ORDER BY value %s";
	g_autoptr(json_t) ranks = database_rows(run, sql, aggregate, scope->condition, order);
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

static void add_rank_pairs(const struct report *report, size_t run, const struct focus *focus)
{
	json_t *section = run_section(report, run, "Rank to rank");
	g_autofree char *size = plot_size_text((uint64_t)json_integer_value(
		json_object_get(json_array_get(focus->round, 0), "data_size")));

	if (results_is_mix(report->runs[run]))
		section_text(section, "The mean rate of each pair's transfers in the whole mix.");
	else
		section_text(section,
		             "The mean rate of each pair's transfers in the slowest "
		             "iteration (%s, iteration %.0f).",
		             size, first_number(focus->round, "iteration"));
	section_chart(section,
	              &(struct chart){"cells", "to rank", "from rank", .value_label = "Gb/s"},
	              plot_rank_pairs(report->runs[run], &focus->drawn));
}

static void add_timeline(const struct report *report, size_t run, const struct focus *focus)
{
	json_t *section = run_section(report, run, "Timeline of transfers");

	describe_straggler(report->runs[run], section, &focus->iteration);
	section_chart(section, &(struct chart){"cells", "µs", "rank", .value_label = "Gb/s"},
	              plot_timeline(report->runs[run], &focus->drawn));
}

void html_add_transfers(const struct report *report)
{
	g_autofree struct focus *focus = g_new(struct focus, report->count);

	for (size_t i = 0; i < report->count; i++) {
		focus[i] = choose_focus(report->runs[i]);
		if (focus[i].drawn.rank_count)
			add_rank_pairs(report, i, &focus[i]);
	}
	for (size_t i = 0; i < report->count; i++) {
		if (focus[i].drawn.rank_count)
			add_timeline(report, i, &focus[i]);
		json_decref(focus[i].round);
	}
}
