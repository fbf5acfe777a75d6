/* SPDX-License-Identifier: BSD-3-Clause */
/* A loaded plan: making and unmaking its backend, shards and files, and asking after them. */

#include "session/session.h"

#include "base/pages.h"
#include "session/memory.h"
#include "session/state.h"

void session_add_error(struct session *session, const char *format, ...)
{
	char *text;

	links_blame(session);
	if (session->errors->len == MAX_ERRORS)
		g_ptr_array_add(session->errors, g_strdup("further errors are not listed"));
	if (session->errors->len > MAX_ERRORS)
		return;
	FORMATTED(text, format);
	g_ptr_array_add(session->errors, text);
}

void session_break(struct session *session, const GError *error)
{
	if (session->broken)
		return;
	session->broken = true;
	session_add_error(session, "%s", error->message);
	workload_end(session, RUN_FAILURE);
	flows_stop_all(session);
}

static void take_series_row(struct row_sink *sink, const struct table *table, const void *row)
{
	struct session *session = CONTAINER_OF(sink, struct session, series_sink);
	struct row_sink *rows = results_rows(session->results);

	if (session->traffic_begun)
		rows->put(rows, table, row);
}

static unsigned hop_count(void *context, uint32_t from, uint32_t to, time_ps *latency)
{
	struct backend *backend = ((struct session *)context)->backend;

	return backend->ops->hop_count(backend, from, to, latency);
}

static void path(void *context, uint32_t from, uint32_t to, uint16_t hash, GArray *links)
{
	struct backend *backend = ((struct session *)context)->backend;

	backend->ops->path(backend, from, to, hash, links);
}

static void unload(struct session *session)
{
	live_reader_end(session);
	backend_free(session->backend);
	if (session->recorder)
		recorder_free(session->recorder);
	workload_clear(session);
	snapshot_free(session->snapshot);
	session->backend = NULL;
	session->recorder = NULL;
	session->snapshot = NULL;
	pages_trim_heap();
}

void session_take_device_warnings(struct session *session)
{
	struct backend *backend = session->backend;
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

	if (backend->ops->add_warnings)
		backend->ops->add_warnings(backend, warnings);
	for (guint i = 0; i < warnings->len; i++)
		session_warn(session, "%s", (const char *)warnings->pdata[i]);
}

static bool load_backend(struct session *session, GError **error)
{
	session->backend = engine_new_backend(session->engine, &session->request, error);
	if (session->backend)
		session_take_device_warnings(session);
	return session->backend;
}

static bool load_shards(struct session *session, GError **error)
{
	const struct run_options *options = &session->options;

	shards_prepare_memory(&session->qp_map, options->keep_paths);
	session->snapshot = snapshot_new(&session->qp_map, options->keep_paths);
	session->request.snapshot = session->engine->host ? NULL : session->snapshot;
	session->recorder =
		recorder_new(&session->qp_map, session->results,
	                     &(struct recorder_options){.keep_transfers = options->keep_transfers,
	                                                .keep_paths = options->keep_paths,
	                                                .skip_qpairs = options->skip_qpairs,
	                                                .skip_ports = options->skip_ports,
	                                                .skip_flow_times = options->skip_flow_times,
	                                                .unshaped = options->unshaped,
	                                                .series_interval = options->series_interval,
	                                                .testbed = session->engine->testbed,
	                                                .hop_count = hop_count,
	                                                .path = path,
	                                                .context = session});
	captures_apply(session);
	session->check_at = TIME_NEVER;
	session->advance_until = 0;
	session->polled_us = session->committed_us = g_get_monotonic_time();
	return backend_start(session->backend, &session->request, error);
}

bool session_reload(struct session *session, GError **error)
{
	unload(session);
	results_clear_tables(session->results);
	g_array_set_size(session->urgent_records, 0);
	g_ptr_array_set_size(session->errors, 0);
	g_ptr_array_set_size(session->warnings, (gint)session->plan->warnings->len);
	memset(session->flow_is_pending, 0, plan_flow_count(session->plan));
	session->pending_flow_count = 0;
	session->request.is_restart = true;
	session->traffic_begun = session->broken = session->connections_asked = false;
	if (!load_backend(session, error) || !load_shards(session, error))
		return false;
	links_restore(session);
	return true;
}

/* Files come after the backend has accepted the plan, so that a refused run leaves none. */
static bool create_files(struct session *session, GError **error)
{
	const struct run_options *options = &session->options;

	if (!saved_captures_check(session, error))
		return false;
	if (options->pcap &&
	    !(session->pcap = pcap_file_create(options->pcap, options->overwrite, error)))
		return false;
	if (options->timeline &&
	    !(session->timeline = timeline_create(options->timeline, options->overwrite,
	                                          &session->plan->workload, error)))
		return false;
	session->results = results_create(options->out, options->overwrite, error);
	return session->results;
}

static bool can_show_paths(const struct session *session, GError **error)
{
	return !session->options.names_paths || !session->plan->flow_list ||
	       input_error(error,
	                   "--tables paths: open-loop flows have too many QPs for this table; use "
	                   "--tables switch_ports, which shows what each link carried");
}

