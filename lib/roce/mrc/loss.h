/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How the requester finds that a frame is lost. A NACK says so. Failing that, a frame is lost once
 * one that left clearly later has arrived, as in RACK (RFC 8985). A QP that can send no such frame
 * sends a probe in its place. The time-out is the last resort.
 */

#include "roce/mrc/requester.h"

#define MAX_TAIL_PROBES 4

/* How much later "clearly later" is. Queues can drift apart faster than SACKs tell of it. */
static inline time_ps mrc_reorder_window(const struct mrc_qp *qp)
{
	const struct mrc_requester *requester = &qp->requester;

	return 2 * (requester->idle_rtt + time_max(requester->idle_rtt, requester->reordering));
}

/* For a QP that cannot send. TIME_NEVER if it needs no probe, or has sent enough. */
static inline time_ps mrc_tail_probe_time(const struct mrc_qp *qp)
{
	const struct mrc_requester *requester = &qp->requester;

	if (requester->tail_probes >= MAX_TAIL_PROBES || requester->tail_probe_due ||
	    !(requester->board.in_flight || mrc_lacks_only_ack(qp)))
		return TIME_NEVER;
	return requester->last_sent +
	       ((requester->smoothed_rtt + mrc_reorder_window(qp)) << requester->tail_probes);
}

/* Of a frame in flight: it is to be sent again, and congestion control hears of it. */
void mrc_mark_lost(struct mrc_qp *qp, uint64_t psn, enum rocemu_cc_cause cause, time_ps rtt,
                   time_ps now);

void mrc_hear_of_path(struct mrc_qp *qp, unsigned ev, enum path_news news, time_ps now);

/* Call after a SACK. Frames from `end` on are not judged yet. */
void mrc_infer_losses(struct mrc_qp *qp, uint64_t end, time_ps now);

/* Call once the timer has run out. */
void mrc_time_out(struct mrc_qp *qp, time_ps now);
