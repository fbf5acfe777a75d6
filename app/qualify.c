/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/qualify.h"

#include <errno.h>
#include <unistd.h>

#include "answer.h"
#include "command.h"
#include "progress.h"
#include "report/file.h"
#include "tools/bench.h"

struct outputs {
	gboolean list, json, overwrite;
	char *junit, *html;
};

static void print_test(json_t *test)
{
	qualify_print_test(test, stdout);
}

static enum exit_status exit_status_of(json_t *report)
{
	const char *status = json_string_value(json_object_get(report, "status"));

	if (g_str_equal(status, "manual"))
		return EXIT_INTERRUPTED;
	if (g_str_equal(status, "inconclusive"))
		return EXIT_INCONCLUSIVE;
	return g_str_equal(status, "success") ? EXIT_OK : EXIT_FAILED;
}

/* The files are written last, when a mistake would cost the whole qualification. */
static bool check_file(const char *path, bool overwrite, GError **error)
{
	if (!path)
		return true;

	g_autofree char *directory = g_path_get_dirname(path);

	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return input_error(error, "%s: %s", path, g_strerror(EISDIR));
	if (access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : directory, W_OK) != 0)
		return input_error(error, "%s: %s", path, g_strerror(errno));
	return file_may_create(path, overwrite, error);
}

static bool check_files(const struct outputs *outputs, GError **error)
{
	if (outputs->junit && g_strcmp0(outputs->junit, outputs->html) == 0)
		return input_error(error, "--junit and --html name the same file");
	return check_file(outputs->junit, outputs->overwrite, error) &&
	       check_file(outputs->html, outputs->overwrite, error);
}

static enum exit_status run(struct qualify_options *options, const struct outputs *outputs,
                            GError **error)
{
	if (outputs->list) {
		qualify_print_list(stdout);
		return EXIT_OK;
	}
	if (!check_files(outputs, error))
		return EXIT_BAD_INPUT;
	catch_stop_signals();
	options->is_interrupted = stop_was_asked;
	options->on_result = outputs->json ? NULL : print_test;

	g_autoptr(json_t) report = qualify_run(options, error);

	if (!report ||
	    (outputs->junit &&
	     !qualify_write_junit(report, outputs->junit, outputs->overwrite, error)) ||
	    (outputs->html &&
	     !qualify_write_html(report, outputs->html, outputs->overwrite, error)))
		return EXIT_FAILED;

	answer_warn(json_object_get(report, "warnings"));
	answer_complain(json_object_get(report, "errors"));
	if (outputs->json) {
		json_dumpf(report, stdout, JSON_REAL_PRECISION(12));
		putchar('\n');
	} else {
		qualify_print_summary(report, stdout);
	}
	return exit_status_of(report);
}

static enum exit_status qualify(int argc, char **argv, GError **error)
{
	struct bench_options usual = bench_options_default();
	struct qualify_options options = {
		.speed_gbps = usual.speed_gbps, .vlan = usual.vlan, .seed = 1};
	struct outputs outputs = {0};
	const GOptionEntry entries[] = {
		{"list", 0, 0, G_OPTION_ARG_NONE, &outputs.list, "List the tests", NULL},
		{"tests", 0, 0, G_OPTION_ARG_STRING, &options.tests, "Run only these tests", "A,B"},
		{"testbed", 0, 0, G_OPTION_ARG_FILENAME, &options.testbed,
	         "Where to run (the built-in switch)", "FILE"},
		{"profile", 0, 0, G_OPTION_ARG_FILENAME, &options.profile,
	         "Changes to the durations and thresholds", "FILE"},
		{"ports", 0, 0, G_OPTION_ARG_INT, &options.ports,
	         "Ports to use (all the testbed's, or 8 of the built-in fabric)", "N"},
		{"speed", 0, 0, G_OPTION_ARG_INT, &options.speed_gbps, "Of each port (400)",
	         "GBPS"},
		{"mtu", 0, 0, G_OPTION_ARG_INT, &options.mtu,
	         "The IB MTU (4096, or the most that the devices carry)", "BYTES"},
		{"vlan", 0, 0, G_OPTION_ARG_INT, &options.vlan, "Tag the frames", "ID"},
		{"routed", 0, 0, G_OPTION_ARG_NONE, &options.routed,
	         "Give each port its own subnet and gateway", NULL},
		{"cc", 0, 0, G_OPTION_ARG_STRING, &options.cc,
	         "Congestion control of the RoCE tests (the testbed's)", "NAME[:PRESET]"},
		{"seed", 0, 0, G_OPTION_ARG_INT64, &options.seed, "Of all random choices (1)", "N"},
		{"json", 0, 0, G_OPTION_ARG_NONE, &outputs.json, "Print one JSON object", NULL},
		{"junit", 0, 0, G_OPTION_ARG_FILENAME, &outputs.junit, "Also write JUnit XML",
	         "FILE"},
		{"html", 0, 0, G_OPTION_ARG_FILENAME, &outputs.html,
	         "Also write a report with charts", "FILE"},
		{"overwrite", 0, 0, G_OPTION_ARG_NONE, &outputs.overwrite,
	         "Replace those files if they exist", NULL},
		{0},
	};
	enum exit_status status = EXIT_BAD_INPUT;

	if (command_parse(&argc, &argv, "", 0, 0, (const GOptionEntry *[]){entries, NULL}, error))
		status = run(&options, &outputs, error);
	g_free(options.tests);
	g_free(options.testbed);
	g_free(options.profile);
	g_free(options.cc);
	g_free(outputs.junit);
	g_free(outputs.html);
	return status;
}

COMMAND("qualify", "Test a switch from outside, and give a verdict", qualify);
