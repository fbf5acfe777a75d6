/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/job/command.h"

#include "otg/proto/bounds.h"
#include "plan/job.h"
#include "tools/predict/job.h"
#include "tools/run.h"
#include "workload/ideal_network.h"
#include "workload/job_check.h"

G_STATIC_ASSERT(JOB_MAX_RANKS <= OTG_MAX_RANKS);

/* The last job that was made, so that a sweep over the network reads a trace only once. */
struct job_cache {
	const struct job_kind *kind;
	union job_source source;
	struct job *job;
};

static bool needs_packets(const struct flag *option, char **texts G_GNUC_UNUSED)
{
	static const char *const names[] = {"steps",    "message-size", "verb",         "timeout",
	                                    "retries",  "cc",           "duration",     "threads",
	                                    "unshaped", "pcap",         "series",       "live",
	                                    "http",     "host-name",    "fast-forward", NULL};

	return g_strv_contains(names, option->name);
}

const struct flag job_run_flags[] = {
	{.heading = "Prediction"},
	{"predict", FLAG_AT(struct job_request, predict), &flag_switch,
         .help = "Predict the step's time with a fast model of flows that share links, instead of "
                 "sending packets. The model has no queues, loss or congestion control",
         .disables = needs_packets},
	{FLAG_GROUP(struct job_request, run, sweep_flags)},
	{FLAG_GROUP(struct job_request, run, single_run_flags)},
	{0},
};

static struct job *job_of(const struct job_options *options, GError **error)
{
	struct job_cache *cache = options->cache;

	/* Sources are copied byte by byte, so equal ones have equal padding. */
	if (cache->job && memcmp((const char *)&cache->source, (const char *)&options->source,
	                         sizeof(cache->source)) == 0)
		return cache->job;
	job_unref(cache->job);
	memcpy(&cache->source, &options->source, sizeof(cache->source));
	cache->job = cache->kind->make(&options->source, error);
	if (cache->job && !job_check(cache->job, error))
		g_clear_pointer(&cache->job, job_unref);
	return cache->job;
}

static json_t *make_config(const void *data, const struct testbed *testbed, uint32_t max_frame,
                           GError **error)
{
	const struct job_options *options = data;
	const struct job *job = job_of(options, error);

	return job ? endpoints_config(&options->endpoints, testbed, job->rank_count, max_frame,
	                              NULL, error)
	           : NULL;
}

static bool add_job(const void *data, const struct testbed *testbed G_GNUC_UNUSED,
                    const struct run_options *run G_GNUC_UNUSED, struct plan *plan, GError **error)
{
	const struct job_options *options = data;
	struct job *job = job_of(options, error);

	if (!job)
		return false;
	if (flow_list_flag_given(&options->list))
		return input_error(error,
		                   "%s: this option is only for a flow list (HPCC or htsim), and "
		                   "not for a trace",
		                   flow_list_flag_given(&options->list));
	if (plan->workload.operation_count)
		return input_error(error, "collective_communications.workload: the model or the "
		                          "trace is the workload, so the config cannot have one");
	if (plan->workload.rank_count != job->rank_count)
		return input_error(error, "the config binds %u ranks, and the job has %u",
		                   plan->workload.rank_count, job->rank_count);
	plan_add_job(plan, job,
	             &(struct job_settings){endpoints_transport_settings(&options->endpoints),
	                                    options->steps});
	return job_find_ideal(plan, error);
}

enum exit_status run_job(const struct job_kind *kind, const struct job_request *request,
                         GError **error)
{
	struct job_cache cache = {.kind = kind};
	struct job_options options = request->options;
	struct config_source source = {.make = make_config,
	                               .options = &options,
	                               .add_traffic = add_job,
	                               .predict = request->predict ? predict_job : NULL,
	                               .flags = kind->flags,
	                               .options_size = sizeof(options)};

	if (hpcc_files_wanted(&request->run.hpcc_files)) {
		input_error(error,
		            "%s: this option is only for a flow list (HPCC or htsim), and not for "
		            "a trace",
		            hpcc_files_flag(&request->run.hpcc_files));
		return EXIT_BAD_INPUT;
	}
	options.cache = &cache;

	enum exit_status status = run_config(&source, &request->run, error);

	job_unref(cache.job);
	return status;
}