struct session *session_open(struct engine *engine, const struct plan *plan,
                             const struct run_options *options, GError **error)
{
	struct session *session = g_new(struct session, 1);

	*session = (struct session){
		.engine = engine,
		.plan = plan,
		.options = *options,
		.payload_bytes = NAN,
		.record_sink = {.put = session_take_record},
		.frame_sink = {captures_take_frame},
		.series_sink = {take_series_row},
		.urgent_records = g_array_new(false, false, sizeof(struct record)),
		.captures = g_new0(struct port_capture, plan->port_count),
		.links = g_new0(struct port_link, plan->port_count),
		.errors = g_ptr_array_new_with_free_func(g_free),
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.flow_is_pending = g_new0(bool, plan_flow_count(plan) + 1),
	};
	for (uint32_t i = 0; i < plan->capture_count; i++)
		session->captures[plan->captures[i].port].settings = &plan->captures[i];
	for (guint i = 0; i < plan->warnings->len; i++)
		g_ptr_array_add(session->warnings, g_strdup(plan->warnings->pdata[i]));
	if (engine->host && engine->testbed->fabric)
		session_warn(session,
		             "the testbed's `fabric` has no effect on a run on its `ports`");
	if (!qp_map_build(plan, options->seed, &session->qp_map, error)) {
		session_close(session);
		return NULL;
	}
	session->request = (struct backend_request){.qp_map = &session->qp_map,
	                                            .unshaped = options->unshaped,
	                                            .counts_paths = options->keep_paths,
	                                            .fast_forward = options->fast_forward,
	                                            .threads = options->threads,
	                                            .series_interval = options->series_interval,
	                                            .records = &session->record_sink,
	                                            .frames = &session->frame_sink,
	                                            .rows = &session->series_sink};
	if (can_show_paths(session, error) && load_backend(session, error) &&
	    shards_fit_memory(&session->qp_map, options->keep_paths, error) &&
	    create_files(session, error) && load_shards(session, error)) {
		session_write_facts(session);
		if (results_commit(session->results, error))
			return session;
	}
	g_clear_pointer(&session->pcap, pcap_file_discard);
	unload(session);
	g_clear_pointer(&session->results, results_discard);
	session_close(session);
	return NULL;
}

void session_close(struct session *session)
{
	if (!session)
		return;
	live_reader_end(session); /* while the links are as the run left them */
	links_release(session);
	unload(session);
	if (session->results)
		results_close(session->results);
	captures_clear(session);
	g_clear_pointer(&session->timeline, timeline_discard);
	qp_map_clear(&session->qp_map);
	g_array_unref(session->urgent_records);
	g_ptr_array_unref(session->errors);
	g_ptr_array_unref(session->warnings);
	g_free(session->links);
	g_free(session->flow_is_pending);
	g_free(session);
}

time_ps session_now(const struct session *session)
{
	return session->backend->ops->now(session->backend);
}

struct fabric *session_fabric(const struct session *session)
{
	return session->backend->ops->fabric(session->backend);
}

bool session_frames_skipped(const struct session *session, uint64_t *frames)
{
	struct backend *backend = session->backend;

	return backend->ops->frames_skipped && backend->ops->frames_skipped(backend, frames);
}

void session_apply_fabric_settings(struct session *session)
{
	session->backend->ops->apply_fabric_settings(session->backend);
}

const struct snapshot *session_report(struct session *session, enum command_kind kind)
{
	backend_command(session->backend, &(struct shard_command){.kind = kind}, session->snapshot);
	return session->snapshot;
}

/* One that takes items. With none, there is nothing to do. */
void session_command(struct session *session, enum command_kind kind, const uint32_t *items,
                     uint32_t count, time_ps at)
{
	if (!count)
		return;

	g_autofree struct shard_command *command = g_malloc(shard_command_size(count));

	*command = (struct shard_command){.kind = kind, .at = at, .item_count = count};
	memcpy(command->items, items, count * sizeof(*items));
	backend_command(session->backend, command,
	                kind == COMMAND_READ_COUNTERS ? session->snapshot : NULL);
}

const struct snapshot *session_snapshot(struct session *session)
{
	return session_report(session, COMMAND_REPORT_QPS);
}

bool session_is_connecting(struct session *session)
{
	if (!session_report(session, COMMAND_REPORT)->connecting && !session->connections_asked) {
		session->connections_asked = true;
		backend_command(session->backend, &(struct shard_command){.kind = COMMAND_CONNECT},
		                NULL);
		session_report(session, COMMAND_REPORT);
	}
	return session->snapshot->connecting;
}

bool session_is_broken(const struct session *session)
{
	return session->broken;
}

const struct qp_map *session_qp_map(const struct session *session)
{
	return &session->qp_map;
}

const GPtrArray *session_errors(const struct session *session)
{
	return session->errors;
}

const GPtrArray *session_warnings(const struct session *session)
{
	return session->warnings;
}
