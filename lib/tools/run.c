/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/run.h"

#include "base/log.h"
#include "otg/plan/plan.h"
#include "report/answer.h"
#include "tools/overrides.h"
#include "tools/progress.h"
#include "tools/sweep.h"

static bool tick_and_warn(struct session *session, void *progress)
{
	progress_show_warnings(progress, session);
	return progress_tick(session, progress);
}

static enum run_state run_plan(const struct plan *plan, const struct run_request *request,
                               struct engine *engine, GError **error)
{
	struct run_options options = run_request_options(request);
	struct progress progress;

	progress_begin(&progress, request);

	struct session *session = session_open(engine, plan, &options, error);

	if (!session)
		return RUN_FAILURE;
	progress_show_warnings(&progress, session);

	enum run_state state = session_run(session, tick_and_warn, &progress);

	progress_end(&progress, session);

	struct results *results = session_results(session);

	if (output_print(results, &request->output, stdout, error))
		hpcc_files_write(&request->hpcc_files, results, options.overwrite, error);
	session_close(session);
	return state;
}

static enum run_state predict(const struct config_source *source, const struct run_request *request,
                              const struct testbed *testbed, const struct plan *plan,
                              json_t *config, GError **error)
{
	struct results *results = source->predict(plan, config, testbed, &request->options, error);

	if (!results)
		return RUN_FAILURE;
	answer_warnings(results_facts(results)->outcome.warnings);
	output_print(results, &request->output, stdout, error);
	results_close(results);
	return RUN_SUCCESS;
}

/* Only a prediction needs the config afterwards, and it is large. */
static struct plan *make_plan(const struct config_source *source, const struct run_request *request,
                              const struct testbed *testbed, const struct engine *engine,
                              json_t **kept_config, GError **error)
{
	if (source->file)
		return overridden_plan(source->file, request->set, testbed, request->cc, error);

	g_autoptr(json_t) config = config_source_make(source, request->set, testbed, engine, error);
	struct plan *plan = config ? otg_plan(config, testbed, request->cc, error) : NULL;

	if (config && !plan && overrides_of_document(request->set, DOCUMENT_CONFIG))
		g_prefix_error(error, "--set: ");
	if (source->predict)
		*kept_config = g_steal_pointer(&config);
	return config_source_complete(source, source->options, testbed, &request->options, plan,
	                              error);
}

static enum run_state run_once(const struct config_source *source,
                               const struct run_request *request, const struct testbed *testbed,
                               struct engine *engine, GError **error)
{
	g_autoptr(json_t) config = NULL;
	struct plan *plan = make_plan(source, request, testbed, engine, &config, error);
	enum run_state state = RUN_FAILURE;

	if (plan && source->predict)
		state = predict(source, request, testbed, plan, config, error);
	else if (plan && plan_check_duration(plan, request->options.duration, error))
		state = run_plan(plan, request, engine, error);
	plan_free(plan);
	return state;
}

/* Until a point has its values, the changes of --set need not make a sound fabric. */
static struct testbed *load_sweep_testbed(const struct run_request *request, GError **error)
{
	struct testbed *written = testbed_load(request->testbed, error);
	g_autoptr(json_t) document =
		written ? overridden_testbed_document(written->document, request->set, request->cc,
	                                              error)
			: NULL;

	if (document && !json_object_get(document, "ports"))
		return written;
	testbed_free(written);
	return document ? testbed_from_json(document, error) : NULL;
}

static enum run_state run_on_testbed(const struct config_source *source,
                                     const struct run_request *request, GError **error)
{
	struct testbed *testbed =
		request->vary ? load_sweep_testbed(request, error)
			      : config_source_testbed(source, request, request->cc, error);
	struct engine *engine = NULL;
	enum run_state state = RUN_FAILURE;

	if (testbed && !source->predict) {
		/* First, so that a NIC is left as it was found whenever a signal comes. */
		progress_catch_signals();
		engine = engine_open(testbed, error);
	}
	if (engine || (testbed && source->predict))
		state = (request->vary ? sweep_run : run_once)(source, request, testbed, engine,
		                                               error);
	engine_close(engine);
	testbed_free(testbed);
	return state;
}

enum exit_status run_config(const struct config_source *source, const struct run_request *request,
                            GError **error)
{
	if (!run_request_check(request, error))
		return EXIT_BAD_INPUT;

	struct run_request watched = *request;
	struct live_view view = {0};
	enum run_state state = RUN_FAILURE;

	if (source->predict || live_view_open(&view, &request->live, error)) {
		watched.options.monitor = view.monitor;
		state = run_on_testbed(source, &watched, error);
	}
	live_view_close(&view);
	if (state == RUN_MANUAL)
		return EXIT_INTERRUPTED;
	return state == RUN_SUCCESS ? EXIT_OK : EXIT_FAILED;
}

static json_t *read_config(const void *path, const struct testbed *testbed G_GNUC_UNUSED,
                           uint32_t max_frame G_GNUC_UNUSED, GError **error)
{
	return json_read_file(path, error);
}

enum exit_status run_config_file(const char *path, const struct run_request *request,
                                 GError **error)
{
	const struct config_source source = {.file = path, .make = read_config, .options = path};

	return run_config(&source, request, error);
}

static void warn_of_idle_testbed(const struct run_request *request, const struct testbed *testbed)
{
	const char *change = overrides_of_document(request->set, DOCUMENT_TESTBED);

	if (testbed->transport == TRANSPORT_MRC)
		log_warning(
			"an OTG config cannot name MRC: run it on a testbed whose nic.transport "
			"is \"mrc\"");
	if (testbed->devices || testbed_speed_file(testbed) || testbed->transport == TRANSPORT_MRC)
		return;
	if (request->testbed)
		log_warning("--testbed has no effect with --print-config, unless the testbed has "
		            "`ports`");
	if (change)
		log_warning("--set %s has no effect with --print-config: it changes the testbed, "
		            "which is not printed",
		            change);
}

/* What --set puts in a config is checked, as the flags' values were. */
static bool is_sound(json_t *config, const struct run_request *request,
                     const struct testbed *testbed, GError **error)
{
	if (!overrides_of_document(request->set, DOCUMENT_CONFIG))
		return true;

	struct plan *plan = otg_plan(config, testbed, NULL, error);
	bool sound = plan;

	if (!sound)
		g_prefix_error(error, "--set: ");
	plan_free(plan);
	return sound;
}

enum exit_status print_config(const struct config_source *source, const struct run_request *request,
                              GError **error)
{
	struct testbed *testbed = config_source_testbed(source, request, NULL, error);
	struct engine *engine = testbed ? engine_open(testbed, error) : NULL;
	g_autoptr(json_t) config =
		engine ? config_source_make(source, request->set, testbed, engine, error) : NULL;
	bool printable = config && is_sound(config, request, testbed, error);

	if (printable) {
		warn_of_idle_testbed(request, testbed);
		json_dumpf(config, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		putchar('\n');
	}
	engine_close(engine);
	testbed_free(testbed);
	return printable ? EXIT_OK : EXIT_BAD_INPUT;
}
