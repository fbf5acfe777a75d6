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

static bool add_overview(struct page *page, char **paths, GError **error)
{
	static const struct output_choice summaries = {.tables = "summary"};
	g_autoptr(comparison_t) comparison = compare(paths, &summaries, error);

	if (comparison)
		comparison_add_to_page(comparison, page);
	return comparison;
}

static void close_results(void *results)
{
	results_close(results);
}

static bool add_runs(struct page *page, char **paths, GError **error)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(close_results);

	for (; *paths; paths++) {
		struct results *results = results_open(*paths, error);

		if (!results)
			return false;
		g_ptr_array_add(runs, results);
	}
	return html_add_runs(page, (struct results **)runs->pdata, runs->len, error);
}

static struct page *make_page(const struct report_options *options, GError **error)
{
	static const char remark[] = "For the charts of each run, give at most " G_STRINGIFY(
		MOST_CHARTED_RUNS) " results files. Times are in ms unless a column's name says "
				   "otherwise, and bandwidths in GB/s.";
	bool is_overview = g_strv_length(options->files) > MOST_CHARTED_RUNS;
	g_autoptr(page_t) page =
		page_new(options->files[1] ? "rocemu: runs compared" : "rocemu report",
	                 is_overview ? remark : NULL);

	if (is_overview && options->charts && !options->sweep.plots) {
		input_error(error,
		            "--charts: at most %d results files can be charted one by one; give "
		            "fewer, or add --plot",
		            MOST_CHARTED_RUNS);
		return NULL;
	}
	if (options->sweep.plots && !sweep_plots_add(page, options->files, &options->sweep, error))
		return NULL;
	if (!(is_overview ? add_overview : add_runs)(page, options->files, error))
		return NULL;
	return g_steal_pointer(&page);
}

static bool exports(const struct report_options *options)
{
	return options->csv || hpcc_files_wanted(&options->hpcc_files);
}

static bool export_tables(const struct report_options *options, GError **error)
{
	g_autoptr(results_t) results = results_open(options->files[0], error);
	g_autofree char *tables = output_choice_tables(&options->output);

	if (!results)
		return false;
	output_choice_apply(&options->output, results);
	return hpcc_files_write(&options->hpcc_files, results, options->overwrite, error) &&
	       (!options->csv ||
	        output_csv(results, tables, options->csv, options->overwrite, error));
}

/* The page comes first, so that a --plot that is refused leaves no file. */
static bool write_files(const struct report_options *options, GError **error)
{
	bool has_page = options->html || options->charts, overwrite = options->overwrite;
	g_autoptr(page_t) page = has_page ? make_page(options, error) : NULL;

	return (page || !has_page) && (!exports(options) || export_tables(options, error)) &&
	       (!options->charts || page_write_charts(page, options->charts, overwrite, error)) &&
	       (!options->html || page_write(page, options->html, overwrite, error));
}

static bool prints(const struct report_options *options)
{
	g_autofree char *tables = output_choice_tables(&options->output);
	bool has_files = options->html || options->charts || exports(options);

	return options->output.json ||
	       !(options->csv || (has_files && strcmp(tables, "summary") == 0));
}

static bool print_one(const struct report_options *options, GError **error)
{
	g_autoptr(results_t) results = results_open(options->files[0], error);

	if (!results)
		return false;
	answer_warnings(results_facts(results)->outcome.warnings);
	return output_print(results, &options->output, stdout, error);
}

static bool print_several(const struct report_options *options, GError **error)
{
	g_autoptr(comparison_t) comparison = compare(options->files, &options->output, error);

	if (comparison)
		comparison_print(comparison, stdout);
	return comparison;
}

static bool check_options(const struct report_options *options, GError **error)
{
	const struct sweep_choice *sweep = &options->sweep;

	if (!options->files)
		return input_error(error,
		                   "give a results FILE, such as --out writes, or give --columns");
	if (exports(options) && options->files[1])
		return input_error(error,
		                   "%s: this option takes one results file, and several were given",
		                   options->csv ? "--csv" : hpcc_files_flag(&options->hpcc_files));
	if (!hpcc_files_check(&options->hpcc_files, options->files[0], options->overwrite, error))
		return false;
	if (sweep->plots && !options->html && !options->charts)
		return input_error(error, "--plot: this option needs --html or --charts, to say "
		                          "where the chart goes");
	if (!sweep->plots && (sweep->against || sweep->by))
		return input_error(error, "--%s: this option needs --plot",
		                   sweep->by ? "by" : "against");
	for (char **path = options->files; *path; path++)
		if (file_is_same(options->html, *path))
			return input_error(error,
			                   "--html: %s is the results file, which the page would "
			                   "replace; choose another name",
			                   options->html);

	/* Its directory may be one that --csv or --charts is about to make. */
	return !options->html || !g_file_test(options->html, G_FILE_TEST_EXISTS) ||
	       file_may_create(options->html, options->overwrite, error);
}

static bool report_files(const struct report_options *options, GError **error)
{
	return check_options(options, error) && write_files(options, error) &&
	       (!prints(options) ||
	        (options->files[1] ? print_several : print_one)(options, error));
}

static bool define_columns(const struct report_options *options, GError **error)
{
	g_autofree char *tables = output_choice_tables(&options->output);

	if (options->files || exports(options) || options->html || options->charts ||
	    options->sweep.plots || options->sweep.against || options->sweep.by ||
	    options->output.json)
		return input_error(
			error,
			"--columns: this option takes no file, and no other option but --tables");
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
