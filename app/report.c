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
	{"charts", FLAG_AT(struct report_options, charts), &flag_path,
         "Write each chart as SVG, with its data as CSV, in this directory", .placeholder = "DIR"},
	{"plot", FLAG_AT(struct report_options, sweep.plots), &flag_text,
         "Chart this column against a sweep's varied number, with its range over the seeds. A run "
         "with several rows gives their mean; add :sum, :min or :max for another figure",
         .placeholder = "TABLE.COLUMN", .is_repeated = true},
	{"against", FLAG_AT(struct report_options, sweep.against), &flag_text,
         "The PATH of --vary that is the x axis of --plot", .placeholder = "PATH",
         .automatic = "the first number that was varied, other than seed"},
	{"by", FLAG_AT(struct report_options, sweep.by), &flag_text,
         "With --plot, draw a line for each value of this column", .placeholder = "COLUMN"},
	{FLAG_GROUP(struct report_options, hpcc_files, hpcc_file_flags)},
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
