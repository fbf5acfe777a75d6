/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/sweep.h"

#include <errno.h>

#include "base/log.h"
#include "base/status_lines.h"
#include "otg/plan/plan.h"
#include "report/compare.h"
#include "report/file.h"
#include "tools/overrides.h"
#include "tools/progress.h"
#include "tools/vary.h"

struct sweep {
	const struct config_source *source;
	const struct run_request *request;
	const struct testbed *testbed;
	struct engine *engine;

	struct vary *axes;
	size_t axis_count, point_count;
	json_t *config; /* that points start from, unless they have their own; NULL at first */

	struct comparison *comparison;
	GHashTable *told; /* what devices warned of as a point began, and would again */
	struct progress progress;
	enum run_state state;
};

struct point {
	size_t index;
	json_t *labels; /* each path's value */
	GString *name;
	struct run_request request;
	void *source_options;
	json_t *config, *testbed_document;
	char *out;
	struct testbed *testbed;
	struct plan *plan;
};

static bool varies_nic(const struct vary *axis)
{
	return axis->target == VARY_TESTBED && strcmp(axis->path.steps[0], "nic") == 0;
}

static bool varies_cc(const struct vary *axis)
{
	return axis->path.steps ? document_path_is_cc(&axis->path)
	                        : strcmp(axis->flag.name, "cc") == 0;
}

/* A place has more than one spelling. */
static bool vary_alike(const struct vary *a, const struct vary *b)
{
	if (a->target != b->target)
		return varies_cc(a) && varies_cc(b);
	return a->path.steps
	               ? g_strv_equal((const char **)a->path.steps, (const char **)b->path.steps)
	               : strcmp(a->flag.name, b->flag.name) == 0;
}

static bool check_axis(const struct sweep *sweep, const struct vary *axis, GError **error)
{
	const char *replaced =
		axis->path.steps ? overrides_covered_by(sweep->request->set, &axis->path) : NULL;

	if (replaced)
		return input_error(error, "--set %s: --vary %s would override it", replaced,
		                   axis->name);
	for (const struct vary *other = sweep->axes; other < axis; other++)
		if (vary_alike(other, axis))
			return input_error(error,
			                   "--vary %s: this setting is given twice, first as %s; "
			                   "list all its values in one --vary",
			                   axis->name, other->name);
	if (varies_cc(axis) && sweep->request->cc)
		return input_error(error, "--vary %s: --cc would override it", axis->name);
	if (axis->target == VARY_TESTBED && sweep->testbed->devices && !varies_nic(axis))
		return input_error(error,
		                   "--vary %s: devices are opened once, so on DPDK ports only the "
		                   "testbed's nic can vary",
		                   axis->name);
	return true;
}

static bool read_axes(struct sweep *sweep, GError **error)
{
	sweep->axes = g_new0(struct vary, g_strv_length(sweep->request->vary));
	sweep->point_count = 1;
	for (char **text = sweep->request->vary; *text; text++) {
		struct vary *axis = &sweep->axes[sweep->axis_count++];

		if (!vary_parse(*text, sweep->source->flags, axis, error) ||
		    !check_axis(sweep, axis, error))
			return false;
		sweep->point_count *= axis->values->len;
		if (sweep->point_count > SWEEP_MAX_POINTS)
			return input_error(error,
			                   "--vary: the values combine into more than %d runs; "
			                   "give fewer values",
			                   SWEEP_MAX_POINTS);
	}
	return true;
}

/* Flags make their config to fit a topology file, which --set and --vary may have named. */
static bool has_own_config(const struct sweep *sweep, const struct point *point)
{
	for (size_t i = 0; i < sweep->axis_count; i++)
		if (sweep->axes[i].target == VARY_SOURCE_FLAG)
			return true;
	return !sweep->source->file &&
	       (testbed_speed_file(point->testbed) || point->testbed->transport != TRANSPORT_RC);
}

