/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/perftest/perftest.h"

#include "answer.h"
#include "progress.h"
#include "run_options.h"

static enum exit_status run_test(const struct perftest_setup *setup,
                                 const struct output_choice *output, GError **error)
{
	catch_stop_signals();

	struct perftest *test = perftest_open(setup, error);
	bool passed = false;

	if (!test)
		return EXIT_BAD_INPUT;

	struct results *results = perftest_run(test, &passed, error);

	if (results) {
		g_autoptr(json_t) warnings = results_get(results, "warnings");
		g_autoptr(json_t) errors = results_get(results, "errors");

		answer_warn(warnings);
		answer_complain(errors);
		output_print(results, output, stdout, error);
	}
	perftest_close(test);
	if (stop_was_asked() && !passed) {
		g_clear_error(error);
		return EXIT_INTERRUPTED;
	}
	return passed ? EXIT_OK : EXIT_FAILED;
}

static enum exit_status perftest(int argc, char **argv, GError **error)
{
	struct perftest_options options = perftest_options_default();
	g_autofree GOptionEntry *entries = perftest_option_entries(&options);
	struct run_flags flags = run_flags_default();
	struct perftest_setup setup = {.options = &options, .is_interrupted = stop_was_asked};
	struct testbed *testbed = NULL;
	enum exit_status status = EXIT_BAD_INPUT;

	flags.output.default_tables = "perftest";
	if (run_flags_parse(&flags, (const GOptionEntry *[]){entries, (GOptionEntry[]){{0}}}, &argc,
	                    &argv, "write|send|read", error) &&
	    (!flags.vary || input_error(error, "--vary: only for run and bench")) &&
	    run_flags_read(&flags, &setup.run, error) &&
	    (testbed = testbed_load(flags.testbed, error))) {
		setup.verb = argv[1];
		setup.testbed = testbed;
		setup.cc = flags.cc;
		status = run_test(&setup, &flags.output, error);
	}
	testbed_free(testbed);
	run_flags_clear(&flags);
	perftest_options_clear(&options);
	return status;
}

COMMAND("perftest", "Be the client or server of a stock ib_write_bw, ib_send_bw or ib_read_bw",
        perftest);
