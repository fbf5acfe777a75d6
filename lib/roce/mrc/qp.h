/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One end of a Multipath Reliable Connection: a requester and a responder. PSNs are kept unwrapped,
 * in 64 bits; only their low 24 go on the wire.
 */

#include "roce/mrc/icrc_terms.h"
#include "roce/mrc/paths.h"
#include "roce/mrc/scoreboard.h"
#include "roce/mrc/trigger_queue.h"
#include "roce/qp.h"
#include "roce/work_list.h"

/* Counts of messages, and of those among them that have an immediate. */
struct message_counts {
	uint16_t all, immediates;
};

/* A message, and what its frames' headers need. */
struct outgoing_message {
	struct work *work; /* NULL if there is none */
	struct message_span span;
	struct message_counts before_work;
};

/*
 *   head                                                           tail
 *   |-- complete --|-- SACKed --|-- on the scoreboard --|-- not sent --|
 *              completed   board.unacked           board.next
 */
struct mrc_requester {
	struct scoreboard board;
	struct outgoing_message message;        /* that `board.next` is in */
	uint32_t largest_frame_bytes;           /* nominal */
	uint32_t frame_wire_bytes;              /* of a full Middle frame */
	uint32_t frames_unasked, bytes_unasked; /* since the last AckReq */
	bool repeats_last;                      /* to draw the transport ACK again */
	bool tail_probe_due;
	uint8_t tail_probes; /* since a frame was last acknowledged */
	uint16_t retries;
	uint16_t probe_id, tail_probe_id;
	uint16_t immediates_completed;
	struct message_counts before_head;
	time_ps frame_time; /* of a full frame on the line */
	time_ps last_sent;  /* of a data frame or a tail probe */
	time_ps tail_probe_sent;
	time_ps timer;  /* or TIME_NEVER */
	uint64_t asked; /* one past the last PSN that must be answered */
	uint64_t completed;
	struct work *head, *tail;

	/* Loss is inferred from the times at which frames were sent. */
	time_ps newest_arrived;
	time_ps reordering; /* the most by which a frame was lately overtaken */
	time_ps smoothed_rtt, idle_rtt;
	uint64_t next_unchecked;  /* frames before it have been checked for loss */
	uint64_t round_end;       /* a round trip ends when this PSN is answered */
	uint64_t recovery_end;    /* losses before this PSN are one event to an on_loss */
	bool saw_spurious_resend; /* in this round, a frame that was sent again had not been lost */

	uint64_t timed; /* one past the PSN whose one-way latency is being measured, or 0 */
	uint32_t unreported_frames; /* acknowledged, of which congestion control has not heard */
	time_ps next_cnp;
};

/* 64 PSNs of the responder's window. */
struct arrival_word {
	uint64_t arrived, ends_message;
};

struct mrc_responder {
	uint64_t expected;   /* one past the cumulative PSN */
	uint64_t highest;    /* that has arrived */
	uint64_t unreported; /* where the next bitmap should begin */
	uint64_t awaited;    /* one past an AckReq's PSN that came before its turn, or 0 */
	uint64_t messages;
	uint32_t received_bytes; /* nominal; it wraps as the SACK's field does */
	uint32_t unsacked_bytes;
	uint16_t held; /* frames beyond the cumulative PSN */
	bool owes_plain_sack, owes_ack;
	uint8_t nak_syndrome;   /* of a transport NAK that it owes, or 0 */
	struct entropy entropy; /* for the transport ACK: that of the frame that drew it */
	struct reply_trigger
		plain; /* of a SACK that brings no news of a path, so a later one may do */
	struct trigger_queue sacks, nacks;
	struct arrival_word *window; /* a ring; NULL until a frame comes early */
	struct expectations expectations;
};

struct mrc_qp {
	struct qp base;
	const struct mrc_settings *settings;
	const struct mrc_icrc_terms *icrc_terms;
	uint64_t remote_address;
	uint32_t remote_key, local_key;
	uint32_t remote_number;
	struct mrc_responder responder;
	struct mrc_requester requester;
	struct paths paths;
};

static inline struct mrc_qp *mrc_qp(const struct qp *qp)
{
	return CONTAINER_OF(qp, struct mrc_qp, base);
}
