/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the parts of a QP offer each other. */

#include "roce/qp.h"

/* requester.c: sending requests. */
bool requester_can_send(const struct qp *qp);
void requester_emit(struct qp *qp, struct burst *burst);
void requester_seek(struct qp *qp, uint64_t psn);

/* completer.c: ACKs, NAKs and READ responses. */
void completer_receive(struct qp *qp, const struct roce_packet *packet);
void completer_retire(struct qp *qp, time_ps now);

/* responder.c: the peer's requests. */
void responder_receive(struct qp *qp, const struct roce_packet *packet);
void responder_note_congestion(struct qp *qp, time_ps now);

/* reply.c: what the responder sends. */
void reply_emit_responses(struct qp *qp, struct burst *burst);

/* Address `headers` to one generation of a renewing QP's peer. */
void qp_address_generation(const struct qp *qp, struct header_template *headers,
                           uint8_t generation);

/* An empty message still takes a frame. */
static inline uint32_t frames_for(const struct qp *qp, uint32_t bytes)
{
	return bytes ? (bytes - 1) / qp->headers.mtu + 1 : 1;
}

/* The work's messages that end before `psn`. */
static inline uint64_t messages_before(const struct qp *qp, const struct work *work, uint64_t psn)
{
	if (psn >= work->end)
		return work_messages(work);
	return (psn - work->first) / frames_for(qp, work->message_bytes);
}

static inline void restart_timer(struct qp *qp, time_ps now)
{
	time_ps timeout = qp->port->retransmit_timeout;

	qp->requester.timer = timeout == TIME_NEVER ? TIME_NEVER : now + timeout;
}
