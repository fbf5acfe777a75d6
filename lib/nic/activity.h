/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How each QP spends its time. A span is counted when the activity changes, so a QP that sends at
 * line rate pays nothing for each frame.
 */

#include "nic/port_state.h"

/* These last only until the QP is due. It is then ready, although nothing comes to say so. */
static inline bool activity_ends_when_due(enum qp_activity activity)
{
	return activity == QP_PACED || activity == QP_RATE_LIMITED || activity == QP_AWAITS_WINDOW;
}

/* Count the present activity up to `now`. The totals do not depend on how often this is done. */
static inline void activity_count(struct nic_qp *qp, time_ps now)
{
	time_ps since = qp->activity_since;

	if (now <= since)
		return;

	time_ps end =
		activity_ends_when_due(qp->activity) ? CLAMP(qp->sender.due, since, now) : now;

	*time_spent(qp->qp.counters, qp->activity) += end - since;
	*time_spent(qp->qp.counters, QP_READY) += now - end;
	qp->activity_since = now;
}

/* Call before `sender.due` changes. */
static inline void activity_set(struct nic_qp *qp, enum qp_activity activity, time_ps now)
{
	if (activity == qp->activity && !activity_ends_when_due(activity))
		return;
	if (G_UNLIKELY(!qp->has_worked)) {
		qp->has_worked = true;
		qp->activity_since = now;
	}
	activity_count(qp, now);
	qp->activity = activity;
	qp->qp.counters->source.ack_waits += activity == QP_AWAITS_ACK;
}

/* The usual case at line rate, which needs no counting. */
static inline bool activity_stays_ready(const struct nic_qp *qp,
                                        const struct qp_deadlines *deadlines)
{
	return qp->activity == QP_READY && deadlines->activity == QP_READY &&
	       deadlines->send <= qp->activity_since;
}

/* For a QP that has frames, the next of which is due at `due`. */
static inline enum qp_activity activity_with_frames(const struct nic_qp *qp, time_ps due,
                                                    time_ps now)
{
	if (qp->parked)
		return QP_PAUSED;
	if (due <= now)
		return QP_READY;
	return pacer_is_congested(&qp->qp.pacer) && due != qp->qp.not_before ? QP_PACED
	                                                                     : QP_RATE_LIMITED;
}

/* The QP has just timed out, so count its last wait as a time-out, not as a window or an ACK. */
static inline void activity_time_out(struct nic_qp *qp, time_ps now)
{
	if (qp->activity != QP_AWAITS_ACK && qp->activity != QP_AWAITS_WINDOW)
		return;
	activity_count(qp, now);

	time_ps *spent = time_spent(qp->qp.counters, qp->activity);
	time_ps waited = time_min(*spent, qp->qp.port->retransmit_timeout);

	*spent -= waited;
	*time_spent(qp->qp.counters, QP_AWAITS_TIMEOUT) += waited;
}
