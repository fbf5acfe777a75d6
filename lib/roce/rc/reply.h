/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the responder sends. */

#include "roce/rc/qp.h"

static inline bool reply_has_responses(const struct rc_qp *qp)
{
	return qp->responder.reads && qp->responder.reads->count;
}

/* An ACK or NAK waits for earlier READ responses, which it would otherwise declare lost. */
static inline bool reply_is_ready(const struct rc_qp *qp, enum reply reply)
{
	return qp->responder.owed[reply] && (reply == REPLY_CNP || !reply_has_responses(qp));
}

void reply_emit(struct rc_qp *qp, enum reply reply, struct burst *burst);
void reply_emit_responses(struct rc_qp *qp, struct burst *burst);
