/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The requester's sending: new frames, those that were lost, and probes. */

#include "roce/mrc/qp.h"

/* A window moves smoothly if this many SACKs come back for it. */
#define SACKS_PER_WINDOW 4

void mrc_requester_post(struct mrc_qp *qp, struct work *work, time_ps now);

/* Cut the last work short, after the messages that have been begun. */
void mrc_requester_cut_short(struct mrc_qp *qp);

/* Count the work's messages into those before the next. */
void message_counts_add(struct message_counts *counts, const struct work *work);

/* Of a frame on the scoreboard, as the window counts it. */
uint32_t mrc_nominal_bytes(const struct mrc_qp *qp, uint64_t psn);

bool mrc_requester_emit(struct mrc_qp *qp, struct burst *burst);
void mrc_requester_emit_probe(struct mrc_qp *qp, struct burst *burst);

static inline bool mrc_probe_is_due(const struct mrc_qp *qp)
{
	return qp->requester.tail_probe_due || qp->paths.probes_due;
}

static inline uint64_t mrc_bytes_in_flight(const struct mrc_qp *qp)
{
	return scoreboard_bytes_in_flight(&qp->requester.board, qp->requester.largest_frame_bytes);
}

/* Of a frame on the scoreboard: when its last bit last left. */
static inline time_ps mrc_time_sent(const struct mrc_qp *qp, uint64_t psn)
{
	return sent_frame_time(*scoreboard_at(&qp->requester.board, psn), qp->requester.last_sent);
}

static inline bool mrc_window_is_open(const struct mrc_qp *qp)
{
	uint64_t window = pacer_window_bytes(&qp->base.pacer);

	return !window || mrc_bytes_in_flight(qp) < window;
}

/* Too narrow to draw enough SACKs by its bytes alone. */
static inline bool mrc_window_is_narrow(const struct mrc_qp *qp)
{
	uint64_t window = pacer_window_bytes(&qp->base.pacer);

	return window && window < (uint64_t)SACKS_PER_WINDOW * qp->settings->sack_bytes;
}

/* Within what the responder can track: a range of PSNs, and so many immediates (6.1). */
static inline bool mrc_has_new_frame(const struct mrc_qp *qp)
{
	const struct mrc_requester *requester = &qp->requester;
	const struct outgoing_message *message = &requester->message;

	if (!message->work ||
	    requester->board.next - requester->board.unacked >= qp->settings->psn_range)
		return false;
	return message->work->verb != VERB_WRITE_IMMEDIATE ||
	       (uint16_t)(message->before_work.immediates + message->span.index -
	                  requester->immediates_completed) < qp->settings->max_immediates;
}

/* Whether the window of congestion control is open or not. */
static inline bool mrc_has_frames(const struct mrc_qp *qp)
{
	return qp->requester.board.lost || qp->requester.repeats_last || mrc_has_new_frame(qp);
}

/* Every frame has been SACKed, and no later one will draw the transport ACK that is missing. */
static inline bool mrc_lacks_only_ack(const struct mrc_qp *qp)
{
	const struct mrc_requester *requester = &qp->requester;

	return requester->board.unacked == requester->board.next &&
	       requester->completed < requester->board.next && !mrc_has_new_frame(qp);
}

/* The linear retries wait for the time-out, and each later one for twice as long (7.4.2). */
static inline time_ps mrc_timeout(const struct mrc_qp *qp)
{
	const struct roce_settings *port = qp->base.port;
	unsigned doublings = qp->requester.retries - MIN(qp->requester.retries, port->retry_limit);

	return MIN(port->retransmit_timeout, MRC_MAX_TIMEOUT >> MIN(doublings, 24))
	       << MIN(doublings, 24);
}

static inline void mrc_start_timer(struct mrc_qp *qp, time_ps from)
{
	qp->requester.timer = qp->base.port->retransmit_timeout == TIME_NEVER
	                              ? TIME_NEVER
	                              : from + mrc_timeout(qp);
}
