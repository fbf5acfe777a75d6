/* SPDX-License-Identifier: BSD-3-Clause */
/* Starting and stopping raw and RoCE flows. */

#include "session/restart.h"
#include "session/session.h"
#include "session/state.h"

void flows_start(struct session *session, const uint32_t *flows, uint32_t count, time_ps at)
{
	const struct plan *plan = session->plan;

	session_command(session, COMMAND_START_FLOWS, flows, count, at);

	const struct snapshot *snapshot = session_report(session, COMMAND_REPORT);

	for (uint32_t i = 0; i < count; i++)
		if (snapshot->flows[flows[i]] == FLOW_NO_NEIGHBOUR)
			session_add_error(session,
			                  "flow %s: its next hop towards %s did not answer ARP or "
			                  "neighbour discovery",
			                  plan->raw_flows[flows[i]].name,
			                  ip_text(&plan->raw_flows[flows[i]].towards).text);
}

static void set_pending(struct session *session, const uint32_t *flows, uint32_t count, bool start)
{
	for (uint32_t i = 0; i < count; i++) {
		session->pending_flow_count += start - session->flow_is_pending[flows[i]];
		session->flow_is_pending[flows[i]] = start;
	}
	if (start)
		flows_check(session, session_is_connecting(session));
	if (session->pending_flow_count)
		session_check_soon(session);
}

void session_set_flows(struct session *session, const uint32_t *flows, uint32_t count, bool start)
{
	if (start) {
		restart_reset_qps(session, flows, count);
		restart_clear_counters(session, flows, count);
	} else {
		session_command(session, COMMAND_STOP_FLOWS, flows, count, 0);
	}
	set_pending(session, flows, count, start);
}

void session_pause_flows(struct session *session, const uint32_t *flows, uint32_t count)
{
	session_command(session, COMMAND_PAUSE_FLOWS, flows, count, 0);
	set_pending(session, flows, count, false);
}

void session_resume_flows(struct session *session, const uint32_t *flows, uint32_t count)
{
	restart_reset_qps(session, flows, count);
	set_pending(session, flows, count, true);
}

void session_set_load(struct session *session, uint32_t first, uint32_t count)
{
	g_autofree struct shard_command *command = g_malloc(shard_command_size(count));

	*command = (struct shard_command){.kind = COMMAND_SET_LOAD,
	                                  .load = session->plan->raw_flows[first].load,
	                                  .item_count = count};
	for (uint32_t i = 0; i < count; i++)
		command->items[i] = first + i;
	backend_command(session->backend, command, NULL);
}

void flows_stop_all(struct session *session)
{
	uint32_t count = plan_flow_count(session->plan);
	g_autofree uint32_t *flows = g_new(uint32_t, count);

	for (uint32_t flow = 0; flow < count; flow++)
		flows[flow] = flow;
	session_set_flows(session, flows, count, false);
}

static void start_pending(struct session *session)
{
	g_autofree uint32_t *flows = g_new(uint32_t, session->pending_flow_count);
	uint32_t count = 0;

	for (uint32_t flow = 0; flow < plan_flow_count(session->plan); flow++)
		if (session->flow_is_pending[flow] && !restart_is_draining(session, flow))
			flows[count++] = flow;
	if (!count)
		return;

	time_ps at = time_max(session->backend->ops->soonest(session->backend),
	                      restart_last_sent(session, flows, count));

	for (uint32_t i = 0; i < count; i++)
		session->flow_is_pending[flows[i]] = false;
	session->pending_flow_count -= count;
	session_begin_traffic(session, at);
	flows_start(session, flows, count, at);
}

bool flows_check(struct session *session, bool connecting)
{
	if (session->broken)
		return false;

	bool draining = restart_check(session);

	if (!connecting && session->pending_flow_count)
		start_pending(session);
	return draining || session->pending_flow_count;
}

bool *session_running_flows(struct session *session)
{
	uint32_t count = plan_flow_count(session->plan);
	bool *running = g_new0(bool, count + 1);
	const struct snapshot *snapshot = session_report(session, COMMAND_REPORT);

	for (uint32_t flow = 0; !session->broken && flow < count; flow++)
		running[flow] =
			session->flow_is_pending[flow] || snapshot->flows[flow] == FLOW_RUNNING;
	return running;
}

bool flows_any_running(struct session *session)
{
	uint32_t count = plan_flow_count(session->plan);

	return count && !session->broken &&
	       (session->pending_flow_count ||
	        memchr(session_report(session, COMMAND_REPORT)->flows, FLOW_RUNNING, count));
}
