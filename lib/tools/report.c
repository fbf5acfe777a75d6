/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/report.h"

#include "report/answer.h"
#include "report/compare.h"
#include "report/file.h"
#include "report/html.h"

static bool compare(GPtrArray *runs, const struct output_choice *choice, GError **error)
{
	struct comparison *comparison = comparison_new(choice);
	bool done = true;

	for (guint i = 0; done && i < runs->len; i++) {
		g_autoptr(json_t) labels =
			json_pack("{ss}", "run", results_facts(runs->pdata[i])->label);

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
	g_autofree char *tables = output_choice_tables(&options->output);

	if (options->csv && runs->len > 1)
		return input_error(error, "--csv: takes one results file");
	output_choice_apply(&options->output, first);
	if (options->csv && !output_csv(first, tables, options->csv, options->overwrite, error))
		return false;
	if (options->html && !html_report((struct results **)runs->pdata, runs->len, options->html,
	                                  options->overwrite, error))
		return false;
	if (!options->output.json &&
	    (options->csv || (options->html && strcmp(tables, "summary") == 0)))
		return true;
	if (runs->len > 1)
		return compare(runs, &options->output, error);
	answer_warnings(results_facts(first)->outcome.warnings);
	return output_print(first, &options->output, stdout, error);
}

static void close_results(void *results)
{
	results_close(results);
}

static bool report_files(const struct report_options *options, GError **error)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(close_results);

	if (!options->files)
		return input_error(error, "give a results FILE, or --columns");
	for (char **paths = options->files; *paths; paths++) {
		if (file_is_same(options->html, *paths))
			return input_error(error, "--html: %s is the results file", options->html);

		struct results *results = results_open(*paths, error);

		if (!results)
			return false;
		g_ptr_array_add(runs, results);
	}
	return report(runs, options, error);
}

static bool define_columns(const struct report_options *options, GError **error)
{
	g_autofree char *tables = output_choice_tables(&options->output);

	if (options->files || options->csv || options->html || options->output.json)
		return input_error(error, "--columns: takes no file, and no option but --tables");
	return output_columns(tables, stdout, error);
}

bool report_command(const struct report_options *options, GError **error)
{
	struct report_options settled = *options;

	if (!options->output.tables)
		settled.output.tables = options->csv || options->columns ? "all" : "summary";
	return output_choice_check(&settled.output, error) &&
	       (options->columns ? define_columns : report_files)(&settled, error);
}
