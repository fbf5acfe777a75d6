/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/run.h"

#include "otg/plan/plan.h"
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

	progress_begin(&progress, &request->output);

	struct session *session = session_open(engine, plan, &options, error);

	if (!session)
		return RUN_FAILURE;
	progress_show_warnings(&progress, session);

	enum run_state state = session_run(session, tick_and_warn, &progress);

	progress_end(&progress, session);
	output_print(session_results(session), &request->output, stdout, error);
	session_close(session);
	return state;
}

static struct plan *make_plan(const struct config_source *source, const struct testbed *testbed,
                              const char *cc, const struct engine *engine, GError **error)
{
	if (source->file)
		return otg_plan_file(source->file, testbed, cc, error);

	g_autoptr(json_t) config = source->make(source->options, engine_max_frame(engine), error);

	return config ? otg_plan(config, testbed, cc, error) : NULL;
}

static enum run_state run_once(const struct config_source *source,
                               const struct run_request *request, const struct testbed *testbed,
                               struct engine *engine, GError **error)
{
	struct plan *plan = make_plan(source, testbed, request->cc, engine, error);
	enum run_state state = RUN_FAILURE;

	if (plan && plan_check_duration(plan, request->options.duration, error))
		state = run_plan(plan, request, engine, error);
	plan_free(plan);
	return state;
}

enum exit_status run_config(const struct config_source *source, const struct run_request *request,
                            GError **error)
{
	if (!run_request_check(request, error))
		return EXIT_BAD_INPUT;

	struct testbed *testbed = testbed_load(request->testbed, error);
	struct engine *engine = testbed ? engine_open(testbed, error) : NULL;
	enum run_state state = RUN_FAILURE;

	progress_catch_signals();
	if (engine)
		state = (request->vary ? sweep_run : run_once)(source, request, testbed, engine,
		                                               error);
	engine_close(engine);
	testbed_free(testbed);
	if (state == RUN_MANUAL)
		return EXIT_INTERRUPTED;
	return state == RUN_SUCCESS ? EXIT_OK : EXIT_FAILED;
}

static json_t *read_config(const void *path, uint32_t max_frame G_GNUC_UNUSED, GError **error)
{
	return json_read_file(path, error);
}

enum exit_status run_config_file(const char *path, const struct run_request *request,
                                 GError **error)
{
	const struct config_source source = {.file = path, .make = read_config, .options = path};

	return run_config(&source, request, error);
}

enum exit_status print_config(const struct config_source *source, const struct run_request *request,
                              GError **error)
{
	struct testbed *testbed = testbed_load(request->testbed, error);
	struct engine *engine = testbed ? engine_open(testbed, error) : NULL;
	g_autoptr(json_t) config =
		engine ? source->make(source->options, engine_max_frame(engine), error) : NULL;

	if (config) {
		json_dumpf(config, stdout, JSON_INDENT(2));
		putchar('\n');
	}
	engine_close(engine);
	testbed_free(testbed);
	return config ? EXIT_OK : EXIT_BAD_INPUT;
}
