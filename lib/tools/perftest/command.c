/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/perftest/command.h"

#include "base/stop_signal.h"
#include "report/answer.h"
#include "tools/overrides.h"
#include "tools/perftest/perftest.h"

static enum exit_status run_test(const struct perftest_settings *settings,
                                 const struct testbed *testbed, GError **error)
{
	catch_stop_signals();

	struct perftest *test = perftest_open(settings, testbed, error);
	bool passed = false;

	if (!test)
		return EXIT_BAD_INPUT;

	struct results *results = perftest_run(test, &passed, error);

	if (results) {
		answer_warnings(results_facts(results)->outcome.warnings);
		answer_errors(results_facts(results)->outcome.errors);
		output_print(results, &settings->run.output, stdout, error);
	}
	perftest_close(test);
	if (stop_was_asked() && !passed) {
		g_clear_error(error);
		return EXIT_INTERRUPTED;
	}
	return passed ? EXIT_OK : EXIT_FAILED;
}

enum exit_status perftest_command(const struct perftest_settings *settings, GError **error)
{
	if (!perftest_settings_check(settings, error))
		return EXIT_BAD_INPUT;

	struct testbed *testbed = overridden_testbed_alone(settings->run.testbed, settings->run.set,
	                                                   settings->run.cc, error);
	struct perftest_settings watched = *settings;
	struct live_view view = {0};
	enum exit_status status = EXIT_BAD_INPUT;

	if (testbed && live_view_open(&view, &settings->run.live, error)) {
		watched.run.options.monitor = view.monitor;
		status = run_test(&watched, testbed, error);
	}
	live_view_close(&view);
	testbed_free(testbed);
	return status;
}
