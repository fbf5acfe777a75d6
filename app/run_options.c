/* SPDX-License-Identifier: BSD-3-Clause */
#include "run_options.h"

#include "base/units.h"
#include "otg/plan/plan.h"
#include "progress.h"
#include "tools/sweep.h"

#define MIN_SERIES_INTERVAL PS_PER_US

struct run_flags run_flags_default(void)
{
	return (struct run_flags){.seed = 1, .threads = 1};
}

void run_flags_clear(struct run_flags *flags)
{
	g_free(flags->testbed);
	g_free(flags->out);
	g_free(flags->pcap);
	g_free(flags->cc);
	g_free(flags->duration);
	g_free(flags->series);
	g_strfreev(flags->vary);
	output_choice_clear(&flags->output);
}

bool run_flags_parse(struct run_flags *flags, const GOptionEntry *own[2], int *argc, char ***argv,
                     const char *operand, GError **error)
{
	const GOptionEntry entries[] = {
		{"testbed", 0, 0, G_OPTION_ARG_FILENAME, &flags->testbed,
	         "Where to run (the built-in switch)", "FILE"},
		{"out", 0, 0, G_OPTION_ARG_FILENAME, &flags->out, "Write the results file", "FILE"},
		{"pcap", 0, 0, G_OPTION_ARG_FILENAME, &flags->pcap, "Capture what the ports send",
	         "FILE"},
		{"overwrite", 0, 0, G_OPTION_ARG_NONE, &flags->overwrite,
	         "Replace those files if they exist", NULL},
		{"seed", 0, 0, G_OPTION_ARG_INT64, &flags->seed, "Seed of every random choice (1)",
	         "N"},
		{"cc", 0, 0, G_OPTION_ARG_FILENAME, &flags->cc,
	         "Congestion control, or the path of a plug-in", "NAME[:PRESET]"},
		{"duration", 0, 0, G_OPTION_ARG_STRING, &flags->duration,
	         "Stop flows after this long", "TIME"},
		{"series", 0, 0, G_OPTION_ARG_STRING, &flags->series,
	         "Sample QPs, ports and queues at this interval", "TIME"},
		{"threads", 0, 0, G_OPTION_ARG_INT, &flags->threads,
	         "Threads that run the built-in fabric (1)", "N"},
		{"unshaped", 0, 0, G_OPTION_ARG_NONE, &flags->unshaped,
	         "On devices, send as fast as the cores can", NULL},
		{"vary", 0, 0, G_OPTION_ARG_STRING_ARRAY, &flags->vary,
	         "Run once for each value; may be repeated", "PATH=A,B"},
		G_OPTION_ENTRY_NULL,
	};
	GOptionEntry output[OUTPUT_OPTION_COUNT + 1];

	output_options(&flags->output, output);

	const GOptionEntry *groups[] = {own ? own[0] : NULL, own ? own[1] : NULL, entries, output,
	                                NULL};

	return command_parse(argc, argv, operand, 1, 1, own ? groups : groups + 2, error) &&
	       output_choice_check(&flags->output, error);
}

static bool parse_time(const char *flag, const char *text, time_ps least, time_ps *time,
                       GError **error)
{
	if (text && !duration_parse(text, time, error)) {
		g_prefix_error(error, "%s: ", flag);
		return false;
	}
	return !text || *time >= least ||
	       input_error(error, "%s: \"%s\" is under %" G_GUINT64_FORMAT " ns", flag, text,
	                   least / PS_PER_NS);
}

bool run_flags_read(const struct run_flags *flags, struct run_options *options, GError **error)
{
	*options = (struct run_options){
		.seed = (uint64_t)flags->seed,
		.out = flags->out,
		.overwrite = flags->overwrite,
		.pcap = flags->pcap,
		.threads = (unsigned)flags->threads,
		.unshaped = flags->unshaped,
		.keep_transfers = flags->out || output_needs_transfers(flags->output.tables),
	};
	if (flags->out && g_strcmp0(flags->out, flags->pcap) == 0)
		return input_error(error, "--out and --pcap name the same file");
	if (!flags->series && strstr(flags->output.tables, "_series"))
		return input_error(error,
		                   "--tables: a series needs --series, which gives its interval");
	if (flags->seed < 0)
		return input_error(error, "--seed: must not be negative");
	if (flags->threads < 1 || flags->threads > MAX_THREADS)
		return input_error(error, "--threads: must be from 1 to %d", MAX_THREADS);
	return parse_time("--duration", flags->duration, PS_PER_NS, &options->duration, error) &&
	       parse_time("--series", flags->series, MIN_SERIES_INTERVAL, &options->series_interval,
	                  error);
}

/* A sweep reports each point's warnings itself, under the point's name. */
static bool tick_and_warn(struct session *session, void *progress)
{
	progress_show_warnings(progress, session);
	return progress_tick(session, progress);
}

static bool run_once(const struct sweep *run, const char *name, enum run_state *state,
                     GError **error)
{
	struct plan *plan = otg_plan(run->config, run->testbed, run->cc, error);
	struct session *session = NULL;

	if (!plan && name)
		g_prefix_error(error, "%s: ", name);
	if (plan && plan_check_duration(plan, run->options.duration, error))
		session = session_open(run->engine, plan, &run->options, error);

	bool ok = session;

	if (ok) {
		progress_show_warnings(run->argument, session);
		*state = session_run(session, tick_and_warn, run->argument);
		progress_end(run->argument, session);
		ok = output_print(session_results(session), run->output, stdout, error);
	}
	session_close(session);
	plan_free(plan);
	return ok;
}

enum exit_status run_config(const struct config_source *source, struct run_flags *flags,
                            GError **error)
{
	struct progress progress;
	struct sweep run = {.vary = flags->vary,
	                    .cc = flags->cc,
	                    .output = &flags->output,
	                    .tick = progress_tick,
	                    .argument = &progress};
	struct testbed *testbed = NULL;
	enum run_state state = RUN_FAILURE;

	if (run_flags_read(flags, &run.options, error) &&
	    (run.testbed = testbed = testbed_load(flags->testbed, error)) &&
	    (run.engine = engine_open(testbed, error)) &&
	    (run.config = source->make(source, engine_max_frame(run.engine), error))) {
		progress_begin(&progress, &flags->output);
		if (run.vary)
			sweep_run(&run, &state, error);
		else
			run_once(&run, source->name, &state, error);
	}
	json_decref(run.config);
	engine_close(run.engine);
	testbed_free(testbed);
	if (state == RUN_MANUAL)
		return EXIT_INTERRUPTED;
	return state == RUN_SUCCESS ? EXIT_OK : EXIT_FAILED;
}
