/* SPDX-License-Identifier: BSD-3-Clause */
/* A loaded plan: its stations and clock, and the loop that carries their news. */

#include <unistd.h>

#include "engine/session_state.h"
#include "roce/qp.h"

#define FIRST_CHECK_INTERVAL (10 * PS_PER_US)
#define LAST_CHECK_INTERVAL (10 * PS_PER_MS)
#define IDLE_SLEEP_US 1000
#define COMMIT_INTERVAL_US 200000
#define MAX_CATCH_UP_US 20000 /* of virtual time, after the host has fallen behind real time */
#define MAX_ERRORS 100

void session_add_error(struct session *session, const char *format, ...)
{
	va_list args;

	if (session->errors->len == MAX_ERRORS)
		g_ptr_array_add(session->errors, g_strdup("further errors are not listed"));
	if (session->errors->len > MAX_ERRORS)
		return;
	va_start(args, format);
	g_ptr_array_add(session->errors, g_strdup_vprintf(format, args));
	va_end(args);
}

void session_break(struct session *session, const GError *error)
{
	if (session->broken)
		return;
	session->broken = true;
	session_add_error(session, "%s", error->message);
	workload_end(session, RUN_FAILURE);
}

static void take_record(struct record_sink *sink, const struct record *record)
{
	struct session *session = CONTAINER_OF(sink, struct session, record_sink);

	if (record->kind <= RECORD_QP_FAILED)
		g_array_append_vals(session->urgent_records, record, 1);
	else if (session->traffic_begun)
		recorder_put(session->recorder, record);
}

static void take_series_row(struct row_sink *sink, const struct table *table, const void *row)
{
	struct session *session = CONTAINER_OF(sink, struct session, series_sink);
	struct row_sink *rows = results_rows(session->results);

	if (session->traffic_begun)
		rows->put(rows, table, row);
}

static void take_frame(struct frame_sink *sink, uint32_t port, bool received,
                       const struct frame *frame)
{
	struct session *session = CONTAINER_OF(sink, struct session, frame_sink);

	if (received && session->captures[port].running)
		capture_put(session->captures[port].capture, frame);
	else if (!received && session->pcap)
		pcap_file_put(session->pcap, frame);
}

static unsigned hop_count(void *context, uint32_t from, uint32_t to)
{
	struct clock *clock = ((struct session *)context)->clock;

	return clock->ops->hop_count(clock, from, to);
}

static void tap(struct session *session, uint32_t port)
{
	session->clock->ops->tap(session->clock, port, session->pcap,
	                         session->captures[port].running);
}

static void unload(struct session *session)
{
	if (session->clock)
		session->clock->ops->free(session->clock);
	crew_free(session->crew);
	if (session->recorder)
		recorder_free(session->recorder);
	workload_clear(session);
	snapshot_free(session->snapshot);
	session->clock = NULL;
	session->crew = NULL;
	session->recorder = NULL;
	session->snapshot = NULL;
}

static bool load_clock(struct session *session, GError **error)
{
	session->clock = engine_new_clock(session->engine, &session->request, error);
	return session->clock;
}

static bool load_stations(struct session *session, GError **error)
{
	const struct run_options *options = &session->options;

	session->snapshot = snapshot_new(&session->layout);
	session->request.qp_states = session->engine->host ? NULL : session->snapshot->qps;
	session->recorder =
		recorder_new(&session->layout, session->results,
	                     &(struct recorder_options){.keep_transfers = options->keep_transfers,
	                                                .unshaped = options->unshaped,
	                                                .series_interval = options->series_interval,
	                                                .hop_count = hop_count,
	                                                .context = session});
	for (uint32_t port = 0; port < session->plan->port_count; port++)
		tap(session, port);
	session->crew = crew_new(session->clock, &session->request, session->engine->host, error);
	session->check_at = TIME_NEVER;
	session->polled_us = session->committed_us = g_get_monotonic_time();
	return session->crew;
}

