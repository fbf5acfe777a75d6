/* SPDX-License-Identifier: BSD-3-Clause */
/* A run of the workload: waiting for neighbours, following its barriers, and draining at the end.
 */

#include "coll/workload_barriers.h"
#include "session/listed_flows.h"
#include "session/restart.h"
#include "session/session.h"
#include "session/state.h"
#include "shard/barriers.h"

static void command_indexes(struct session *session, enum command_kind kind, const GArray *items)
{
	session_command(session, kind, (const uint32_t *)(void *)items->data, items->len, 0);
}

static GArray *background_flows(const struct workload *workload)
{
	GArray *flows = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t i = 0; i < workload->tenant_count; i++)
		g_array_append_vals(flows, workload->tenants[i].background_flows,
		                    workload->tenants[i].background_flow_count);
	return flows;
}

bool session_start_workload(struct session *session, GError **error)
{
	struct workload_run *run = &session->workload;

	if (!plan_has_workload(session->plan))
		return input_error(error,
		                   "the config has no collective_communications.workload to start");
	if (workload_is_active(session))
		return input_error(error, "the workload is running: stop it, or wait for its end");
	if ((run->state != RUN_UNRUN || session->broken) && !session_reload(session, error))
		return false;
	*run = (struct workload_run){
		.state = RUN_STARTED,
		.barriers = g_array_new(false, false, sizeof(struct completed_barrier)),
		.tenants_running = session->plan->workload.tenant_count,
		.fail_at = TIME_NEVER,
	};
	session_check_soon(session);
	return true;
}

static const struct completed_barrier *barrier_at(const struct session *session, guint place)
{
	return &g_array_index(session->workload.barriers, struct completed_barrier, place);
}

static bool ends_size(const struct barrier_event *event)
{
	return barrier_kind_of(event->barrier) == BARRIER_ROUND && event->opening.final &&
	       event->last_pass;
}

/* Of the operations that begin or end at the first `count` barriers. */
static void read_counters(struct session *session, guint count)
{
	g_autoptr(GArray) communicators = g_array_new(false, false, sizeof(uint32_t));

	bool needs_all_ports = false;

	for (guint i = 0; i < count; i++) {
		const struct barrier_event *event = &barrier_at(session, i)->event;
		bool begins = barrier_kind_of(event->barrier) == BARRIER_GATE;

		/* One that begins needs only its ports. On devices, all of them are read at once.
		 */
		if (begins && session->engine->host)
			needs_all_ports = true;
		else if (begins || ends_size(event))
			for (uint32_t k = 0; k < event->barrier.communicator_count; k++)
				g_array_append_vals(
					communicators,
					&(uint32_t){event->barrier.first_communicator + k}, 1);
	}
	if (needs_all_ports && !communicators->len)
		session_report(session, COMMAND_REPORT);
	command_indexes(session, COMMAND_READ_COUNTERS, communicators);
}

static void begin_operations(struct session *session, struct barrier gate)
{
	/* Within an epoch, an operation's figures run on through the passes of its stage. */
	for (uint32_t i = barrier_subject(gate);
	     i < barrier_subject(gate) + gate.communicator_count; i++)
		if (!recorder_size_is_open(session->recorder, i))
			recorder_epoch_begun(session->recorder, i, session->snapshot);
}

static void end_round(struct session *session, const struct barrier_event *event,
                      bool ends_workload)
{
	const struct operation *operation =
		&session->plan->workload.operations[event->round.operation];

	recorder_round_done(session->recorder, &event->round, event->opening.last_arrival);
	if (!ends_size(event) || ends_workload)
		return;
	if (event->round.size_index + 1 == operation->size_count) {
		recorder_size_done(session->recorder, event->round.operation, session->snapshot);
	} else if (session->workload.outcome == RUN_UNRUN) {
		recorder_next_size(session->recorder, event->round.operation, session->snapshot);
		session_command(session, COMMAND_CLEAR_COUNTERS, &operation->communicator, 1, 0);
	}
}

static void end_tenant(struct session *session, uint32_t index)
{
	const struct tenant *tenant = &session->plan->workload.tenants[index];

	session_command(session, COMMAND_STOP_FLOWS, tenant->background_flows,
	                tenant->background_flow_count, 0);
	session->workload.tenants_running--;
}

/* The last operation of all is closed after the drain, which belongs to it. */
static bool precedes_the_end(const struct session *session, guint place)
{
	return session->workload.tenants_running == 1 &&
	       place + 1 < session->workload.barriers->len &&
	       barrier_kind_of(barrier_at(session, place + 1)->event.barrier) == BARRIER_TENANT_END;
}

static void record_barrier(struct session *session, guint place)
{
	const struct barrier_event *event = &barrier_at(session, place)->event;

	if (barrier_kind_of(event->barrier) == BARRIER_ROUND)
		end_round(session, event, precedes_the_end(session, place));
	else if (barrier_kind_of(event->barrier) == BARRIER_TENANT_END)
		end_tenant(session, barrier_subject(event->barrier));
	else
		begin_operations(session, event->barrier);
}

static void open_barrier(struct session *session, struct barrier_event event, time_ps soonest)
{
	event.opening.time = time_max(event.opening.time, soonest);
	if (event.barrier.communicator_count)
		backend_command(
			session->backend,
			&(struct shard_command){.kind = COMMAND_OPEN_BARRIER, .barrier = event},
			NULL);
}

/*
 * Act on the first `count` barriers, and return when those that were shut open. Once the run is
 * ending, only those that poll cores have opened count.
 */
