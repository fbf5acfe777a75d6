/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/report.h"

#include "report/answer.h"
#include "report/compare.h"
#include "report/file.h"
#include "report/html.h"

/* Each is an open file, and has several charts to itself. */
#define MOST_CHARTED_RUNS 100

typedef struct results results_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(results_t, results_close)
typedef struct comparison comparison_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparison_t, comparison_free)

/* One file is open at a time, as a sweep makes more than a process may hold. */
static struct comparison *compare(char **paths, const struct output_choice *choice, GError **error)
{
	g_autoptr(comparison_t) comparison = comparison_new(choice);

	for (; *paths; paths++) {
		g_autoptr(results_t) results = results_open(*paths, error);
		g_autoptr(json_t) labels =
			results ? json_pack("{ss}", "run", results_facts(results)->label) : NULL;

		if (!results || !comparison_add(comparison, results, labels, error))
			return NULL;
	}
	return g_steal_pointer(&comparison);
}

static bool write_overview(const struct report_options *options, GError **error)
{
	static const struct output_choice summaries = {.tables = "summary"};
	static const char remark[] =
		"For charts, give at most " G_STRINGIFY(MOST_CHARTED_RUNS) " results files.";
	g_autoptr(comparison_t) comparison = compare(options->files, &summaries, error);

	return comparison &&
	       comparison_write_page(comparison, remark, options->html, options->overwrite, error);
}

static void close_results(void *results)
{
	results_close(results);
}

static bool write_charts(const struct report_options *options, GError **error)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(close_results);

	for (char **path = options->files; *path; path++) {
		struct results *results = results_open(*path, error);

		if (!results)
			return false;
		g_ptr_array_add(runs, results);
	}
	return html_report((struct results **)runs->pdata, runs->len, options->html,
	                   options->overwrite, error);
}

static bool prints(const struct report_options *options)
{
	g_autofree char *tables = output_choice_tables(&options->output);

	return options->output.json ||
	       !(options->csv || (options->html && strcmp(tables, "summary") == 0));
}

static bool report_one(const struct report_options *options, GError **error)
{
	g_autoptr(results_t) results = results_open(options->files[0], error);
	g_autofree char *tables = output_choice_tables(&options->output);

	if (!results)
		return false;
	output_choice_apply(&options->output, results);
	if (options->csv && !output_csv(results, tables, options->csv, options->overwrite, error))
		return false;
	if (options->html && !html_report(&results, 1, options->html, options->overwrite, error))
		return false;
	if (!prints(options))
		return true;
	answer_warnings(results_facts(results)->outcome.warnings);
	return output_print(results, &options->output, stdout, error);
}

static bool report_several(const struct report_options *options, GError **error)
{
	bool charts = g_strv_length(options->files) <= MOST_CHARTED_RUNS;

	if (options->csv)
		return input_error(error, "--csv: takes one results file");
	if (options->html && !(charts ? write_charts : write_overview)(options, error))
		return false;
	if (!prints(options))
		return true;

	g_autoptr(comparison_t) comparison = compare(options->files, &options->output, error);

	if (comparison)
		comparison_print(comparison, stdout);
	return comparison;
}

static bool report_files(const struct report_options *options, GError **error)
{
	if (!options->files)
		return input_error(error, "give a results FILE, or --columns");
	for (char **path = options->files; *path; path++)
		if (file_is_same(options->html, *path))
			return input_error(error, "--html: %s is the results file", options->html);
	return (options->files[1] ? report_several : report_one)(options, error);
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
