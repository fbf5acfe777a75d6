/* SPDX-License-Identifier: BSD-3-Clause */
/* The Reliable Connection's table of operations, each handed to the role that it concerns. */

#include "roce/rc/completer.h"
#include "roce/rc/feedback.h"
#include "roce/rc/reader.h"
#include "roce/rc/receive.h"
#include "roce/rc/reorder.h"
#include "roce/rc/reply.h"
#include "roce/rc/requester.h"
#include "roce/rc/responder.h"
#include "roce/rc/stream.h"
#include "roce/skip.h"
#include "roce/transports.h"

static void init(struct qp *base, const struct qp_setup *setup)
{
	const struct qp_settings *settings = setup->settings;
	struct rc_qp *qp = rc_qp(base);

	qp->local_key = settings->local.key;
	qp->responder.first_udp_port = settings->udp_source_port;
	qp->requester.renews_udp_port = settings->renew_udp_port;
	qp->requester.timer = TIME_NEVER;
	if (settings->received)
		qp->responder.messages = qp->responder.expectations.awaited =
			work_messages(settings->received);
	qp->responder.receives = UNLIMITED_RECEIVES;
	qp->reads = setup->serves_reads ? g_new0(struct reads, 1) : NULL;
}

static void clear(struct qp *base)
{
	reorder_window_free(rc_qp(base)->responder.window);
	g_free(rc_qp(base)->reads);
}

static void take_terms(struct rc_qp *qp, struct qp_terms peers)
{
	qp->requester.peers_rnr_limit = peers.stated ? peers.rnr_retries : RNR_RETRY_FOREVER;
	if (!qp->reads)
		return;
	qp->reads->requests.depth = peers.stated ? MIN(peers.reads_served, MAX_READS) : MAX_READS;
	qp->reads->responses.depth = MIN(peers.reads_issued, MAX_READS);
	qp->reads->responses.is_agreed = peers.stated;
}

static bool is_forbidden(const struct rc_qp *qp, const struct work *work)
{
	return work->verb == VERB_READ && !qp->reads->requests.depth;
}

static void connect_to(struct qp *base, const struct qp_identity *remote, uint32_t first_psn)
{
	struct rc_qp *qp = rc_qp(base);
	struct requester *requester = &qp->requester;
	uint64_t psn = PSN_ORIGIN + (first_psn & PSN_MASK), shift = psn - requester->unacked;
	bool forbidden = false;

	take_terms(qp, remote->terms);
	/* Work may have been posted while the connection was being made. */
	for (struct work *work = requester->head; work; work = work->next) {
		work->first += shift;
		work->end += shift;
		forbidden |= is_forbidden(qp, work);
	}
	requester->unacked = requester->sent = psn;
	requester_seek(qp, psn);
	qp->remote_address = remote->address;
	qp->remote_key = remote->key;
	qp->responder.expected = PSN_ORIGIN + (remote->first_psn & PSN_MASK);
	header_template_set_peer(&qp->base.headers, remote->number, qp->responder.first_udp_port);
	if (forbidden)
		qp_halt(base, QP_READS_NOT_GRANTED);
}

static void post(struct qp *base, struct work *work, time_ps now)
{
	requester_post(rc_qp(base), work, now);
	if (G_UNLIKELY(is_forbidden(rc_qp(base), work)))
		qp_halt(base, QP_READS_NOT_GRANTED);
}

static bool expect(struct qp *base, struct work *work)
{
	struct responder *responder = &rc_qp(base)->responder;

	return expectations_add(&responder->expectations, work, responder->messages);
}

static void finish_early(struct qp *base, time_ps now)
{
	requester_cut_short(rc_qp(base));
	completer_retire(rc_qp(base), now);
}

static void halt(struct qp *base)
{
	struct responder *responder = &rc_qp(base)->responder;

	completer_halt(rc_qp(base));
	responder->expectations.head = NULL;
	if (rc_qp(base)->reads)
		rc_qp(base)->reads->responses.count = 0;
}