bool session_reload(struct session *session, GError **error)
{
	g_autofree bool *link_up = g_memdup2(session->snapshot->link_up, session->plan->port_count);

	unload(session);
	results_clear_tables(session->results);
	g_array_set_size(session->urgent_records, 0);
	g_ptr_array_set_size(session->errors, 0);
	g_ptr_array_set_size(session->warnings, (gint)session->plan->warnings->len);
	memset(session->flow_is_pending, 0, plan_flow_count(session->plan));
	session->pending_flow_count = 0;
	session->traffic_begun = session->broken = session->connections_asked = false;
	if (!load_clock(session, error) || !load_stations(session, error))
		return false;
	for (uint32_t port = 0; port < session->plan->port_count; port++)
		if (!link_up[port])
			session_set_link(session, port, false);
	return true;
}

/* Files come after the clock has accepted the plan, so that a refused run leaves none. */
static bool create_files(struct session *session, GError **error)
{
	const struct run_options *options = &session->options;

	if (options->pcap &&
	    !(session->pcap = pcap_file_create(options->pcap, options->overwrite, error)))
		return false;
	session->results = results_create(options->out, options->overwrite, error);
	if (!session->results && options->pcap)
		unlink(options->pcap);
	return session->results;
}

struct session *session_open(struct engine *engine, const struct plan *plan,
                             const struct run_options *options, GError **error)
{
	struct session *session = g_new(struct session, 1);

	*session = (struct session){
		.engine = engine,
		.plan = plan,
		.options = *options,
		.record_sink = {take_record},
		.frame_sink = {take_frame},
		.series_sink = {take_series_row},
		.urgent_records = g_array_new(false, false, sizeof(struct record)),
		.captures = g_new0(struct port_capture, plan->port_count),
		.errors = g_ptr_array_new_with_free_func(g_free),
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.flow_is_pending = g_new0(bool, plan_flow_count(plan) + 1),
	};
	for (guint i = 0; i < plan->warnings->len; i++)
		g_ptr_array_add(session->warnings, g_strdup(plan->warnings->pdata[i]));
	if (!layout_build(plan, options->seed, &session->layout, error)) {
		session_close(session);
		return NULL;
	}
	session->request = (struct clock_request){.layout = &session->layout,
	                                          .unshaped = options->unshaped,
	                                          .threads = options->threads,
	                                          .series_interval = options->series_interval,
	                                          .records = &session->record_sink,
	                                          .frames = &session->frame_sink,
	                                          .rows = &session->series_sink};
	if (load_clock(session, error) && create_files(session, error) &&
	    load_stations(session, error)) {
		session_write_facts(session);
		if (results_commit(session->results, error))
			return session;
	}
	session_close(session);
	return NULL;
}

void session_close(struct session *session)
{
	if (!session)
		return;
	unload(session);
	if (session->pcap)
		pcap_file_close(session->pcap, NULL);
	if (session->results)
		results_close(session->results);
	for (uint32_t port = 0; port < session->plan->port_count; port++)
		if (session->captures[port].capture)
			capture_free(session->captures[port].capture);
	layout_clear(&session->layout);
	g_array_unref(session->urgent_records);
	g_ptr_array_unref(session->errors);
	g_ptr_array_unref(session->warnings);
	g_free(session->captures);
	g_free(session->flow_is_pending);
	g_free(session);
}

time_ps session_now(const struct session *session)
{
	return session->clock->ops->now(session->clock);
}

void session_check_soon(struct session *session)
{
	session->check_interval = FIRST_CHECK_INTERVAL;
	session->check_at =
		time_min(session->check_at, session_now(session) + FIRST_CHECK_INTERVAL);
}

void session_begin_traffic(struct session *session, time_ps at)
{
	if (session->traffic_begun)
		return;
	session->origin = at;
	recorder_begin(session->recorder, at);
	session->traffic_begun = true;
}

static void check(struct session *session)
{
	bool connecting = session_is_connecting(session);

	session->check_at = TIME_NEVER;
	flows_check(session, connecting);
	if (workload_check(session, connecting) || session->pending_flow_count) {
		session->check_interval = time_min(
			session->check_interval + session->check_interval / 4, LAST_CHECK_INTERVAL);
		session->check_at =
			time_min(session->check_at, session_now(session) + session->check_interval);
	}
}

