/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds a workload that will never end. Virtual time knows when nothing more can happen, but not
 * while flows go on, and devices never do: there, QPs with no time-out are watched for progress.
 */

#include "session/session.h"
#include "session/state.h"

#define WATCH_INTERVAL PS_PER_S
/* Longer than any retransmission time-out that a config can ask for. */
#define STALL_LIMIT_S 6

struct activity {
	uint64_t frames, pauses;
	uint32_t first_busy, first_unanswered; /* QPs, or NO_INDEX */
};

static uint64_t count_pauses(const struct plan *plan, const struct snapshot *snapshot)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < plan->port_count; i++)
		count += snapshot->ports[i].pause_frames_tx + snapshot->ports[i].pause_frames_rx;
	return count;
}

static uint64_t frames_moved(const struct qp_counters *counters)
{
	return counters->source.frames_tx + counters->source.ack_rx + counters->source.sack_rx +
	       counters->destination.frames_rx;
}

static struct activity survey(struct session *session)
{
	const struct snapshot *snapshot = session_snapshot(session);
	struct activity activity = {.pauses = count_pauses(session->plan, snapshot),
	                            .first_busy = NO_INDEX,
	                            .first_unanswered = NO_INDEX};

	for (uint32_t qp = 0; qp < qp_map_plan_qp(&session->qp_map, 0); qp++) {
		const struct qp_state *state = &snapshot->qps[qp];
		struct qp_counters counters = snapshot_qp_counters(snapshot, qp);

		activity.frames += frames_moved(&counters);
		if (state->busy)
			activity.first_busy = MIN(activity.first_busy, qp);
		if (state->waits_untimed)
			activity.first_unanswered = MIN(activity.first_unanswered, qp);
	}
	for (uint32_t nic = 0; snapshot->flow_qps && nic < session->plan->nic_count; nic++) {
		const struct flow_qp_totals *totals = &snapshot->flow_qps[nic];

		activity.frames += frames_moved(&totals->counters);
		activity.first_busy = MIN(activity.first_busy, totals->first_busy);
		activity.first_unanswered =
			MIN(activity.first_unanswered, totals->first_unanswered);
	}
	return activity;
}

void stall_fail(struct session *session)
{
	uint32_t qp = survey(session).first_busy;
	g_autofree char *place =
		qp == NO_INDEX ? g_strdup("the workload") : qp_map_describe(&session->qp_map, qp);

	session_add_error(session,
	                  "%s: stalled for good (its link is down, or a frame was lost with the "
	                  "retransmission time-out off)",
	                  place);
	workload_end(session, RUN_FAILURE);
}

static bool has_untimed_port(const struct plan *plan)
{
	for (uint32_t port = 0; port < plan->port_count; port++)
		if (plan->ports[port].settings.roce.retransmit_timeout == TIME_NEVER)
			return true;
	return false;
}

void stall_watch_begin(struct session *session)
{
	if (has_untimed_port(session->plan) &&
	    (session->engine->host || plan_flow_count(session->plan)))
		session->workload.watch =
			(struct stall_watch){.at = session_now(session) + WATCH_INTERVAL};
}

time_ps stall_watch_due(const struct session *session)
{
	const struct workload_run *run = &session->workload;

	return run->watch.at && run->outcome == RUN_UNRUN ? run->watch.at : TIME_NEVER;
}

/* A pause may be holding the frame, and a test may well want to see it released. */
static void give_up_or_warn(struct session *session, uint32_t qp, bool paused)
{
	g_autofree char *place = qp_map_describe(&session->qp_map, qp);
	g_autofree char *text =
		g_strdup_printf("%s: the workload has stalled for %d s, waiting for an answer with "
	                        "the retransmission time-out off",
	                        place, STALL_LIMIT_S);

	if (paused) {
		session_warn(session, "%s; rocemu keeps waiting, as a pause may be the cause",
		             text);
		return;
	}
	session_add_error(session, "%s; a frame was probably lost", text);
	workload_end(session, RUN_FAILURE);
}

void stall_watch_check(struct session *session)
{
	struct stall_watch *watch = &session->workload.watch;
	struct activity activity = survey(session);

	watch->at = session_now(session) + WATCH_INTERVAL;
	/* The wait for a link has a limit of its own. */
	if (activity.frames == watch->frames && activity.first_unanswered != NO_INDEX &&
	    !session->lost_link_count) {
		if (++watch->idle_s < STALL_LIMIT_S)
			return;
		give_up_or_warn(session, activity.first_unanswered,
		                activity.pauses != watch->pauses);
	}
	watch->frames = activity.frames;
	watch->pauses = activity.pauses;
	watch->idle_s = 0;
}
