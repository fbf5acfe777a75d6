/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Charts of a column against a sweep's varied number, with its spread over the seeds. */

#include "report/page.h"

/* The values of --plot, --against and --by. Each may be NULL. */
struct sweep_choice {
	char **plots;
	const char *against, *by;
};

/* Adds a section for each plot. One file is open at a time. */
bool sweep_plots_add(struct page *page, char **paths, const struct sweep_choice *choice,
                     GError **error);