static enum qp_backlog backlog(const struct qp *base)
{
	const struct requester *requester = &rc_qp(base)->requester;

	if (!requester->head)
		return BACKLOG_NONE;
	return requester->asked > requester->unacked && requester->timer == TIME_NEVER
	               ? BACKLOG_UNTIMED
	               : BACKLOG_UNACKNOWLEDGED;
}

static inline struct qp_deadlines deadlines_of(const struct rc_qp *qp, bool can_send)
{
	const struct pacer *pacer = &qp->base.pacer;
	time_ps paced = pacer->gap ? pacer_wake(pacer) : 0;
	struct qp_deadlines next = {TIME_NEVER, qp->requester.timer, replies_ready(qp), QP_READY};

	if (reply_has_responses(qp)) {
		next.send = paced;
	} else if (can_send) {
		next.send = time_max(paced, qp->base.not_before);
	} else if (qp->requester.cursor && pacer->window < NO_WINDOW) {
		/* A window may open by the algorithm's timer alone. */
		next.send = pacer_deadline(pacer);
		next.activity = QP_AWAITS_WINDOW;
	} else {
		next.activity = qp->requester.head ? QP_AWAITS_ACK : QP_AWAITS_WORK;
	}
	return next;
}

/* Apart, so that other QPs do not pay for its calls. */
__attribute__((noinline)) static struct qp_deadlines reader_deadlines(const struct rc_qp *qp)
{
	struct qp_deadlines next =
		deadlines_of(qp, requester_has_frames(qp) && reader_can_request(qp));
	const struct pacer *pacer = &qp->base.pacer;

	if (next.activity == QP_READY && pacer_is_congested(pacer) && pacer_needs_acks(pacer))
		next.activity = QP_PACED;
	return next;
}

struct qp_deadlines rc_deadlines(const struct qp *base)
{
	const struct rc_qp *qp = rc_qp(base);

	if (G_UNLIKELY(qp->requester.cursor && qp->requester.cursor->verb == VERB_READ))
		return reader_deadlines(qp);
	return deadlines_of(qp, requester_has_frames(qp));
}

static void time_out(struct qp *base, time_ps now)
{
	if (rc_qp(base)->requester.timer <= now)
		completer_time_out(rc_qp(base), now);
}

bool rc_emit(struct qp *base, struct burst *burst)
{
	struct rc_qp *qp = rc_qp(base);

	if (!reply_has_responses(qp))
		return requester_emit(qp, burst);
	reply_emit_responses(qp, burst);
	return reply_has_responses(qp);
}

static bool emit_reply(struct qp *base, enum reply reply, struct burst *burst)
{
	struct rc_qp *qp = rc_qp(base);

	if (!(replies_ready(qp) >> reply & 1))
		return false;
	reply_emit(qp, reply, burst);
	return qp->responder.owed[reply];
}

/* Flattened, so that the parsed headers stay in registers. */
__attribute__((flatten)) static enum reception
receive(struct qp *base, const struct frame *frame, const struct packet *packet, bool ahead_of_time)
{
	struct roce_packet roce;

	if (G_UNLIKELY(roce_parse(frame, packet, base->port->full_icrc_check, base->port->payload,
	                          &roce) != ROCE_SOUND ||
	               roce.flags & OP_DETH))
		return RECEIVE_UNFIT;
	return rc_take_packet(base, &roce, ahead_of_time);
}

static uint8_t packet_kind(const uint8_t *bth)
{
	return packet_kind_as(bth[0], bth);
}

static void prefetch_work(const struct qp *base, bool sending_only)
{
	const struct rc_qp *qp = rc_qp(base);

	prefetch(qp->requester.cursor);
	if (sending_only)
		return;
	prefetch(qp->requester.head);
	prefetch(qp->responder.expectations.head);
}

static void init_with_feedback(struct qp *base, const struct qp_setup *setup)
{
	init(base, setup);
	feedback_init(rc_qp(base), setup->settings);
}