static void take_failure(struct session *session, const struct record *record)
{
	uint32_t qp = record->qp_failed.qp;
	g_autofree char *place = layout_describe_qp(&session->layout, qp);
	g_autofree char *step = record->qp_failed.step == NO_INDEX
	                                ? g_strdup("")
	                                : g_strdup_printf(", at step %u", record->qp_failed.step);

	session_add_error(session, "%s%s: %s", place, step,
	                  qp_failure_text(record->qp_failed.reason));
	if (!layout_configured_qp(&session->layout, qp))
		workload_end(session, RUN_FAILURE);
}

static void take_urgent_records(struct session *session)
{
	/* Orders given here may bring more. */
	for (guint i = 0; i < session->urgent_records->len; i++) {
		struct record record = g_array_index(session->urgent_records, struct record, i);

		if (record.kind == RECORD_QP_FAILED)
			take_failure(session, &record);
		else
			workload_take_record(session, &record);
	}
	g_array_set_size(session->urgent_records, 0);
}

void session_poll_until(struct session *session, time_ps limit)
{
	struct clock *clock = session->clock;
	gint64 now_us = g_get_monotonic_time();
	time_ps paced = TIME_NEVER;
	g_autoptr(GError) error = NULL;

	if (session->broken) {
		g_usleep(IDLE_SLEEP_US);
		return;
	}
	if (session->options.real_time && !session->engine->host && !workload_is_active(session))
		paced = session_now(session) +
		        (time_ps)MIN(now_us - session->polled_us, MAX_CATCH_UP_US) * PS_PER_US;
	session->polled_us = now_us;
	limit = time_min(time_min(limit, paced), session->check_at);
	if (!clock->ops->poll(clock, limit, &error))
		session_break(session, error);
	take_urgent_records(session);
	if (session_now(session) >= session->check_at)
		check(session);
	if (now_us - session->committed_us >= COMMIT_INTERVAL_US)
		session_commit(session);

	bool stalled =
		limit == TIME_NEVER && clock->ops->is_stalled && clock->ops->is_stalled(clock);

	if (stalled && workload_is_active(session))
		workload_fail_stalled(session);
	else if (stalled || session_now(session) >= paced)
		g_usleep(IDLE_SLEEP_US);
}

void session_poll(struct session *session)
{
	session_poll_until(session, TIME_NEVER);
}

const struct snapshot *session_report(struct session *session, enum order_kind kind)
{
	crew_order(session->crew, &(struct order){.kind = kind}, session->snapshot);
	return session->snapshot;
}

const struct snapshot *session_snapshot(struct session *session)
{
	return session_report(session, ORDER_REPORT_QPS);
}

bool session_is_connecting(struct session *session)
{
	if (!session_report(session, ORDER_REPORT)->connecting && !session->connections_asked) {
		session->connections_asked = true;
		crew_order(session->crew, &(struct order){.kind = ORDER_CONNECT}, NULL);
		session_report(session, ORDER_REPORT);
	}
	return session->snapshot->connecting;
}

bool session_is_broken(const struct session *session)
{
	return session->broken;
}

void session_set_link(struct session *session, uint32_t port, bool up)
{
	session->snapshot->link_up[port] = up;
	crew_order(session->crew, &(struct order){.kind = ORDER_SET_LINK, .port = port, .up = up},
	           NULL);
}

void session_set_capture(struct session *session, uint32_t port, bool start)
{
	struct port_capture *capture = &session->captures[port];
	const struct plan_capture *settings = session->plan->captures;

	/* Frames that the clock still holds belong to the capture as it was. */
	session_poll_until(session, session_now(session));
	while (settings->port != port)
		settings++;
	if (start) {
		if (capture->capture)
			capture_free(capture->capture);
		capture->capture = capture_new(
			&(struct capture_settings){settings->pcapng, settings->overwrite,
		                                   settings->snap_length, settings->max_bytes});
	}
	capture->running = start;
	tap(session, port);
}

GBytes *session_capture(struct session *session, uint32_t port)
{
	if (!session->captures[port].capture) {
		session_set_capture(session, port, true);
		session_set_capture(session, port, false);
	}
	return capture_bytes(session->captures[port].capture);
}

const struct layout *session_layout(const struct session *session)
{
	return &session->layout;
}

const GPtrArray *session_errors(const struct session *session)
{
	return session->errors;
}

const GPtrArray *session_warnings(const struct session *session)
{
	return session->warnings;
}
