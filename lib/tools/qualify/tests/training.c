/* SPDX-License-Identifier: BSD-3-Clause */
/* One data-parallel training step, against its time on an ideal network. */

#include "metrics/job_tables.h"
#include "report/query.h"
#include "tools/qualify/trial.h"
#include "workload/job_check.h"
#include "workload/train/models.h"
#include "workload/train/train.h"

#define SEQUENCE_TOKENS 8192
#define BUCKET_BYTES 160e6 /* Megatron's least */
#define MAX_TFLOPS 1000000

/* A step is given up at this many times its ideal time. */
#define TIME_LIMIT_FACTOR 100

/* 44 million parameters. A real model's embedding alone takes minutes in virtual time. */
static const struct model_shape small_model = {
	"small",    .hidden = 1024, .layers = 2,      .vocabulary = 8192,
	.heads = 8, .kv_heads = 2,  .head_size = 128, .dense_size = 3584};

struct step_settings {
	const char *model;
	uint32_t layers; /* 0: the model's own */
	double tflops;
	double max_cost_percent;
};

static bool is_small(const struct step_settings *settings)
{
	return g_str_equal(settings->model, small_model.name);
}

static struct job *step_job(struct test_run *run, const struct step_settings *settings)
{
	struct training training = {.model = settings->model,
	                            .shape = is_small(settings) ? &small_model : NULL,
	                            .layers = settings->layers,
	                            .degrees = {1, 1, run->tester->port_count, 1},
	                            .sequence_length = SEQUENCE_TOKENS,
	                            .micro_batch = 1,
	                            .tflops = settings->tflops};
	g_autoptr(job_t) job = train_job(&training, &run->error);

	return job && job_check(job, &run->error) ? g_steal_pointer(&job) : NULL;
}

static void judge_step(struct trial *trial, const struct step_settings *settings)
{
	struct test_run *run = trial->run;
	struct results *results = session_results(trial->session);
	double step_ms = results_first_number(results, steps_table(), "job_completion_time");
	double ideal_ms = results_first_number(results, steps_table(), "ideal_time");
	double cost = results_first_number(results, steps_table(), "network_cost");
	const struct figure *time = test_record(run, "step", "step_ms", step_ms);

	test_record(run, "step", "ideal_ms", ideal_ms);
	figure_at_most(test_record(run, "step", "network_cost_percent", cost),
	               settings->max_cost_percent);
	test_record(run, "step", "retransmitted_frames", (double)trial_senders(trial).frames_retx);
	test_start_bars(run, "Step", "Time (ms)");
	test_plot_bar(run, "measured", step_ms);
	test_plot_bar(run, "on an ideal network", ideal_ms);
	test_plot_bar(run, "compute alone",
	              results_first_number(results, steps_table(), "comp_time"));
	test_pass(run, "a step took %.4g ms, against %.4g ms on an ideal network", time->mean,
	          ideal_ms);
	if (cost <= settings->max_cost_percent || run->failure)
		return;

	g_autofree char *cause = trial_diagnose(trial);

	test_fail(run, "a step took %.1f%% longer than on an ideal network, over %g%%: %s", cost,
	          settings->max_cost_percent, cause);
}

static void run_training(struct test_run *run, const void *data)
{
	const struct step_settings *settings = data;
	g_autoptr(job_t) job = step_job(run, settings);
	g_autoptr(trial_t) trial = job ? trial_open_job(run, job) : NULL;

	if (!trial)
		return;

	double limit_us =
		TIME_LIMIT_FACTOR * (double)trial->plan->workload.job->ideal_time / PS_PER_US +
		run->tester->settings.settle_us;

	if (!trial_run_collective(trial, limit_us))
		return;
	if (session_workload_state(trial->session) == RUN_SUCCESS)
		judge_step(trial, settings);
	else
		test_fail(run, "the step did not finish within %.0f ms: %s", limit_us / 1e3,
		          trial_error(trial) ?: "frames are lost or held up");
}

/* The ideal network has no latency, which a ring of many ranks meets at each of its steps. */
static double fit_max_cost(const struct tester *tester, const void *settings G_GNUC_UNUSED)
{
	return 10 + round(100 * tester_ring_wait(tester, BUCKET_BYTES));
}

static bool check_training(const void *data, const char *path, GError **error)
{
	const struct step_settings *settings = data;
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	struct model_shape shape;

	if (is_small(settings) || model_shape_find(settings->model, &shape, warnings, error))
		return true;
	g_prefix_error(error, "%s.model: ", path);
	return false;
}

const struct qualify_test training_test = {
	.name = "training",
	.about = "One training step over all the ports, against its time on an ideal network",
	.method =
		"Each port is one data-parallel rank of the model. The ranks wait out the time of "
		"their compute, and reduce their gradients over RoCE as the backward pass yields "
		"them. The ideal network has no latency, and no limit but the ports' lines.",
	.suite = SUITE_FULL,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(step_settings, model, TEXT, 0, 0),
			SETTING(step_settings, layers, U32, 0, MODEL_MAX_LAYERS),
			SETTING(step_settings, tflops, REAL, 1, MAX_TFLOPS),
			SETTING(step_settings, max_cost_percent, REAL, 0, 0),
			{0},
		},
	.settings_size = sizeof(struct step_settings),
	.check = check_training,
	.fitted_key = "max_cost_percent",
	.fit = fit_max_cost,
	.run = run_training,
};