/* A config file is read only once, since it may be a pipe. */
static json_t *make_config(struct sweep *sweep, const struct point *point, GError **error)
{
	struct config_source source = *sweep->source;
	bool is_own = has_own_config(sweep, point);

	if (sweep->config && !is_own)
		return json_deep_copy(sweep->config);
	source.options = point->source_options ?: source.options;

	json_t *config = config_source_make(&source, sweep->request->set, point->testbed,
	                                    sweep->engine, error);

	if (!is_own)
		sweep->config = json_deep_copy(config);
	return config;
}

static const struct vary_value *value_at(const struct sweep *sweep, const struct point *point,
                                         size_t axis)
{
	const GArray *values = sweep->axes[axis].values;
	size_t index = point->index;

	for (size_t later = axis + 1; later < sweep->axis_count; later++)
		index /= sweep->axes[later].values->len;
	return &g_array_index(values, struct vary_value, index % values->len);
}

/* NULL without --out. */
static char *point_path(const struct sweep *sweep, size_t index)
{
	const char *directory = sweep->request->options.out;

	return directory ? g_strdup_printf("%s/point-%04zu.db", directory, index) : NULL;
}

static void point_init(const struct sweep *sweep, size_t index, struct point *point)
{
	*point = (struct point){
		.index = index,
		.labels = json_object(),
		.name = g_string_new(NULL),
		.request = *sweep->request,
		.source_options = g_memdup2(sweep->source->options, sweep->source->options_size),
	};
	point->request.options.out = point->out = point_path(sweep, index);
	for (size_t i = 0; i < sweep->axis_count; i++) {
		const struct vary_value *value = value_at(sweep, point, i);

		json_object_set(point->labels, sweep->axes[i].name, value->json);
		g_string_append_printf(point->name, "%s%s=%s", i ? " " : "", sweep->axes[i].name,
		                       value->text);
	}
}

static void point_clear(struct point *point)
{
	g_clear_pointer(&point->plan, plan_free);
	g_clear_pointer(&point->testbed, testbed_free);
	json_decref(point->labels);
	json_decref(point->config);
	json_decref(point->testbed_document);
	g_string_free(point->name, true);
	g_free(point->source_options);
	g_free(point->out);
}

/* Put the point's values, of the axes with this target, in a document or a structure of options. */
static bool apply(const struct sweep *sweep, const struct point *point, enum vary_target target,
                  void *subject, GError **error)
{
	for (size_t i = 0; i < sweep->axis_count; i++)
		if (sweep->axes[i].target == target &&
		    !vary_set(&sweep->axes[i], value_at(sweep, point, i), subject, error))
			return false;
	return true;
}

static bool point_plan(struct sweep *sweep, struct point *point, GError **error)
{
	if (!apply(sweep, point, VARY_RUN_FLAG, &point->request, error) ||
	    !apply(sweep, point, VARY_SOURCE_FLAG, point->source_options, error))
		return false;
	point->testbed_document = overridden_testbed_document(
		sweep->testbed->document, point->request.set, point->request.cc, error);
	if (!point->testbed_document ||
	    !apply(sweep, point, VARY_TESTBED, point->testbed_document, error) ||
	    !config_source_set_transport(sweep->source, point->source_options, point->request.set,
	                                 point->testbed_document, error))
		return false;
	point->testbed = testbed_from_json(point->testbed_document, error);
	point->config = point->testbed ? make_config(sweep, point, error) : NULL;
	if (!point->config || !apply(sweep, point, VARY_CONFIG, point->config, error))
		return false;
	point->plan = config_source_complete(
		sweep->source, point->source_options, point->testbed, &point->request.options,
		otg_plan(point->config, point->testbed, point->request.cc, error), error);
	return point->plan &&
	       plan_check_duration(point->plan, point->request.options.duration, error);
}

static void print_messages(const struct point *point, const char *kind, const GPtrArray *messages,
                           GHashTable *told)
{
	for (guint i = 0; i < messages->len; i++)
		if (!g_hash_table_contains(told, messages->pdata[i]))
			log_note("%s%s: %s", kind, point->name->str,
			         (const char *)messages->pdata[i]);
}