/* Frame by frame, as a trailer puts off the frames behind it. */
static bool emit_with_feedback(struct qp *base, struct burst *burst)
{
	unsigned room = burst->room;
	bool has_more;

	do {
		unsigned first = burst->count;
		time_ps start = burst->at;

		burst->room = MIN(room, first + 1);
		has_more = rc_emit(base, burst);
		burst->room = room;
		if (burst->count > first)
			feedback_add_to_data(rc_qp(base), burst, start);
	} while (has_more && burst_has_room(burst));
	return has_more;
}

static bool emit_reply_with_feedback(struct qp *base, enum reply reply, struct burst *burst)
{
	unsigned first = burst->count;
	time_ps start = burst->at;
	bool has_more = emit_reply(base, reply, burst);

	if (reply == REPLY_ACK && burst->count > first)
		feedback_add_to_ack(rc_qp(base), burst, start);
	return has_more;
}

static enum roce_verdict parse_with_feedback(const struct frame *frame, const struct packet *packet,
                                             bool read_payload, const struct payload *payload,
                                             struct roce_packet *out)
{
	enum roce_verdict verdict = roce_parse(frame, packet, read_payload, payload, out);
	unsigned offset = verdict == ROCE_SOUND ? feedback_offset(frame, packet) : 0;

	return offset && !feedback_is_sound(frame, offset) ? ROCE_BAD_FEEDBACK : verdict;
}

/* No frame is quiet, as each leaves its trailer for the next ACK. */
__attribute__((flatten)) static enum reception receive_with_feedback(struct qp *base,
                                                                     const struct frame *frame,
                                                                     const struct packet *packet,
                                                                     bool ahead_of_time)
{
	struct roce_packet roce;

	if (ahead_of_time)
		return RECEIVE_LATER;
	if (parse_with_feedback(frame, packet, base->port->full_icrc_check, base->port->payload,
	                        &roce) != ROCE_SOUND ||
	    roce.flags & OP_DETH)
		return RECEIVE_UNFIT;

	unsigned offset = feedback_offset(frame, packet);

	if (feedback_take(rc_qp(base), &roce, offset ? frame->data + offset : NULL))
		responder_notify(rc_qp(base), roce.flags & OP_RESPONSE, roce.time);
	return rc_take_packet(base, &roce, false) == RECEIVED_TOO_EARLY ? RECEIVED_TOO_EARLY
	                                                                : RECEIVED;
}

#define RC_OPERATIONS                                                                              \
	.overhead = {.data = BTH_BYTES + ICRC_BYTES,                                               \
	             .ack = BTH_BYTES + AETH_BYTES + ICRC_BYTES,                                   \
	             .write = RETH_BYTES,                                                          \
	             .immediate = IMMEDIATE_BYTES,                                                 \
	             .response = AETH_BYTES},                                                      \
	.clear = clear, .connect = connect_to, .post = post, .expect = expect,                     \
	.finish_early = finish_early, .halt = halt, .backlog = backlog, .deadlines = rc_deadlines, \
	.time_out = time_out, .packet_kind = packet_kind, .prefetch = prefetch_work,               \
	.skip = &rc_skip_ops

static const struct transport_ops rc_with_feedback = {
	RC_OPERATIONS,
	.qp_bytes = sizeof(struct feedback_qp),
	.init = init_with_feedback,
	.emit = emit_with_feedback,
	.emit_reply = emit_reply_with_feedback,
	.parse = parse_with_feedback,
	.receive = receive_with_feedback,
};

const struct transport_ops rc_transport = {
	RC_OPERATIONS,
	.qp_bytes = sizeof(struct rc_qp),
	.init = init,
	.emit = rc_emit,
	.emit_reply = emit_reply,
	.parse = roce_parse,
	.receive = receive,
	.receive_stream = stream_receive,
	.begin_stream = stream_begin,
	.with_feedback = &rc_with_feedback,
};
