/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Sending requests. */

#include "roce/rc/qp.h"

void requester_post(struct rc_qp *qp, struct work *work, time_ps now);

/* Cut the last work short, after the messages that have been begun. */
void requester_cut_short(struct rc_qp *qp);

/* That it may send. A READ request also needs reader_can_request(). */
static inline bool requester_has_frames(const struct rc_qp *qp)
{
	const struct requester *requester = &qp->requester;

	if (!requester->cursor)
		return false;
	/* A window that shrank behind frames that asked for no ACK lets one more through to ask. */
	if (requester->next - requester->unacked >= qp->base.pacer.window &&
	    requester->asked > requester->unacked)
		return false;
	/* A renewing QP carries one message in its life. */
	return !qp->base.renew || requester->unacked >= requester->message_first;
}

/* True if only room was lacking for more. */
bool requester_emit(struct rc_qp *qp, struct burst *burst);

/* Make `psn` the next to send. */
void requester_seek(struct rc_qp *qp, uint64_t psn);
