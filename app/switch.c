/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/log.h"
#include "base/units.h"
#include "command.h"
#include "progress.h"
#include "report/output.h"
#include "tools/soft_switch.h"

struct switch_options {
	struct output_choice output;
	char *testbed, *out, *duration;
	gint64 seed;
	gboolean overwrite;
};

static bool forward(struct soft_switch *soft, const struct testbed *testbed,
                    const struct switch_options *options, time_ps duration, struct results *results,
                    GError **error)
{
	catch_stop_signals();
	log_note("the switch is forwarding; interrupt it for its tables");
	soft_switch_run(soft, duration, stop_was_asked);

	json_int_t lost = (json_int_t)soft_switch_report(soft, results_rows(results));

	results_set(results, "version", json_string(ROCEMU_VERSION));
	results_set(results, "seed", json_integer(options->seed));
	results_set(results, "testbed", json_incref(testbed->document));
	results_set(results, "clock", json_string("wall"));
	results_set(results, "status", json_string("success"));
	results_set(results, "verdict", json_pack("{sI}", "tester_drops", lost));
	return results_commit(results, error) &&
	       output_print(results, &options->output, stdout, error);
}

static bool switch_with(struct switch_options *options, GError **error)
{
	time_ps duration = TIME_NEVER;

	if (!options->testbed)
		return input_error(error,
		                   "--testbed: a switch needs one, with \"ports\" and \"fabric\"");
	if (!options->output.tables)
		options->output.tables = g_strdup("switch_ports,drops");
	if (!output_choice_check(&options->output, error))
		return false;
	if (options->duration && !duration_parse(options->duration, &duration, error)) {
		g_prefix_error(error, "--duration: ");
		return false;
	}

	struct testbed *testbed = testbed_load(options->testbed, error);
	struct soft_switch *soft =
		testbed ? soft_switch_open(testbed, (uint64_t)options->seed, error) : NULL;
	struct results *results =
		soft ? results_create(options->out, options->overwrite, error) : NULL;
	bool done = results && forward(soft, testbed, options, duration, results, error);

	if (soft)
		soft_switch_close(soft);
	if (results)
		results_close(results);
	testbed_free(testbed);
	return done;
}

static enum exit_status run_switch(int argc, char **argv, GError **error)
{
	struct switch_options options = {.seed = 1};
	const GOptionEntry entries[] = {
		{"testbed", 0, 0, G_OPTION_ARG_FILENAME, &options.testbed,
	         "The switch's ports and fabric settings", "FILE"},
		{"duration", 0, 0, G_OPTION_ARG_STRING, &options.duration,
	         "Stop after this long, if not interrupted first", "TIME"},
		{"seed", 0, 0, G_OPTION_ARG_INT64, &options.seed, "Of ECN marking and loss (1)",
	         "N"},
		{"out", 0, 0, G_OPTION_ARG_FILENAME, &options.out,
	         "Keep the tables in a results file", "FILE"},
		{"overwrite", 0, 0, G_OPTION_ARG_NONE, &options.overwrite,
	         "Replace a file that exists", NULL},
		{"json", 0, 0, G_OPTION_ARG_NONE, &options.output.json, "Print one JSON object",
	         NULL},
		{"tables", 0, 0, G_OPTION_ARG_STRING, &options.output.tables,
	         "The tables to print (switch_ports,drops)", "A,B"},
		{0},
	};
	bool done = command_parse(&argc, &argv, "", 0, 0, (const GOptionEntry *[]){entries, NULL},
	                          error) &&
	            switch_with(&options, error);

	output_choice_clear(&options.output);
	g_free(options.testbed);
	g_free(options.out);
	g_free(options.duration);
	return done ? EXIT_OK : EXIT_FAILED;
}

COMMAND("switch", "Run the built-in switch between DPDK ports", run_switch);
