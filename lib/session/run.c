/* SPDX-License-Identifier: BSD-3-Clause */
/* All of a plan's traffic from start to end, as `run` and `bench` want it. */

#include "session/session.h"
#include "session/state.h"

#define FLOW_CHECK_INTERVAL (200 * PS_PER_US)
/* Each check takes the poll cores from their frames. */
#define WALL_FLOW_CHECK_INTERVAL (10 * PS_PER_MS)
/* So that a flow that can never end meets the limit of the clock, and does not wrap it. */
#define LONGEST_SKIP (3600 * PS_PER_S)
/* For messages under way, which a pause may hold for ever. */
#define MAX_STOP_WAIT (30 * PS_PER_S)

/* The flows that are not a tenant's background traffic. */
static GArray *foreground_flows(const struct plan *plan)
{
	GArray *flows = g_array_new(false, false, sizeof(uint32_t));
	g_autofree bool *background = g_new0(bool, plan_flow_count(plan));

	for (uint32_t t = 0; t < plan->workload.tenant_count; t++)
		for (uint32_t i = 0; i < plan->workload.tenants[t].background_flow_count; i++)
			background[plan->workload.tenants[t].background_flows[i]] = true;
	for (uint32_t flow = 0; flow < plan_flow_count(plan); flow++)
		if (!background[flow])
			g_array_append_val(flows, flow);
	return flows;
}

/* The name of the flow if it does not end by itself, else NULL. */
static const char *endless_flow(const struct plan *plan, uint32_t flow)
{
	if (flow >= plan->raw_flow_count) {
		const struct plan_roce_flow *roce = &plan->roce_flows[flow - plan->raw_flow_count];

		return roce->message_count ? NULL : roce->name;
	}

	const struct raw_flow_settings *raw = &plan->raw_flows[flow];

	return raw->frame_count || raw->duration != TIME_NEVER ? NULL : raw->name;
}

bool plan_check_duration(const struct plan *plan, time_ps duration, GError **error)
{
	g_autoptr(GArray) flows = foreground_flows(plan);

	if (plan->flow_list)
		return true;
	if (!flows->len && !plan->workload.operation_count)
		return input_error(
			error, "the config has no traffic: no workload, flows or stateful_flows");
	if (!flows->len && duration)
		return input_error(error, "--duration limits flows, and this config has none: a "
		                          "collective ends after its iterations");
	for (guint i = 0; !duration && !plan->workload.operation_count && i < flows->len; i++) {
		const char *name = endless_flow(plan, g_array_index(flows, uint32_t, i));

		if (name)
			return input_error(error, "flow %s does not end by itself: give --duration",
			                   name);
	}
	return true;
}

struct ticker {
	bool (*tick)(struct session *session, void *argument);
	void *argument;
};

static void poll_and_tick(struct session *session, const struct ticker *ticker, time_ps limit)
{
	session_poll_until(session, limit);
	if (ticker->tick && !ticker->tick(session, ticker->argument)) {
		session->interrupted = true;
		session_stop_workload(session);
	}
}

/* In virtual time, the checks that could find nothing new are left out. */
static time_ps next_check(const struct session *session)
{
	struct backend *backend = session->backend;
	time_ps now = session_now(session);

	if (!backend->ops->next_event)
		return now + WALL_FLOW_CHECK_INTERVAL;

	time_ps decision = time_min(time_min(session->check_at, workload_due(session)),
	                            stall_watch_due(session));
	time_ps event =
		time_min(backend->ops->next_event(backend), session->snapshot->next_flow_end);
	time_ps idle = time_min(time_max(time_min(decision, event), now) - now, LONGEST_SKIP);

	return now + time_max(idle - idle % FLOW_CHECK_INTERVAL, FLOW_CHECK_INTERVAL);
}

/* Checks only at fixed times, so that a virtual run ends at the same moment on any machine. */
static void wait_for(struct session *session, const struct ticker *ticker, time_ps limit)
{
	time_ps until = time_min(next_check(session), limit);

	while (session_now(session) < until && !session->broken)
		poll_and_tick(session, ticker, until);
}

/* In one command, for on devices each takes time, in which the other flows would go on. */
static void stop_flows(struct session *session, const GArray *flows, bool only_endless)
{
	g_autofree uint32_t *chosen = g_new(uint32_t, flows->len);
	uint32_t count = 0;

	for (guint i = 0; i < flows->len; i++) {
		uint32_t flow = g_array_index(flows, uint32_t, i);

		if (!only_endless || endless_flow(session->plan, flow))
			chosen[count++] = flow;
	}
	session_set_flows(session, chosen, count, false);
}

/* Beside a flow list, they go on for as long as the list's flows do. */
static time_ps flows_duration(const struct session *session)
{
	const struct flow_list *list = session->plan->flow_list;

	if (!list)
		return session->options.duration;
	return list->settings.deadline == TIME_NEVER ? 0 : list->settings.deadline;
}

static void run_flows(struct session *session, const struct ticker *ticker, const GArray *flows)
{
	time_ps duration = flows_duration(session), end = TIME_NEVER;
	bool outlived_workload = false;

	while (!session->interrupted && flows_any_running(session) && session_now(session) < end) {
		/* A whole wait could outlast a short duration that begins during it. */
		if (duration && !session->traffic_begun) {
			poll_and_tick(session, ticker, TIME_NEVER);
			continue;
		}
		if (duration)
			end = session->origin + duration;
		wait_for(session, ticker, end);
		if ((!duration || session->plan->flow_list) && !workload_is_active(session) &&
		    plan_has_workload(session->plan) && !outlived_workload) {
			outlived_workload = true;
			stop_flows(session, flows, true);
		}
	}
}

static void drain_flows(struct session *session, const struct ticker *ticker)
{
	time_ps end = session_now(session) + (session->interrupted ? MAX_DRAIN : MAX_STOP_WAIT);

	while (flows_any_running(session) && session_now(session) < end)
		wait_for(session, ticker, end);
	end = session_now(session) + MAX_DRAIN;
	while (!workload_is_active(session) && !session->backend->ops->is_quiet(session->backend) &&
	       session_now(session) < end && !session->broken)
		wait_for(session, ticker, end);
}

static void close_timeline(struct session *session)
{
	g_autoptr(GError) error = NULL;

	if (session->timeline && !timeline_close(g_steal_pointer(&session->timeline), &error))
		session_add_error(session, "%s", error->message);
}

enum run_state session_run(struct session *session,
                           bool (*tick)(struct session *session, void *argument), void *argument)
{
	struct ticker ticker = {tick, argument};
	g_autoptr(GArray) flows = foreground_flows(session->plan);
	g_autoptr(GError) error = NULL;

	session->unattended = true;
	saved_captures_start(session);
	if (plan_has_workload(session->plan) && !session_start_workload(session, &error))
		session_break(session, error);
	if (flows->len) {
		session_set_flows(session, &g_array_index(flows, uint32_t, 0), flows->len, true);
		run_flows(session, &ticker, flows);
		stop_flows(session, flows, false);
		if (!session->broken && !links_check_at_end(session, &error))
			session_break(session, error);
		drain_flows(session, &ticker);
	}
	while (workload_is_active(session))
		poll_and_tick(session, &ticker, TIME_NEVER);
	session_end_traffic(session);
	saved_captures_write(session);
	close_timeline(session);
	session->unattended = false;
	session_results(session);
	if (session->errors->len)
		return RUN_FAILURE;
	return session->interrupted ? RUN_MANUAL : RUN_SUCCESS;
}
