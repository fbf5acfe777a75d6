/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/report.h"
#include "command.h"

static const struct flag flags[] = {
	{"files", FLAG_AT(struct report_options, files), &flag_path,
         "Read this results file, which --out wrote. Several files are compared in one table",
         .is_operand = true, .is_repeated = true},
	{TABLES_FLAG(struct report_options, output.tables),
         .automatic = "summary, or all with --csv or --columns"},
	{FLAG_GROUP(struct report_options, output, output_flags)},
	{"csv", FLAG_AT(struct report_options, csv), &flag_path,
         "Write each table as a CSV file in this directory", .placeholder = "DIR"},
	{HTML_FLAG(struct report_options, html)},
	{"charts", FLAG_AT(struct report_options, charts), &flag_path,
         "Write each chart as an SVG file in this directory, with the chart's data as a CSV file",
         .placeholder = "DIR"},
	{"plot", FLAG_AT(struct report_options, sweep.plots), &flag_text,
         "For the results files of a --vary sweep, chart this column against the number that was "
         "varied, and show the range over the seeds. A run with several rows contributes their "
         "mean, unless you add :sum, :min or :max",
         .placeholder = "TABLE.COLUMN", .is_repeated = true},
	{"against", FLAG_AT(struct report_options, sweep.against), &flag_text,
         "With --plot, put this PATH of --vary on the x axis", .placeholder = "PATH",
         .automatic = "the first number that was varied, other than seed"},
	{"by", FLAG_AT(struct report_options, sweep.by), &flag_text,
         "With --plot, draw a separate line for each value of this column",
         .placeholder = "COLUMN"},
	{FLAG_GROUP(struct report_options, hpcc_files, hpcc_file_flags)},
	{OVERWRITE_FLAG(struct report_options, overwrite)},
	{"columns", FLAG_AT(struct report_options, columns), &flag_switch,
         .help = "Explain each column of the tables, instead of reading a results file"},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return report_command(options, error) ? EXIT_OK : EXIT_FAILED;
}

COMMAND("report", "Print, export or compare the results files of earlier runs",
        struct report_options, flags, run);
