/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/job/replay.h"

#include "tools/job/flags.h"
#include "tools/run.h"
#include "workload/flows/replay.h"

/* The last file that was read, so that a sweep over the network reads it only once. */
struct flow_file_cache {
	struct replay replay;
	struct flow_file *file;
};

static const struct flow_file *file_of(const struct job_options *options, GError **error)
{
	struct flow_file_cache *cache = options->flow_file_cache;
	const struct replay *replay = &options->source.replay;
	enum replay_format format;

	/* Sources are copied byte by byte, so equal ones have equal padding. */
	if (cache->file &&
	    !memcmp((const char *)&cache->replay, (const char *)replay, sizeof(*replay)))
		return cache->file;
	g_clear_pointer(&cache->file, flow_file_free);
	memcpy(&cache->replay, replay, sizeof(*replay));
	if (!replay_find_format(replay, &format, error))
		return NULL;
	if (replay_is_flow_list(format))
		cache->file = flow_file_read(replay, format, error);
	else
		input_error(error, "%s: " MIXED_SWEEP_ERROR, replay->path);
	return cache->file;
}

static json_t *make_config(const void *data, const struct testbed *testbed, uint32_t max_frame,
                           GError **error)
{
	const struct job_options *options = data;
	const struct flow_file *file = file_of(options, error);
	uint32_t ranks = options->source.replay.ranks;

	if (!file)
		return NULL;
	if (!ranks && !options->endpoints.config)
		ranks = flow_file_rank_count(file, testbed_speed_file(testbed));
	return endpoints_config(&options->endpoints, testbed, ranks, max_frame, NULL, error);
}

static bool add_flows(const void *data, const struct testbed *testbed,
                      const struct run_options *run, struct plan *plan, GError **error)
{
	const struct job_options *options = data;
	const struct flow_file *file = file_of(options, error);
	struct flow_settings settings;

	if (!file ||
	    !flow_list_settings(&options->list, &options->endpoints, testbed, &settings, error))
		return false;
	if (options->steps > 1)
		return input_error(error, "-n: a flow list is replayed once; leave the option out");
	settings.deadline = run->duration ?: TIME_NEVER;
	return plan_add_flow_file(plan, file, options->source.replay.path,
	                          testbed_speed_file(testbed), &settings, error);
}

static enum exit_status replay_flow_list(struct job_request *request, GError **error)
{
	struct flow_file_cache cache = {0};
	const struct config_source source = {.make = make_config,
	                                     .options = &request->options,
	                                     .add_traffic = add_flows,
	                                     .flags = replay_flags,
	                                     .options_size = sizeof(request->options)};

	if (request->predict) {
		input_error(error, "--predict: only a trace can be predicted, and not a flow list; "
		                   "leave the option out");
		return EXIT_BAD_INPUT;
	}
	request->options.flow_file_cache = &cache;

	enum exit_status status = run_config(&source, &request->run, error);

	flow_file_free(cache.file);
	return status;
}

enum exit_status run_replay(const struct job_request *request, GError **error)
{
	struct job_request settled = *request;
	enum replay_format format;

	if (!replay_find_format(&request->options.source.replay, &format, error))
		return EXIT_BAD_INPUT;
	if (!settled.run.output.tables)
		settled.run.output.tables = replay_is_flow_list(format)
		                                    ? flow_list_tables(&request->run)
		                                    : TRACE_TABLES;
	return replay_is_flow_list(format) ? replay_flow_list(&settled, error)
	                                   : run_job(&replay_kind, &settled, error);
}