static time_ps pass_barriers(struct session *session, guint count)
{
	struct workload_run *run = &session->workload;
	bool is_ending = run->outcome != RUN_UNRUN;

	read_counters(session, count);
	for (guint i = 0; i < count; i++)
		if (!is_ending || barrier_at(session, i)->is_open)
			record_barrier(session, i);

	time_ps soonest = session->backend->ops->soonest(session->backend);

	for (guint i = 0; i < count && !is_ending; i++)
		if (!barrier_at(session, i)->is_open)
			open_barrier(session, barrier_at(session, i)->event, soonest);
	g_array_remove_range(run->barriers, 0, count);
	return soonest;
}

static void begin(struct session *session)
{
	const struct workload *workload = &session->plan->workload;
	struct workload_run *run = &session->workload;
	g_autoptr(GArray) flows = background_flows(workload);

	run->begun = true;
	stall_watch_begin(session);
	for (uint32_t tenant = 0; tenant < workload->tenant_count; tenant++)
		g_array_append_vals(
			run->barriers,
			&(struct completed_barrier){.event = tenant_start(workload, tenant, 0)}, 1);

	time_ps at = pass_barriers(session, run->barriers->len);

	session_begin_traffic(session, at);
	if (session->plan->flow_list)
		run->list = list_run_begin(session, at);
	flows_start(session, (const uint32_t *)(void *)flows->data, flows->len, at);
}

time_ps workload_due(const struct session *session)
{
	const struct workload_run *run = &session->workload;

	if (!workload_is_active(session) || run->outcome != RUN_UNRUN)
		return TIME_NEVER;
	if (run->list)
		return list_run_end(run->list);
	for (guint i = 0; i < run->barriers->len; i++)
		if (!barrier_at(session, i)->is_open)
			return time_min(barrier_at(session, i)->event.opening.time, run->fail_at);
	return run->fail_at;
}

static void advance_list(struct session *session)
{
	struct workload_run *run = &session->workload;

	if (!run->list || run->outcome != RUN_UNRUN)
		return;
	list_run_advance(run->list);
	if (session_now(session) < list_run_end(run->list))
		return;
	list_run_finish(run->list);
	workload_end(session, RUN_SUCCESS);
}

/* New barriers wait for the next poll, which delivers all the records that came before them. */
void workload_advance(struct session *session)
{
	struct workload_run *run = &session->workload;
	time_ps now = session_now(session);
	guint count = 0;

	if (!workload_is_active(session))
		return;
	if (session->plan->flow_list) {
		advance_list(session);
		return;
	}
	while (count < run->barriers->len &&
	       (run->outcome != RUN_UNRUN || barrier_at(session, count)->event.opening.time <= now))
		count++;
	if (count)
		pass_barriers(session, count);
	shard_set_take_barriers(session->backend->shards, run->barriers);
	if (now >= run->fail_at)
		workload_end(session, RUN_FAILURE);
	else if (!run->tenants_running)
		workload_end(session, RUN_SUCCESS);
}

/* Ranks learn of a failure one barrier time later, so that no window has to end early for it. */
void workload_qp_failed(struct session *session, time_ps at)
{
	struct workload_run *run = &session->workload;

	run->fail_at =
		time_min(run->fail_at,
	                 session->engine->host ? 0 : at + session->plan->workload.barrier_time);
}

static void finish(struct session *session)
{
	const struct workload *workload = &session->plan->workload;
	g_autoptr(GArray) communicators = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t i = 0; i < workload->operation_count; i++)
		if (recorder_size_is_open(session->recorder, i))
			g_array_append_val(communicators, workload->operations[i].communicator);
	command_indexes(session, COMMAND_READ_COUNTERS, communicators);
	for (uint32_t i = 0; i < workload->operation_count; i++)
		if (recorder_size_is_open(session->recorder, i))
			recorder_size_done(session->recorder, i, session->snapshot);
	session->workload.state = session->workload.outcome;
	if (!flows_any_running(session))
		session_end_traffic(session);
	if (recorder_late_share(session->recorder) > 0.01)
		session_warn(session,
		             "a core began iterations late, so more than 1%% of the completion "
		             "time is the tester's own delay and not the network's");
}

void workload_end(struct session *session, enum run_state outcome)
{
	struct workload_run *run = &session->workload;

	if (!workload_is_active(session))
		return;
	if (run->outcome == RUN_UNRUN) {
		g_autoptr(GArray) flows = background_flows(&session->plan->workload);

		run->outcome = outcome;
		recorder_stop(session->recorder, session_now(session));
		run->drain_until = session_now(session) + MAX_DRAIN;
		if (outcome != RUN_SUCCESS) {
			run->state = RUN_STOPPING;
			backend_command(session->backend,
			                &(struct shard_command){.kind = COMMAND_STOP_WORKLOAD},
			                NULL);
		}
		backend_command(session->backend,
		                &(struct shard_command){.kind = COMMAND_DISCONNECT}, NULL);
		command_indexes(session, COMMAND_STOP_FLOWS, flows);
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
		if (!connecting && !run->begun)
			begin(session);
		return !run->begun;
	}
	if (run->barriers->len)
		return true;
	/* Frames still on their way would unbalance the counters. */
	if ((connecting || !session->backend->ops->is_quiet(session->backend)) &&
	    session_now(session) < run->drain_until && !flows_any_running(session))
		return true;
	finish(session);
	return false;
}

void workload_clear(struct session *session)
{
	if (session->workload.barriers)
		g_array_unref(session->workload.barriers);
	list_run_free(session->workload.list);
	session->workload = (struct workload_run){0};
	restart_forget(session);
}
