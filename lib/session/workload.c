/* SPDX-License-Identifier: BSD-3-Clause */
/* A run of the workload: waiting for neighbours, conducting rounds, and draining at the end. */

#include "session/state.h"

static struct session *session_of(struct conductor_events *events)
{
	return CONTAINER_OF(events, struct session, workload.events);
}

static void close_size(struct session *session, struct operation_progress *operation)
{
	operation->size = SIZE_CLOSED;
	backend_command(
		session->backend,
		&(struct shard_command){.kind = COMMAND_END_SIZE, .round = operation->round},
		session->snapshot);
	recorder_size_done(session->recorder, &operation->round, session->snapshot);
	backend_command(
		session->backend,
		&(struct shard_command){.kind = COMMAND_CLEAR_OPERATION, .round = operation->round},
		NULL);
}

static time_ps start_round(struct conductor_events *events, const struct round *round,
                           time_ps earliest)
{
	struct session *session = session_of(events);
	struct operation_progress *operation = &session->workload.operations[round->operation];

	if (operation->size == SIZE_ENDED)
		close_size(session, operation);
	if (operation->size != SIZE_OPEN)
		recorder_size_begun(session->recorder, round,
		                    session_report(session, COMMAND_REPORT));
	*operation = (struct operation_progress){*round, SIZE_OPEN};

	struct shard_command command = {
		.kind = COMMAND_START_ROUND,
		.round = *round,
		.at = time_max(earliest, session->backend->ops->soonest(session->backend))};

	session_begin_traffic(session, command.at);
	backend_command(session->backend, &command, NULL);
	return command.at;
}

static void round_done(struct conductor_events *events, const struct round *round, time_ps start,
                       time_ps end, bool last_of_size)
{
	struct session *session = session_of(events);

	recorder_round_done(session->recorder, round, start, end);
	session->workload.round_time += end - start;
	if (last_of_size)
		session->workload.operations[round->operation].size = SIZE_ENDED;
}

static void stop_background(struct session *session, uint32_t tenant)
{
	const struct tenant *settings = &session->plan->workload.tenants[tenant];

	flows_command(session, COMMAND_STOP_FLOWS, settings->background_flows,
	              settings->background_flow_count, 0);
}

static void tenant_done(struct conductor_events *events, uint32_t tenant, time_ps end G_GNUC_UNUSED)
{
	stop_background(session_of(events), tenant);
}

bool session_start_workload(struct session *session, GError **error)
{
	struct workload_run *run = &session->workload;

	if (!session->plan->workload.operation_count)
		return input_error(error,
		                   "the config has no collective_communications.workload to start");
	if (workload_is_active(session))
		return input_error(error, "the workload is running: stop it, or wait for its end");
	if ((run->state != RUN_UNRUN || session->broken) && !session_reload(session, error))
		return false;
	*run = (struct workload_run){
		.state = RUN_STARTED,
		.events = {start_round, round_done, tenant_done},
		.operations =
			g_new0(struct operation_progress, session->plan->workload.operation_count),
	};
	session_check_soon(session);
	return true;
}

static void begin(struct session *session)
{
	const struct workload *workload = &session->plan->workload;
	time_ps at = session->backend->ops->soonest(session->backend);

	stall_watch_begin(session);
	session->workload.conductor = conductor_new(workload, &session->workload.events, at);
	for (uint32_t tenant = 0; tenant < workload->tenant_count; tenant++)
		flows_start(session, workload->tenants[tenant].background_flows,
		            workload->tenants[tenant].background_flow_count, at);
}

static void finish(struct session *session)
{
	struct workload_run *run = &session->workload;

	for (uint32_t operation = 0; operation < session->plan->workload.operation_count;
	     operation++)
		if (run->operations[operation].size != SIZE_CLOSED)
			close_size(session, &run->operations[operation]);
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
			backend_command(session->backend,
			                &(struct shard_command){.kind = COMMAND_STOP_WORKLOAD},
			                NULL);
		}
		backend_command(session->backend,
		                &(struct shard_command){.kind = COMMAND_DISCONNECT}, NULL);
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
	if ((connecting || !session->backend->ops->is_quiet(session->backend)) &&
	    session_now(session) < run->drain_until && !flows_any_running(session))
		return true;
	finish(session);
	return false;
}

void workload_take_record(struct session *session, const struct record *record)
{
	struct workload_run *run = &session->workload;
	struct operation_progress *operation = &run->operations[record->rank_done.round.operation];

	if (run->outcome != RUN_UNRUN)
		return;
	conductor_rank_done(run->conductor, record);
	if (conductor_finished(run->conductor))
		workload_end(session, RUN_SUCCESS);
	else if (operation->size == SIZE_ENDED)
		close_size(session, operation);
}

void workload_clear(struct session *session)
{
	if (session->workload.conductor)
		conductor_free(session->workload.conductor);
	g_free(session->workload.operations);
	session->workload = (struct workload_run){0};
}
