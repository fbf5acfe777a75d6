/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One end of a Reliable Connection: a requester and a responder. PSNs are kept unwrapped, in 64
 * bits; only their low 24 go on the wire.
 */

#include "roce/qp.h"
#include "roce/rc/reads.h"
#include "roce/work_list.h"

#define UNLIMITED_RECEIVES UINT32_MAX
#define UNKNOWN_LENGTH UINT32_MAX

/*
 *   head                    cursor                       tail
 *   |-- acknowledged --|-- in flight --|-- to resend --|-- not sent yet --|
 *                   unacked          next            sent
 */
struct requester {
	uint64_t next, unacked, sent;
	struct work *cursor;
	uint64_t message_first, message_end; /* the PSNs of the message that `next` is in */
	uint32_t message_bytes;
	uint32_t since_ack_request;

	time_ps timer;  /* or TIME_NEVER */
	uint64_t asked; /* one past the last PSN that must be answered */
	struct work *head, *tail;
	uint64_t timed; /* one past the PSN being timed, or 0 */
	time_ps timed_at;
	uint16_t retries, rnr_retries;
	uint8_t peers_rnr_limit;
	bool went_back; /* for a missing READ response, and nothing has come since */
	uint8_t generation;
	bool renews_udp_port;
};

struct responder {
	uint64_t expected;
	uint64_t messages;   /* the MSN */
	uint32_t write_left; /* of the WRITE under way, or UNKNOWN_LENGTH for a SEND */
	uint16_t open;       /* OP_SEND or OP_WRITE within a message */
	uint16_t held;       /* frames in the reorder window, and 1 if it has noted discards */
	uint32_t receives;   /* posted, or UNLIMITED_RECEIVES */
	bool nak_sent;       /* and the PSN it named has not come */
	uint8_t nak_syndrome;
	uint8_t generation;
	uint8_t owed[REPLY_KINDS];
	uint16_t first_udp_port; /* of both roles, in generation 0 */
	uint32_t ack_psn, ack_msn, nak_psn;
	time_ps next_cnp;
	struct expectations expectations;
	struct reorder_window *window; /* NULL until a frame comes early */
};

struct rc_qp {
	struct qp base;
	struct requester requester;
	struct responder responder;
	struct reads *reads; /* NULL if neither end may read */
	uint64_t remote_address;
	uint32_t remote_key, local_key;
};

static inline struct rc_qp *rc_qp(const struct qp *qp)
{
	return CONTAINER_OF(qp, struct rc_qp, base);
}

/* Address `headers` to one generation of a renewing QP's peer. */
void address_generation(const struct rc_qp *qp, struct header_template *headers,
                        uint8_t generation);

/* An empty message still takes a frame. */
static inline uint32_t frames_for(const struct rc_qp *qp, uint32_t bytes)
{
	return message_frames(bytes, qp->base.headers.mtu);
}

static inline void restart_timer(struct rc_qp *qp, time_ps now)
{
	time_ps timeout = qp->base.port->retransmit_timeout;

	qp->requester.timer = timeout == TIME_NEVER ? TIME_NEVER : now + timeout;
}
