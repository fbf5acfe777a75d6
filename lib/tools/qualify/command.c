/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/command.h"

#include "base/status_lines.h"
#include "base/stop_signal.h"
#include "report/answer.h"
#include "report/file.h"
#include "tools/qualify/reports/html.h"
#include "tools/qualify/reports/json.h"
#include "tools/qualify/reports/junit.h"
#include "tools/qualify/reports/text.h"

static void print_test(const struct test_result *test)
{
	status_lines_erase();
	qualify_print_test(test, stdout);
}

static enum exit_status exit_status_of(enum outcome_status status)
{
	if (status == OUTCOME_MANUAL)
		return EXIT_INTERRUPTED;
	if (status == OUTCOME_INCONCLUSIVE)
		return EXIT_INCONCLUSIVE;
	return status == OUTCOME_SUCCESS ? EXIT_OK : EXIT_FAILED;
}

/* The files are written last, when a mistake would cost the whole qualification. */
static bool check_files(const struct qualify_request *request, GError **error)
{
	const char *const flags[] = {"--junit", "--html", "--save"};
	const char *const paths[] = {request->junit, request->html, request->save};

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		for (size_t j = 0; j < i; j++)
			if (file_is_same(paths[j], paths[i]))
				return input_error(
					error, "%s and %s name the same file; give each its own",
					flags[j], flags[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		if (!file_may_create(paths[i], request->overwrite, error))
			return false;
	return true;
}

/* A file that cannot be written fails the command, but the verdicts are still printed. */
static void write_file(struct qualify_report *report, const char *path, bool overwrite,
                       bool (*write)(const struct qualify_report *, const char *, bool, GError **))
{
	g_autoptr(GError) error = NULL;

	if (!path || write(report, path, overwrite, &error))
		return;
	g_ptr_array_add(report->outcome.errors, g_utf8_make_valid(error->message, -1));
	report->outcome.status = OUTCOME_FAILURE;
}

static struct qualify_report *run_watched(struct qualify_options *options,
                                          const struct live_request *live, GError **error)
{
	struct qualify_report *report = NULL;
	struct live_view view;

	if (live_view_open(&view, live, error)) {
		options->monitor = view.monitor;
		report = qualify_run(options, error);
	}
	live_view_close(&view);
	return report;
}

enum exit_status qualify_command(const struct qualify_request *request, GError **error)
{
	struct qualify_options options = request->options;

	if (request->list) {
		qualify_print_list(options.suite, stdout);
		return EXIT_OK;
	}
	if (!check_files(request, error))
		return EXIT_BAD_INPUT;
	catch_stop_signals();
	options.is_interrupted = stop_was_asked;
	options.on_result = request->json ? NULL : print_test;

	g_autoptr(qualify_report_t) report = run_watched(&options, &request->live, error);

	if (!report)
		return EXIT_FAILED;
	write_file(report, request->save, request->overwrite, qualify_write_json);
	write_file(report, request->junit, request->overwrite, qualify_write_junit);
	write_file(report, request->html, request->overwrite, qualify_write_html);
	answer_warnings(report->outcome.warnings);
	answer_errors(report->outcome.errors);
	(request->json ? qualify_print_json : qualify_print_summary)(report, stdout);
	return exit_status_of(report->outcome.status);
}
