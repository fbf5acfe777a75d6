/* SPDX-License-Identifier: BSD-3-Clause */
#include "run_options.h"

#include "base/units.h"
#include "otg/plan.h"
#include "progress.h"

#define MAX_THREADS 64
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

static bool read_options(const struct run_flags *flags, struct run_options *options, GError **error)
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
	if (flags->seed < 0)
		return input_error(error, "--seed: must not be negative");
	if (flags->threads < 1 || flags->threads > MAX_THREADS)
		return input_error(error, "--threads: must be from 1 to %d", MAX_THREADS);
	return parse_time("--duration", flags->duration, PS_PER_NS, &options->duration, error) &&
	       parse_time("--series", flags->series, MIN_SERIES_INTERVAL, &options->series_interval,
	                  error);
}

static enum exit_status run_session(struct session *session, const struct run_flags *flags,
                                    GError **error)
{
	struct progress progress;

	progress_begin(&progress, session, &flags->output);

	enum run_state state = session_run(session, progress_tick, &progress);

	progress_end(&progress, session);
	output_print(session_results(session), &flags->output, stdout, error);
	if (state == RUN_MANUAL)
		return EXIT_INTERRUPTED;
	return state == RUN_SUCCESS ? EXIT_OK : EXIT_FAILED;
}

static struct plan *make_plan(const struct config_source *source, struct engine *engine,
                              const struct testbed *testbed, const char *cc, GError **error)
{
	g_autoptr(json_t) config = source->make(source, engine_max_frame(engine), error);
	struct plan *plan = config ? otg_plan(config, testbed, cc, error) : NULL;

	if (config && !plan && source->name)
		g_prefix_error(error, "%s: ", source->name);
	return plan;
}

enum exit_status run_config(const struct config_source *source, struct run_flags *flags,
                            GError **error)
{
	enum exit_status status = EXIT_BAD_INPUT;
	struct run_options options;
	struct testbed *testbed = NULL;
	struct engine *engine = NULL;
	struct plan *plan = NULL;
	struct session *session = NULL;

	if (read_options(flags, &options, error) &&
	    (testbed = testbed_load(flags->testbed, error)) &&
	    (engine = engine_open(testbed, error)) &&
	    (plan = make_plan(source, engine, testbed, flags->cc, error)) &&
	    plan_check_duration(plan, options.duration, error) &&
	    (session = session_open(engine, plan, &options, error)))
		status = run_session(session, flags, error);
	session_close(session);
	plan_free(plan);
	engine_close(engine);
	testbed_free(testbed);
	return status;
}
