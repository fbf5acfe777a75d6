/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the responder sends. */

#include "roce/rc/qp.h"

static inline bool reply_has_responses(const struct rc_qp *qp)
{
	return qp->reads && qp->reads->responses.count;
}

/*
 * A bit for each enum reply. An ACK or NAK waits for earlier READ responses, which it would
 * otherwise declare lost.
 */
static inline uint8_t replies_ready(const struct rc_qp *qp)
{
	const uint8_t *owed = qp->responder.owed;

	if (!(owed[REPLY_ACK] | owed[REPLY_NAK] | owed[REPLY_CNP]))
		return 0;

	uint8_t ready = !!owed[REPLY_CNP] << REPLY_CNP;

	if (!reply_has_responses(qp))
		ready |= !!owed[REPLY_ACK] << REPLY_ACK | !!owed[REPLY_NAK] << REPLY_NAK;
	return ready;
}

void reply_emit(struct rc_qp *qp, enum reply reply, struct burst *burst);
void reply_emit_responses(struct rc_qp *qp, struct burst *burst);
