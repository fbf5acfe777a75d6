/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/report.h"
#include "command.h"

static const struct flag flags[] = {
	{"files", FLAG_AT(struct report_options, files), &flag_path,
         "A results file. Several are compared in one table", .is_operand = true,
         .is_repeated = true},
	{TABLES_FLAG(struct report_options, output.tables),
         .automatic = "summary, or all with --csv or --columns"},
	{FLAG_GROUP(struct report_options, output, output_flags)},
	{"csv", FLAG_AT(struct report_options, csv), &flag_path,
         "Write a CSV file for each table, in this directory", .placeholder = "DIR"},
	{HTML_FLAG(struct report_options, html)},
	{OVERWRITE_FLAG(struct report_options, overwrite)},
	{"columns", FLAG_AT(struct report_options, columns), &flag_switch,
         .help = "Define the columns of the tables, and read no file"},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return report_command(options, error) ? EXIT_OK : EXIT_FAILED;
}

COMMAND("report", "Print, export or compare results files", struct report_options, flags, run);
