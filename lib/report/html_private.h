/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/database.h"
#include "report/page.h"
#include "report/results.h"

struct report {
	struct page *page;
	struct results *const *runs;
	size_t count;
	char **prefixes; /* for each run: its name and a colon, or "" if it is alone */
};

static inline struct section *run_section(const struct report *report, size_t run,
                                          const char *heading)
{
	g_autofree char *text = g_strconcat(report->prefixes[run], heading, NULL);

	return page_section(report->page, SECTION_HALF, text);
}

/* A chart of which each run has its own. With several, its name ends in the run's number. */
static inline void run_chart(const struct report *report, size_t run, struct section *section,
                             struct chart chart, const struct rows *points)
{
	g_autofree char *numbered = g_strdup_printf("%s-%zu", chart.name, run);

	if (report->count > 1)
		chart.name = numbered;
	section_chart(section, &chart, points);
}

static inline const char *operation_column(struct database *database, const char *table)
{
	return database_has(database, table, "operation") ? "operation" : "NULL";
}

/* Bus bandwidth by size, and the completion times of a collective's flows. */
void html_add_collectives(const struct report *report);

/* Each run's heat map of rank pairs, then each run's timeline. */
void html_add_transfers(const struct report *report);

/* Slowdown by flow size. */
void html_add_slowdown(const struct report *report);

/* The share of frames that met each depth of queue. */
void html_add_queue_depths(const struct report *report);

/* What the ranks of a job were doing over time. */
void html_add_job_series(const struct report *report);

/* QPs, ports and queues over time. */
void html_add_series(const struct report *report);
