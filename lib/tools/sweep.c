/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/sweep.h"

#include <errno.h>

#include "base/log.h"
#include "otg/plan/plan.h"
#include "report/compare.h"
#include "report/file.h"
#include "tools/vary.h"

struct axes {
	struct vary *list;
	size_t count;
	size_t points;
};

struct point {
	json_t *labels; /* each path's value */
	GString *name;
	json_t *config, *testbed_document;
	const char *cc;
	char *out;
	struct run_options options;
	struct testbed *testbed;
	struct plan *plan;
};

static bool varies_nic(const struct vary *axis)
{
	return axis->target == VARY_TESTBED && strcmp(axis->steps[0], "nic") == 0;
}

static bool varies_cc(const struct vary *axis)
{
	return axis->target == VARY_CC ||
	       (varies_nic(axis) && g_strcmp0(axis->steps[1], "cc") == 0);
}

/* A place has more than one spelling. */
static bool vary_alike(const struct vary *a, const struct vary *b)
{
	if (a->target != b->target)
		return varies_cc(a) && varies_cc(b);
	return !a->steps || g_strv_equal((const char **)a->steps, (const char **)b->steps);
}

static bool check_axis(const struct sweep *sweep, const struct axes *axes, const struct vary *axis,
                       GError **error)
{
	for (const struct vary *other = axes->list; other < axis; other++)
		if (vary_alike(other, axis))
			return input_error(error, "--vary %s: given twice, first as %s", axis->name,
			                   other->name);
	if (varies_cc(axis) && sweep->cc)
		return input_error(error, "--vary %s: --cc would override it", axis->name);
	if (axis->target == VARY_TESTBED && sweep->testbed->devices && !varies_nic(axis))
		return input_error(error,
		                   "--vary %s: devices are opened once, so on DPDK ports only the "
		                   "testbed's nic can vary",
		                   axis->name);
	return true;
}

static bool read_axes(const struct sweep *sweep, struct axes *axes, GError **error)
{
	*axes = (struct axes){g_new0(struct vary, g_strv_length(sweep->vary)), .points = 1};
	for (char **text = sweep->vary; *text; text++) {
		struct vary *axis = &axes->list[axes->count++];

		if (!vary_parse(*text, axis, error) || !check_axis(sweep, axes, axis, error))
			return false;
		axes->points *= json_array_size(axis->values);
		if (axes->points > SWEEP_MAX_POINTS)
			return input_error(error, "--vary: more than %d points", SWEEP_MAX_POINTS);
	}
	if (sweep->options.pcap)
		return input_error(error, "--pcap: captures one run, and --vary makes many");
	return true;
}

static void axes_clear(struct axes *axes)
{
	for (size_t i = 0; i < axes->count; i++)
		vary_clear(&axes->list[i]);
	g_free(axes->list);
}

static bool apply(const struct vary *axis, json_t *value, struct point *point, GError **error)
{
	char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | OUTPUT_JSON_FLAGS);

	json_object_set(point->labels, axis->name, value);
	g_string_append_printf(point->name, "%s%s=%s", point->name->len ? " " : "", axis->name,
	                       json_string_value(value) ?: text);
	free(text);
	if (axis->target == VARY_SEED)
		point->options.seed = (uint64_t)json_integer_value(value);
	else if (axis->target == VARY_CC)
		point->cc = json_string_value(value);
	else
		return vary_set(
			axis, axis->target == VARY_CONFIG ? point->config : point->testbed_document,
			value, error);
	return true;
}

static bool point_prepare(const struct sweep *sweep, const struct axes *axes, size_t index,
                          struct point *point, GError **error)
{
	size_t stride = axes->points;

	*point = (struct point){
		.labels = json_object(),
		.name = g_string_new(NULL),
		.config = json_deep_copy(sweep->config),
		.testbed_document =
			json_deep_copy(sweep->testbed->document) ?: json_pack("{si}", "format", 1),
		.cc = sweep->cc,
		.options = sweep->options,
	};
	if (sweep->options.out)
		point->options.out = point->out =
			g_strdup_printf("%s/point-%04zu.db", sweep->options.out, index);
	for (const struct vary *axis = axes->list; axis < axes->list + axes->count; axis++) {
		size_t values = json_array_size(axis->values);

		stride /= values;
		if (!apply(axis, json_array_get(axis->values, index / stride % values), point,
		           error))
			return false;
	}
	point->testbed = testbed_from_json(point->testbed_document, error);
	point->plan =
		point->testbed ? otg_plan(point->config, point->testbed, point->cc, error) : NULL;
	if (!point->plan || !plan_check_duration(point->plan, point->options.duration, error)) {
		g_prefix_error(error, "--vary %s: ", point->name->str);
		return false;
	}
	return !point->out || file_may_create(point->out, sweep->options.overwrite, error);
}

static void point_clear(struct point *point)
{
	g_clear_pointer(&point->plan, plan_free);
	g_clear_pointer(&point->testbed, testbed_free);
	json_decref(point->labels);
	json_decref(point->config);
	json_decref(point->testbed_document);
	g_string_free(point->name, true);
	g_free(point->out);
}

static void print_messages(const struct point *point, const char *kind, const GPtrArray *messages)
{
	for (guint i = 0; i < messages->len; i++)
		log_note("%s%s: %s", kind, point->name->str, (const char *)messages->pdata[i]);
}

static bool record_point(struct session *session, const struct point *point,
                         struct comparison *comparison, GError **error)
{
	struct results *results = session_results(session);

	print_messages(point, "warning: ", session_warnings(session));
	print_messages(point, "", session_errors(session));
	results_set(results, "label", json_string(point->name->str));
	results_set(results, "testbed", json_incref(point->testbed_document));
	return results_commit(results, error) &&
	       comparison_add(comparison, results, point->labels, error);
}

static bool run_point(const struct sweep *sweep, const struct point *point,
                      struct comparison *comparison, enum run_state *state, GError **error)
{
	bool own_engine = !sweep->testbed->devices;
	struct engine *engine = own_engine ? engine_open(point->testbed, error) : sweep->engine;
	struct session *session =
		engine ? session_open(engine, point->plan, &point->options, error) : NULL;
	bool recorded = false;

	if (session) {
		enum run_state ended = session_run(session, sweep->tick, sweep->argument);

		if (ended != RUN_SUCCESS)
			*state = ended;
		recorded = record_point(session, point, comparison, error);
		session_close(session);
	}
	if (engine && own_engine)
		engine_close(engine);
	if (!recorded)
		g_prefix_error(error, "--vary %s: ", point->name->str);
	return recorded;
}

/* With no comparison, the points are only checked. */
static bool visit_points(const struct sweep *sweep, const struct axes *axes,
                         struct comparison *comparison, enum run_state *state, GError **error)
{
	bool sound = true;

	for (size_t i = 0; sound && i < axes->points && *state != RUN_MANUAL; i++) {
		struct point point;

		sound = point_prepare(sweep, axes, i, &point, error) &&
		        (!comparison || run_point(sweep, &point, comparison, state, error));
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

bool sweep_run(const struct sweep *sweep, enum run_state *state, GError **error)
{
	struct comparison *comparison = comparison_new(sweep->output);
	struct axes axes;

	*state = RUN_SUCCESS;

	bool done = read_axes(sweep, &axes, error) &&
	            visit_points(sweep, &axes, NULL, state, error) &&
	            make_directory(sweep->options.out, error) &&
	            visit_points(sweep, &axes, comparison, state, error);

	if (done)
		comparison_print(comparison, stdout);
	comparison_free(comparison);
	axes_clear(&axes);
	return done;
}
