/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One end of a Reliable Connection: a requester and a responder. It does no I/O and reads no
 * clock. After any call its owner asks qp_due(), qp_owes(), `requester.timer` and `failure`.
 *
 * PSNs are kept unwrapped, in 64 bits; only their low 24 go on the wire.
 */

#include "metrics/counters.h"
#include "metrics/record.h"
#include "roce/header_template.h"
#include "roce/latency_probe.h"
#include "roce/pacer.h"
#include "roce/parse.h"
#include "wire/work.h"

#define UNLIMITED_RECEIVES UINT32_MAX
#define UNKNOWN_LENGTH UINT32_MAX

/*
 *   head                    cursor                       tail
 *   |-- acknowledged --|-- in flight --|-- to resend --|-- not sent yet --|
 *                   unacked          next            sent               posted
 */
struct requester {
	uint64_t next, unacked, sent, posted;
	struct work *cursor;
	uint64_t message_first, message_end; /* the PSNs of the message that `next` is in */
	uint32_t message_bytes;
	uint32_t since_ack_request;

	time_ps timer;      /* or TIME_NEVER */
	uint64_t asked;     /* one past the last PSN that must be answered */
	time_ps not_before; /* after an RNR NAK, or a READ under a rate limit */
	struct work *head, *tail;
	uint64_t timed; /* one past the PSN being timed, or 0 */
	time_ps timed_at;
	uint16_t retries, rnr_retries;
	uint8_t reads;  /* in flight */
	bool went_back; /* for a missing READ response, and nothing has come since */
	uint8_t generation;
};

enum reply {
	REPLY_ACK,
	REPLY_NAK,
	REPLY_CNP,
	REPLY_KINDS,
};

/* Frames that came early, one bit for each PSN modulo the window. */
struct reorder_window {
	uint64_t held[RX_REORDER_WINDOW / 64];
	uint64_t ends_message[RX_REORDER_WINDOW / 64];
	uint64_t asks_ack[RX_REORDER_WINDOW / 64];
};

struct read_queue {
	struct read {
		uint32_t psn;
		uint32_t bytes; /* still to send */
		uint32_t msn;
		bool begun, repeated;
	} reads[MAX_READS];
	uint32_t first, count;
};

struct responder {
	uint64_t expected;
	uint64_t messages;   /* the MSN */
	uint32_t write_left; /* of the WRITE under way, or UNKNOWN_LENGTH */
	uint16_t open;       /* OP_SEND or OP_WRITE within a message; both if either may follow */
	uint16_t held;       /* frames in the reorder window */
	uint32_t receives;   /* posted, or UNLIMITED_RECEIVES */
	bool nak_sent;       /* and the PSN it named has not come */
	uint8_t nak_syndrome;
	uint8_t generation;
	uint8_t owed[REPLY_KINDS];
	uint32_t ack_psn, ack_msn, nak_psn;
	time_ps next_cnp;
	uint64_t awaited; /* the message count at which the last expectation ends */
	struct work *head, *tail;
	struct reorder_window *window; /* NULL unless rx_reordering */
	struct read_queue *reads;      /* NULL if the peer may not read */
};

struct qp {
	struct header_template headers;
	const struct roce_settings *port;
	struct qp_counters *counters;
	uint16_t udp_source_port;
	uint8_t failure; /* enum qp_failure */
	uint8_t data_class;
	bool renew, renew_udp_port;
	bool halted; /* failed, or stopped by its owner */
	struct requester requester;
	struct pacer pacer;
	struct responder responder;
	uint64_t remote_address;
	uint32_t remote_key, remote_number, local_key, local_number;
	struct latency_probe *probe, *peer_probe; /* or NULL */
};

struct qp_setup {
	const struct roce_settings *port;
	const struct rocemu_cc_port *cc_port;
	void *cc_state;
	struct qp_counters *counters;
	struct link_header link;
	struct ip_addr ip;
	struct qp_settings settings;
	bool serves_reads;
};

void qp_init(struct qp *qp, const struct qp_setup *setup);
void qp_clear(struct qp *qp);

/* Take the peer's details, learnt after qp_init(), and the PSN at which to start sending. */
void qp_connect(struct qp *qp, const struct qp_identity *remote, uint32_t first_psn);

void qp_post(struct qp *qp, struct work *work, time_ps now);

/* Cut the last work posted short, after the messages that have been begun. */
void qp_finish_early(struct qp *qp, time_ps now);

/* Wait for the peer's next messages. True, and `done` is not called, if they have come already. */
bool qp_expect(struct qp *qp, struct work *work);

/* Give up all work. A `reason` of QP_HEALTHY is a stop, not a failure. */
void qp_halt(struct qp *qp, enum qp_failure reason);

void qp_receive(struct qp *qp, const struct roce_packet *packet);

/* Add the data frames that are due. */
void qp_emit(struct qp *qp, struct burst *burst);

/* When qp_emit() is next worth calling, or TIME_NEVER. */
time_ps qp_due(const struct qp *qp);

/* Call when `requester.timer` has come. */
void qp_time_out(struct qp *qp, time_ps now);

static inline bool qp_has_responses(const struct qp *qp)
{
	return qp->responder.reads && qp->responder.reads->count;
}

/* An ACK or NAK waits for earlier READ responses, which it would otherwise declare lost. */
static inline bool qp_owes(const struct qp *qp, enum reply reply)
{
	return qp->responder.owed[reply] && (reply == REPLY_CNP || !qp_has_responses(qp));
}

void qp_emit_reply(struct qp *qp, enum reply reply, struct burst *burst);

/*
 * A short cut for the commonest frame: how many full Middle frames with this opcode, in sequence
 * and without AckReq or CE, the responder can take by only counting them.
 */
static inline uint32_t qp_middles_welcome(const struct qp *qp, uint8_t opcode)
{
	const struct responder *responder = &qp->responder;

	if (responder->open != opcode_info[opcode].flags || responder->held ||
	    responder->nak_sent || qp->halted)
		return 0;
	return (responder->write_left - 1) / qp->headers.mtu;
}

static inline void qp_take_middles(struct qp *qp, uint32_t count, uint32_t frame_bytes)
{
	qp->responder.expected += count;
	if (qp->responder.write_left != UNKNOWN_LENGTH)
		qp->responder.write_left -= count * qp->headers.mtu;
	qp->counters->destination.frames_rx += count;
	qp->counters->destination.bytes_rx += (uint64_t)count * frame_bytes;
}
