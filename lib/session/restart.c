/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A raw frame says when it was sent, so receivers can pass over those of an earlier start. A RoCE
 * frame does not, so its flow has to drain before it can be counted afresh.
 */

#include "session/restart.h"

#include "session/state.h"

static uint32_t qp_of_flow(const struct session *session, uint32_t flow)
{
	const struct plan *plan = session->plan;

	return qp_map_plan_qp(&session->qp_map, plan->roce_flows[flow - plan->raw_flow_count].qp);
}

/* Both ends go back to their first PSNs, which only the config's own QPs can be told to do. */
static bool needs_reset(const struct session *session, const struct snapshot *snapshot, uint32_t qp)
{
	uint32_t peer = qp_map_peer(&session->qp_map, qp);

	if (peer == NO_INDEX || qp_map_uses_cm(&session->qp_map, qp))
		return false;

	const struct qp_state *own = &snapshot->qps[qp], *other = &snapshot->qps[peer];

	return own->ready && other->ready && (own->failure || other->failure);
}

void restart_reset_qps(struct session *session, const uint32_t *flows, uint32_t count)
{
	const struct plan *plan = session->plan;

	if (!plan->roce_flow_count || !session->traffic_begun || !count)
		return;

	const struct snapshot *snapshot = session_snapshot(session);
	g_autofree bool *is_reset = g_new0(bool, session->qp_map.qp_count);
	g_autofree uint32_t *affected = g_new(uint32_t, plan->roce_flow_count);
	uint32_t affected_count = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (flows[i] < plan->raw_flow_count)
			continue;

		uint32_t qp = qp_of_flow(session, flows[i]);

		if (needs_reset(session, snapshot, qp))
			is_reset[qp] = is_reset[qp_map_peer(&session->qp_map, qp)] = true;
	}
	/* A flow that goes the other way loses its QP too. */
	for (uint32_t flow = plan->raw_flow_count; flow < plan_flow_count(plan); flow++)
		if (is_reset[qp_of_flow(session, flow)])
			affected[affected_count++] = flow;
	session_command(session, COMMAND_RESET_QPS, affected, affected_count, 0);
}

time_ps restart_last_sent(const struct session *session, const uint32_t *flows, uint32_t count)
{
	time_ps last = 0;

	for (uint32_t i = 0; i < count; i++)
		if (flows[i] < session->plan->raw_flow_count)
			last = time_max(last, session->snapshot->raw_flows[flows[i]].last_tx);
	return last;
}

void restart_clear_counters(struct session *session, const uint32_t *flows, uint32_t count)
{
	if (session->traffic_begun) {
		session_command(session, COMMAND_STOP_FLOWS, flows, count, 0);
		session_report(session, COMMAND_REPORT);
	}
	for (uint32_t i = 0; i < count; i++) {
		if (session->snapshot->flows[flows[i]] != FLOW_RUNNING)
			continue;
		if (!session->draining_flows)
			session->draining_flows = g_hash_table_new(NULL, NULL);
		g_hash_table_add(session->draining_flows, GUINT_TO_POINTER(flows[i]));
	}
	session_command(session, COMMAND_RESET_FLOWS, flows, count,
	                restart_last_sent(session, flows, count));
}

bool restart_is_draining(const struct session *session, uint32_t flow)
{
	return session->draining_flows &&
	       g_hash_table_contains(session->draining_flows, GUINT_TO_POINTER(flow));
}

bool restart_check(struct session *session)
{
	if (!session->draining_flows)
		return false;

	const struct plan *plan = session->plan;
	const struct snapshot *snapshot = session_report(session, COMMAND_REPORT);
	g_autofree uint32_t *drained = g_new(uint32_t, plan->roce_flow_count);
	uint32_t count = 0;

	for (uint32_t flow = plan->raw_flow_count; flow < plan_flow_count(plan); flow++)
		if (snapshot->flows[flow] != FLOW_RUNNING &&
		    g_hash_table_remove(session->draining_flows, GUINT_TO_POINTER(flow)))
			drained[count++] = flow;
	restart_reset_qps(session, drained, count);
	session_command(session, COMMAND_RESET_FLOWS, drained, count, 0);
	if (!g_hash_table_size(session->draining_flows))
		restart_forget(session);
	return session->draining_flows;
}

void restart_forget(struct session *session)
{
	g_clear_pointer(&session->draining_flows, g_hash_table_unref);
}
