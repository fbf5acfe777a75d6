/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/hpcc_files.h"
#include "report/output.h"
#include "report/sweep_plot.h"

struct report_options {
	char **files;                /* or NULL */
	struct output_choice output; /* its `tables` may be NULL */
	const char *csv, *html, *charts;
	struct sweep_choice sweep;
	struct hpcc_files hpcc_files;
	bool overwrite, columns;
};

/* Prints, exports or compares results files. */
bool report_command(const struct report_options *options, GError **error);
