/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A transport: the table of operations through which the NIC drives a QP. Its frames are UDP to
 * the RoCEv2 port, and begin with a BTH that names the QP. The rest is its own affair.
 *
 * Operations do no I/O and read no clock. Only `receive`, `time_out` and `finish_early` may call
 * a work's `done`, which may in turn post to the QP or halt it. Only these, `connect` and `post`
 * may fail the QP.
 */

#include "metrics/counters.h"
#include "roce/header_chunk.h"
#include "roce/header_template.h"
#include "roce/overhead.h"
#include "roce/parse.h"

struct qp;
struct qp_setup;
struct skip_ops;

/* Frames that overtake all data, each kind at its own priority. */
enum reply {
	REPLY_ACK,
	REPLY_NAK,
	REPLY_CNP,
	REPLY_KINDS,
};

/* What a QP waits for. */
struct qp_deadlines {
	time_ps send;    /* when `emit` is next worth calling, or TIME_NEVER */
	time_ps timer;   /* likewise `time_out` */
	uint8_t replies; /* a bit for each enum reply that is ready */
	/* QP_READY or QP_PACED if it has frames, whenever they are due; else what it awaits. */
	enum qp_activity activity;
};

enum qp_backlog {
	BACKLOG_NONE,
	BACKLOG_UNACKNOWLEDGED,
	BACKLOG_UNTIMED, /* it waits for an answer, and no time-out will end the wait */
};

enum reception {
	RECEIVED,
	RECEIVED_TOO_EARLY, /* and discarded, as it is beyond the reorder window */
	/* These three are dropped, although the first draws a NACK. */
	RECEIVED_TRIMMED,
	RECEIVED_BAD_TRIM,
	RECEIVED_BAD_SACK,
	RECEIVED_QUIETLY,   /* nothing that the QP sends, now or later, depends on when it came */
	RECEIVED_IN_STREAM, /* quietly, and frames like it may go to `receive_stream` */
	RECEIVE_LATER,      /* it is not quiet, so it was left alone */
	RECEIVE_UNFIT,      /* it is unsound, or not for a connected QP, so it was left alone */
};

/* The last frame that was RECEIVED_IN_STREAM, with which the next ones are compared. */
struct stream {
	uint8_t header[HEADER_TEMPLATE_BYTES];
	uint32_t icrc; /* as it would be if the words that vary were 0 */
	uint16_t length, ip_end;
	uint8_t bth;
	uint8_t varying[HEADER_TEMPLATE_BYTES]; /* the bits of `header` that need not match */
};

struct stream_progress {
	unsigned taken;
	bool drew_reply;       /* or changed one, so not all were quiet */
	bool next_is_too_soon; /* it comes after `sent_until`, and may not be quiet */
};

struct transport_ops {
	struct overhead overhead; /* from the BTH to the ICRC */
	uint32_t qp_bytes;        /* of its QP structure, which begins with a struct qp */
	bool timer_may_shorten;   /* else a running timer only ever moves later */

	/* The struct qp is filled in, and the rest is zeroed. `connect` follows. */
	void (*init)(struct qp *qp, const struct qp_setup *setup);
	void (*clear)(struct qp *qp); /* optional */
	/* Take the peer's details, and the PSN at which to start sending. */
	void (*connect)(struct qp *qp, const struct qp_identity *remote, uint32_t first_psn);

	/* As nic_qp_post() and its neighbours. `halt` forgets all work, once. */
	void (*post)(struct qp *qp, struct work *work, time_ps now);
	bool (*expect)(struct qp *qp, struct work *work);
	void (*finish_early)(struct qp *qp, time_ps now);
	void (*halt)(struct qp *qp);
	enum qp_backlog (*backlog)(const struct qp *qp);

	/* Asked after every operation that may have changed the answer. */
	struct qp_deadlines (*deadlines)(const struct qp *qp);
	void (*time_out)(struct qp *qp, time_ps now); /* it may be called early */

	/*
	 * Add data frames while the burst has room, just as one call for each frame would, and
	 * return whether only room was lacking for more. A timer that it starts ends the burst.
	 */
	bool (*emit)(struct qp *qp, struct burst *burst);
	/* Optional: add a frame that queues with the data but is none, if one is due. */
	bool (*emit_probe)(struct qp *qp, struct burst *burst);
	/* Add one reply if one is ready, and return whether another is. */
	bool (*emit_reply)(struct qp *qp, enum reply reply, struct burst *burst);

	/* As roce_parse(), for frames that are not simply received. */
	enum roce_verdict (*parse)(const struct frame *frame, const struct packet *packet,
	                           bool read_payload, const struct payload *payload,
	                           struct roce_packet *out);
	/*
	 * Parse a frame and take it. `ahead_of_time`: the port has frames to send before this
	 * one's arrival.
	 */
	enum reception (*receive)(struct qp *qp, const struct frame *frame,
	                          const struct packet *packet, bool ahead_of_time);
	/*
	 * Optional, together. Take the first so many frames as `receive` would, if that runs no
	 * callback. Those that come after `sent_until` are taken only if they are quiet.
	 */
	struct stream_progress (*receive_stream)(struct qp *qp, const struct stream *stream,
	                                         const struct frame *frames, unsigned count,
	                                         time_ps sent_until);
	/* Set the stream's `icrc`, and `varying` if that is needed. The rest is filled in. */
	void (*begin_stream)(const struct qp *qp, const struct frame *frame, struct stream *stream);

	/* The enum packet_kind bits of a sound frame, for impairments. */
	uint8_t (*packet_kind)(const uint8_t *bth);

	/* Optional: fetch what the QP points to, for sending alone or for all events. */
	void (*prefetch)(const struct qp *qp, bool sending_only);

	const struct skip_ops *skip; /* for fast-forward */

	/*
	 * The same transport, for congestion control with ROCEMU_CC_FEEDBACK. The trailer lies
	 * outside the packet, so it is in nic_overhead() and not in `overhead`. MRC has none, as
	 * its SACKs bring that feedback.
	 */
	const struct transport_ops *with_feedback;
};

static inline const struct transport_ops *transport_for_cc(const struct transport_ops *transport,
                                                           const struct cc_choice *cc)
{
	return cc_feedback_bytes(cc) ? transport->with_feedback : transport;
}

/* The enum packet_kind bits of a frame, whose opcode is this one of RC's or has its meaning. */
static inline uint8_t packet_kind_as(uint8_t rc_opcode, const uint8_t *bth)
{
	uint16_t flags = opcode_info[rc_opcode].flags;

	if (flags & OP_CNP)
		return PACKET_CNP;
	if (rc_opcode == OPCODE_ACKNOWLEDGE)
		return bth[BTH_BYTES] & SYNDROME_KIND ? PACKET_NAK : PACKET_ACK;
	if (!(flags & OP_ONLY))
		return PACKET_MIDDLE;
	return (flags & OP_FIRST ? PACKET_FIRST : 0) | (flags & OP_LAST ? PACKET_LAST : 0);
}
