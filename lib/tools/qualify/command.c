/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/command.h"

#include "report/answer.h"
#include "report/file.h"
#include "tools/stop_signal.h"

static void print_test(const struct test_result *test)
{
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
	if (file_is_same(request->junit, request->html))
		return input_error(error, "--junit and --html name the same file");
	return file_may_create(request->junit, request->overwrite, error) &&
	       file_may_create(request->html, request->overwrite, error);
}

enum exit_status qualify_command(const struct qualify_request *request, GError **error)
{
	struct qualify_options options = request->options;

	if (request->list) {
		qualify_print_list(stdout);
		return EXIT_OK;
	}
	if (!check_files(request, error))
		return EXIT_BAD_INPUT;
	catch_stop_signals();
	options.is_interrupted = stop_was_asked;
	options.on_result = request->json ? NULL : print_test;

	g_autoptr(qualify_report_t) report = qualify_run(&options, error);

	if (!report ||
	    (request->junit &&
	     !qualify_write_junit(report, request->junit, request->overwrite, error)) ||
	    (request->html &&
	     !qualify_write_html(report, request->html, request->overwrite, error)))
		return EXIT_FAILED;

	answer_warnings(report->outcome.warnings);
	answer_errors(report->outcome.errors);
	(request->json ? qualify_print_json : qualify_print_summary)(report, stdout);
	return exit_status_of(report->outcome.status);
}
