/* SPDX-License-Identifier: BSD-3-Clause */
/* A run of the workload: waiting for neighbours, conducting rounds, and draining at the end. */

#include "engine/session_state.h"

static struct session *session_of(struct conductor_events *events)
{
	return CONTAINER_OF(events, struct session, workload.events);
}

static void close_size(struct session *session, struct job_progress *job)
{
	job->size = SIZE_CLOSED;
	crew_order(session->crew, &(struct order){.kind = ORDER_END_SIZE, .round = job->round},
	           session->snapshot);
	recorder_size_done(session->recorder, &job->round, session->snapshot);
	crew_order(session->crew, &(struct order){.kind = ORDER_CLEAR_JOB, .round = job->round},
	           NULL);
}

static time_ps start_round(struct conductor_events *events, const struct round *round,
                           time_ps earliest)
{
	struct session *session = session_of(events);
	struct job_progress *job = &session->workload.jobs[round->job];

	if (job->size == SIZE_ENDED)
		close_size(session, job);
	if (job->size != SIZE_OPEN)
		recorder_size_begun(session->recorder, round,
		                    session_report(session, ORDER_REPORT));
	*job = (struct job_progress){*round, SIZE_OPEN};

	struct order order = {
		.kind = ORDER_START_ROUND,
		.round = *round,
		.at = time_max(earliest, session->clock->ops->soonest(session->clock))};

	session_begin_traffic(session, order.at);
	crew_order(session->crew, &order, NULL);
	return order.at;
}

static void round_done(struct conductor_events *events, const struct round *round, time_ps start,
                       time_ps end, bool last_of_size)
{
	struct session *session = session_of(events);

	recorder_round_done(session->recorder, round, start, end);
	session->workload.round_time += end - start;
	if (last_of_size)
		session->workload.jobs[round->job].size = SIZE_ENDED;
}

static void stop_background(struct session *session, uint32_t tenant)
{
	const struct tenant *settings = &session->plan->workload.tenants[tenant];

	flows_order(session, ORDER_STOP_FLOWS, settings->background_flows,
	            settings->background_flow_count, 0);
}

static void tenant_done(struct conductor_events *events, uint32_t tenant, time_ps end G_GNUC_UNUSED)
{
	stop_background(session_of(events), tenant);
}

bool session_start_workload(struct session *session, GError **error)
{
	struct workload_run *run = &session->workload;

	if (!session->plan->workload.job_count)
		return input_error(error,
		                   "the config has no collective_communications.workload to start");
	if (workload_is_active(session))
		return input_error(error, "the workload is running: stop it, or wait for its end");
	if ((run->state != RUN_UNRUN || session->broken) && !session_reload(session, error))
		return false;
	*run = (struct workload_run){
		.state = RUN_STARTED,
		.events = {start_round, round_done, tenant_done},
		.jobs = g_new0(struct job_progress, session->plan->workload.job_count),
	};
	session_check_soon(session);
	return true;
}

static void begin(struct session *session)
{
	const struct workload *workload = &session->plan->workload;
	time_ps at = session->clock->ops->soonest(session->clock);

	stall_watch_begin(session);
	session->workload.conductor = conductor_new(workload, &session->workload.events, at);
	for (uint32_t tenant = 0; tenant < workload->tenant_count; tenant++)
		flows_start(session, workload->tenants[tenant].background_flows,
		            workload->tenants[tenant].background_flow_count, at);
}

static void finish(struct session *session)
{
	struct workload_run *run = &session->workload;

	for (uint32_t job = 0; job < session->plan->workload.job_count; job++)
		if (run->jobs[job].size != SIZE_CLOSED)
			close_size(session, &run->jobs[job]);
	run->state = run->outcome;
	if (run->round_time && session->snapshot->late_starts > run->round_time / 100)
		session_warn(session, "a core began iterations late: over 1%% of the completion "
		                      "times is the tester's own delay");
}

void workload_end(struct session *session, enum run_state outcome)
{
	struct workload_run *run = &session->workload;

	if (!workload_is_active(session))
		return;
	if (run->outcome == RUN_UNRUN) {
		run->outcome = outcome;
		run->drain_until = session_now(session) + MAX_DRAIN;
		if (outcome != RUN_SUCCESS) {
			run->state = RUN_STOPPING;
			crew_order(session->crew, &(struct order){.kind = ORDER_STOP_WORKLOAD},
			           NULL);
		}
		crew_order(session->crew, &(struct order){.kind = ORDER_DISCONNECT}, NULL);
		for (uint32_t tenant = 0; tenant < session->plan->workload.tenant_count; tenant++)
			stop_background(session, tenant);
		session_check_soon(session);
	}
	if (session->broken) {
		run->outcome = RUN_FAILURE;
		finish(session);
	}
}

void session_stop_workload(struct session *session)
{
	workload_end(session, RUN_MANUAL);
}

enum run_state session_workload_state(const struct session *session)
{
	return session->workload.state;
}

bool workload_check(struct session *session, bool connecting)
{
	struct workload_run *run = &session->workload;

	if (!workload_is_active(session))
		return false;
	if (run->outcome == RUN_UNRUN) {
		if (!connecting && !run->conductor)
			begin(session);
		return !run->conductor;
	}
	/* Frames still on their way would unbalance the counters. */
	if ((connecting || !session->clock->ops->is_quiet(session->clock)) &&
	    session_now(session) < run->drain_until && !flows_any_running(session))
		return true;
	finish(session);
	return false;
}

void workload_take_record(struct session *session, const struct record *record)
{
	struct workload_run *run = &session->workload;
	struct job_progress *job = &run->jobs[record->rank_done.round.job];

	if (run->outcome != RUN_UNRUN)
		return;
	conductor_rank_done(run->conductor, record);
	if (conductor_finished(run->conductor))
		workload_end(session, RUN_SUCCESS);
	else if (job->size == SIZE_ENDED)
		close_size(session, job);
}

void workload_clear(struct session *session)
{
	if (session->workload.conductor)
		conductor_free(session->workload.conductor);
	g_free(session->workload.jobs);
	session->workload = (struct workload_run){0};
}
