/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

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

/* Each run's heat map of rank pairs, then each run's timeline. */
void html_add_transfers(const struct report *report);