static bool record_point(struct sweep *sweep, const struct point *point, struct results *results,
                         GError **error)
{
	print_messages(point, "warning: ", results_facts(results)->outcome.warnings, sweep->told);
	print_messages(point, "", results_facts(results)->outcome.errors, sweep->told);
	facts_set_label(results_facts(results), point->name->str);
	facts_set_point(results_facts(results), point->labels);
	facts_set_testbed(results_facts(results), point->testbed_document);
	return results_commit(results, error) &&
	       comparison_add(sweep->comparison, results, point->labels, error);
}

static bool run_point(struct sweep *sweep, const struct point *point, GError **error)
{
	struct run_options options = run_request_options(&point->request);
	bool own_engine = !sweep->testbed->devices;
	struct engine *engine = own_engine ? engine_open(point->testbed, error) : sweep->engine;
	struct session *session =
		engine ? session_open(engine, point->plan, &options, error) : NULL;
	bool recorded = false;

	if (session) {
		guint at_start = session_warnings(session)->len;
		enum run_state ended = session_run(session, progress_tick, &sweep->progress);

		if (ended != RUN_SUCCESS)
			sweep->state = ended;
		status_lines_erase();
		recorded = record_point(sweep, point, session_results(session), error);
		for (guint i = 0; !own_engine && i < at_start; i++)
			g_hash_table_add(sweep->told,
			                 g_strdup(session_warnings(session)->pdata[i]));
		session_close(session);
	}
	if (own_engine)
		engine_close(engine);
	return recorded;
}

static bool predict_point(struct sweep *sweep, const struct point *point, GError **error)
{
	struct results *results = sweep->source->predict(point->plan, point->config, point->testbed,
	                                                 &point->request.options, error);
	bool recorded = results && record_point(sweep, point, results, error);

	g_clear_pointer(&results, results_close);
	return recorded;
}

static bool check_point(struct sweep *sweep, const struct point *point, GError **error)
{
	const struct run_options *options = &sweep->request->options;

	/* The directory is made only once every point is known to be sound. */
	return !point->out || !g_file_test(options->out, G_FILE_TEST_IS_DIR) ||
	       file_may_create(point->out, options->overwrite, error);
}

static bool visit_points(struct sweep *sweep,
                         bool (*visit)(struct sweep *, const struct point *, GError **),
                         GError **error)
{
	bool sound = true;

	for (size_t i = 0; sound && i < sweep->point_count && sweep->state != RUN_MANUAL; i++) {
		struct point point;

		point_init(sweep, i, &point);
		sound = point_plan(sweep, &point, error) && visit(sweep, &point, error);
		if (!sound)
			g_prefix_error(error, "--vary %s: ", point.name->str);
		point_clear(&point);
	}
	return sound;
}

static bool make_directory(const char *path, GError **error)
{
	if (path && g_mkdir_with_parents(path, 0777) != 0)
		return input_error(error, "%s: %s (with --vary, --out names a directory)", path,
		                   g_strerror(errno));
	return true;
}

static void warn_of_older_points(const struct sweep *sweep)
{
	g_autofree char *next = point_path(sweep, sweep->point_count);

	if (next && g_file_test(next, G_FILE_TEST_EXISTS))
		log_warning("%s and any files numbered after it are from an earlier, longer sweep",
		            next);
}

enum run_state sweep_run(const struct config_source *source, const struct run_request *request,
                         const struct testbed *testbed, struct engine *engine, GError **error)
{
	struct sweep sweep = {source,
	                      request,
	                      testbed,
	                      engine,
	                      .comparison = comparison_new(&request->output),
	                      .told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	                      .state = RUN_SUCCESS};
	bool ready = read_axes(&sweep, error) && visit_points(&sweep, check_point, error) &&
	             make_directory(request->options.out, error);

	if (ready)
		warn_of_older_points(&sweep);
	progress_begin(&sweep.progress, request);
	if (ready && visit_points(&sweep, source->predict ? predict_point : run_point, error))
		comparison_print(sweep.comparison, stdout);
	else
		sweep.state = RUN_FAILURE;
	comparison_free(sweep.comparison);
	g_hash_table_unref(sweep.told);
	json_decref(sweep.config);
	for (size_t i = 0; i < sweep.axis_count; i++)
		vary_clear(&sweep.axes[i]);
	g_free(sweep.axes);
	return sweep.state;
}
