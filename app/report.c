/* SPDX-License-Identifier: BSD-3-Clause */
#include "answer.h"
#include "command.h"
#include "report/compare.h"
#include "report/file.h"
#include "report/html.h"

struct report_options {
	struct output_choice output;
	char *csv, *html;
	gboolean overwrite, columns;
};

static bool compare(GPtrArray *runs, const struct output_choice *choice, GError **error)
{
	struct comparison *comparison = comparison_new(choice);
	bool done = true;

	for (guint i = 0; done && i < runs->len; i++) {
		g_autoptr(json_t) labels = json_pack("{ss}", "run", results_label(runs->pdata[i]));

		done = comparison_add(comparison, runs->pdata[i], labels, error);
	}
	if (done)
		comparison_print(comparison, stdout);
	comparison_free(comparison);
	return done;
}

static bool report(GPtrArray *runs, const struct report_options *options, GError **error)
{
	struct results *first = runs->pdata[0];

	if (options->csv && runs->len > 1)
		return input_error(error, "--csv: takes one results file");
	output_choice_apply(&options->output, first);
	if (options->csv &&
	    !output_csv(first, options->output.tables, options->csv, options->overwrite, error))
		return false;
	if (options->html && !html_report((struct results **)runs->pdata, runs->len, options->html,
	                                  options->overwrite, error))
		return false;
	if (!options->output.json &&
	    (options->csv || (options->html && strcmp(options->output.tables, "summary") == 0)))
		return true;
	if (runs->len > 1)
		return compare(runs, &options->output, error);

	g_autoptr(json_t) warnings = results_get(first, "warnings");

	answer_warn(warnings);
	return output_print(first, &options->output, stdout, error);
}

static void close_results(void *results)
{
	results_close(results);
}

static bool report_files(char **paths, struct report_options *options, GError **error)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(close_results);

	if (options->csv || options->columns)
		options->output.default_tables = "all";
	if (!output_choice_check(&options->output, error))
		return false;
	if (options->columns && (*paths || options->csv || options->html || options->output.json))
		return input_error(error, "--columns: takes no file, and no option but --tables");
	if (options->columns)
		return output_columns(options->output.tables, stdout, error);
	if (!*paths)
		return input_error(error, "usage: rocemu report [OPTION...] FILE...");
	for (; *paths; paths++) {
		if (options->html && file_is_same(options->html, *paths))
			return input_error(error, "--html: %s is the results file", options->html);

		struct results *results = results_open(*paths, error);

		if (!results)
			return false;
		g_ptr_array_add(runs, results);
	}
	return report(runs, options, error);
}

static enum exit_status run_report(int argc, char **argv, GError **error)
{
	struct report_options options = {0};
	GOptionEntry output[OUTPUT_OPTION_COUNT + 1];
	const GOptionEntry own[] = {
		{"csv", 0, 0, G_OPTION_ARG_FILENAME, &options.csv,
	         "Write a file for each table (all, unless --tables says)", "DIR"},
		{"html", 0, 0, G_OPTION_ARG_FILENAME, &options.html,
	         "Write one page of charts, which works offline", "FILE"},
		{"overwrite", 0, 0, G_OPTION_ARG_NONE, &options.overwrite,
	         "Replace files that exist", NULL},
		{"columns", 0, 0, G_OPTION_ARG_NONE, &options.columns,
	         "Define the columns of the tables", NULL},
		{0},
	};

	output_options(&options.output, output);

	bool done = command_parse(&argc, &argv, "FILE...", 0, G_MAXINT,
	                          (const GOptionEntry *[]){output, own, NULL}, error) &&
	            report_files(argv + 1, &options, error);

	output_choice_clear(&options.output);
	g_free(options.csv);
	g_free(options.html);
	return done ? EXIT_OK : EXIT_FAILED;
}

COMMAND("report", "Print, export or compare results files", run_report);
