/* SPDX-License-Identifier: BSD-3-Clause */
/* The loop that carries the shards' records, and makes the session's decisions when they are due.
 */

#include "nic/qp.h"
#include "session/listed_flows.h"
#include "session/session.h"
#include "session/state.h"
#include "shard/barriers.h"

#define FIRST_CHECK_INTERVAL (10 * PS_PER_US)
#define LAST_CHECK_INTERVAL (10 * PS_PER_MS)
/* Time wraps after 213 days, and a step may reach 30 days ahead. */
#define MAX_CLOCK_DAYS 180
#define MAX_CLOCK_TIME (PS_PER_S * 86400 * MAX_CLOCK_DAYS)
#define IDLE_SLEEP_US 1000
#define COMMIT_INTERVAL_US 200000
#define MAX_CATCH_UP_US 20000 /* of virtual time, after the host has fallen behind real time */

void session_take_record(struct record_sink *sink, const struct record *record)
{
	struct session *session = CONTAINER_OF(sink, struct session, record_sink);

	if (record_is_of_listed_flow(record)) {
		list_run_take(session->workload.list, record);
		recorder_put(session->recorder, record);
	} else if (record_is_urgent(record)) {
		g_array_append_vals(session->urgent_records, record, 1);
	} else if (session->traffic_begun) {
		recorder_put(session->recorder, record);
	}
	if (session->timeline)
		timeline_put(session->timeline, record, session->origin);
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
	if (session->backend->ops->begin_traffic)
		session->backend->ops->begin_traffic(session->backend);
}

void session_end_traffic(struct session *session)
{
	struct backend *backend = session->backend;
	g_autofree char *warning =
		backend->ops->futile_fault ? backend->ops->futile_fault(backend) : NULL;

	if (warning && !session->errors->len && !session->interrupted)
		session_warn(session, "%s", warning);
}

static void check(struct session *session)
{
	bool connecting = session_is_connecting(session);

	session->check_at = TIME_NEVER;

	bool flows_wait = flows_check(session, connecting);

	if (workload_check(session, connecting) || flows_wait) {
		session->check_interval = time_min(
			session->check_interval + session->check_interval / 4, LAST_CHECK_INTERVAL);
		session->check_at =
			time_min(session->check_at, session_now(session) + session->check_interval);
	}
}

static void take_failure(struct session *session, const struct record *record)
{
	uint32_t qp = record->qp_failed.qp;
	g_autofree char *place = qp_map_describe(&session->qp_map, qp);
	g_autofree char *step = record->qp_failed.step == NO_INDEX
	                                ? g_strdup("")
	                                : g_strdup_printf(", at step %u", record->qp_failed.step);

	session_add_error(session, "%s%s: %s", place, step,
	                  qp_failure_text(record->qp_failed.reason));
	if (!qp_map_configured_qp(&session->qp_map, qp))
		workload_qp_failed(session, record->time);
}

static void take_urgent_records(struct session *session)
{
	/* Commands given here may bring more. */
	for (guint i = 0; i < session->urgent_records->len; i++) {
		struct record record = g_array_index(session->urgent_records, struct record, i);

		if (record.kind == RECORD_QP_FAILED)
			take_failure(session, &record);
		else if (record.kind == RECORD_LINK_CHANGED)
			links_take_change(session, &record);
		else
			shard_set_count_arrival(session->backend->shards, &record);
	}
	g_array_set_size(session->urgent_records, 0);
}

static bool clock_is_in_range(const struct session *session, GError **error)
{
	return session_now(session) <= MAX_CLOCK_TIME ||
	       run_error(error,
	                 "the clock has passed its limit of %d days since the config was loaded",
	                 MAX_CLOCK_DAYS);
}

void session_advance(struct session *session, time_ps duration)
{
	session->advance_until = session_now(session) + duration;
}

bool session_is_advancing(const struct session *session)
{
	return !session->broken && session_now(session) < session->advance_until;
}

/* How far virtual time may go without passing the wall clock. */
static time_ps pace(struct session *session)
{
	gint64 now_us = g_get_monotonic_time(), passed_us = now_us - session->polled_us;

	session->polled_us = now_us;
	if (!session->options.real_time || session->engine->host || workload_is_active(session))
		return TIME_NEVER;
	if (session_is_advancing(session))
		return session->advance_until;
	return session_now(session) + (time_ps)MIN(passed_us, MAX_CATCH_UP_US) * PS_PER_US;
}

static bool is_stalled(const struct session *session)
{
	struct backend *backend = session->backend;

	return session->check_at == TIME_NEVER && workload_due(session) == TIME_NEVER &&
	       backend->ops->next_event && backend->ops->next_event(backend) == TIME_NEVER &&
	       backend->ops->is_quiet(backend);
}

void session_poll_until(struct session *session, time_ps limit)
{
	g_autoptr(GError) error = NULL;

	if (session->broken) {
		g_usleep(IDLE_SLEEP_US);
		return;
	}

	time_ps paced = pace(session);

	limit = time_min(time_min(limit, paced),
	                 time_min(session->check_at, workload_due(session)));

	time_ps until = time_min(limit, stall_watch_due(session));

	if (!session->backend->ops->poll(session->backend, until, &error) ||
	    !clock_is_in_range(session, &error))
		session_break(session, error);
	take_urgent_records(session);
	links_check(session);
	workload_advance(session);
	if (session_now(session) >= session->check_at)
		check(session);
	if (session->polled_us - session->committed_us >= COMMIT_INTERVAL_US)
		session_commit(session);
	live_reader_tick(session);

	/* A stall is noticed only where the backend stopped by itself, so that the time repeats. */
	bool watch_is_due = session_now(session) >= stall_watch_due(session);
	bool stalled =
		limit == TIME_NEVER && (until == TIME_NEVER || watch_is_due) && is_stalled(session);

	if (stalled && workload_is_active(session))
		stall_fail(session);
	else if (watch_is_due)
		stall_watch_check(session);
	else if (stalled || session_now(session) >= paced)
		g_usleep(IDLE_SLEEP_US);
}

void session_poll(struct session *session)
{
	session_poll_until(session, TIME_NEVER);
}
