/* SPDX-License-Identifier: BSD-3-Clause */
/* Multipath Reliable Connection's table of operations, each handed to the role that it concerns. */

#include "roce/mrc/build.h"
#include "roce/mrc/completer.h"
#include "roce/mrc/loss.h"
#include "roce/mrc/parse.h"
#include "roce/mrc/reply.h"
#include "roce/mrc/responder.h"
#include "roce/mrc/stream.h"
#include "roce/skip.h"

static void init(struct qp *base, const struct qp_setup *setup)
{
	const struct qp_settings *settings = setup->settings;
	struct mrc_qp *qp = mrc_qp(base);
	struct mrc_requester *requester = &qp->requester;
	uint32_t udp_bytes = UDP_BYTES + base->transport->overhead.data + settings->mtu;

	qp->settings = base->port->mrc;
	qp->local_key = settings->local.key;
	if (settings->received)
		mrc_responder_resume(qp, settings->received);
	requester->timer = TIME_NEVER;
	requester->smoothed_rtt = requester->idle_rtt = base->port->idle_rtt;
	requester->largest_frame_bytes = NOMINAL_HEADER_BYTES + udp_bytes + IMMEDIATE_BYTES;
	requester->frame_wire_bytes = frame_wire_bytes(base->headers.bth - UDP_BYTES + udp_bytes);
	requester->frame_time = time_for_bytes(
		byte_time_at(base->pacer.profile->port.line_rate_bps), requester->frame_wire_bytes);
	qp->icrc_terms = mrc_icrc_terms(settings->mtu, qp->settings->timestamps);
	mrc_adapt_template(&base->headers, base->data_class, (uint16_t)qp->settings->udp_port,
	                   qp->settings->timestamps);
	paths_init(&qp->paths, qp->settings, settings->udp_source_port,
	           (uint64_t)settings->local.first_psn << 32 | settings->local.number,
	           setup->paths);
}

static void clear(struct qp *base)
{
	g_free(mrc_qp(base)->requester.board.frames);
	mrc_responder_clear(&mrc_qp(base)->responder);
}

/* MRC has no connection manager, so this comes before any work. */
static void connect_to(struct qp *base, const struct qp_identity *remote, uint32_t first_psn)
{
	struct mrc_qp *qp = mrc_qp(base);
	struct mrc_requester *requester = &qp->requester;
	struct mrc_responder *responder = &qp->responder;

	requester->completed = requester->board.unacked = requester->board.next =
		PSN_ORIGIN + (first_psn & PSN_MASK);
	responder->expected = PSN_ORIGIN + (remote->first_psn & PSN_MASK);
	responder->highest = responder->unreported = responder->expected - 1;
	qp->remote_address = remote->address;
	qp->remote_key = remote->key;
	qp->remote_number = remote->number;
}

static void post(struct qp *base, struct work *work, time_ps now)
{
	mrc_requester_post(mrc_qp(base), work, now);
}

static bool expect(struct qp *base, struct work *work)
{
	struct mrc_responder *responder = &mrc_qp(base)->responder;

	return expectations_add(&responder->expectations, work, responder->messages);
}

static void finish_early(struct qp *base, time_ps now)
{
	struct mrc_qp *qp = mrc_qp(base);

	mrc_requester_cut_short(qp);
	mrc_completer_retire(qp, now);
	if (!base->halted && mrc_lacks_only_ack(qp) && qp->requester.timer == TIME_NEVER)
		mrc_start_timer(qp, now);
}

static void halt(struct qp *base)
{
	mrc_completer_halt(mrc_qp(base));
	mrc_qp(base)->responder.expectations.head = NULL;
}

static struct qp_deadlines deadlines(const struct qp *base)
{
	const struct mrc_qp *qp = mrc_qp(base);
	const struct pacer *pacer = &base->pacer;
	struct qp_deadlines next = {TIME_NEVER, qp->requester.timer,
	                            mrc_replies_ready(&qp->responder), QP_AWAITS_WORK};

	if (!qp->requester.head)
		return next;

	bool has_frames = mrc_has_frames(qp);

	if (has_frames && mrc_window_is_open(qp)) {
		next.send = time_max(pacer->gap ? pacer_wake(pacer) : 0, base->not_before);
		next.activity = QP_READY;
	} else {
		/* A window may open by the algorithm's timer alone. */
		next.send = has_frames ? pacer_deadline(pacer) : TIME_NEVER;
		next.timer = time_min(next.timer, mrc_tail_probe_time(qp));
		next.activity = has_frames ? QP_AWAITS_WINDOW : QP_AWAITS_ACK;
	}
	if (G_UNLIKELY(mrc_probe_is_due(qp)))
		next.send = 0;
	return next;
}

static enum qp_backlog backlog(const struct qp *base)
{
	if (!mrc_qp(base)->requester.head)
		return BACKLOG_NONE;

	struct qp_deadlines next = deadlines(base);

	return next.send == TIME_NEVER && next.timer == TIME_NEVER ? BACKLOG_UNTIMED
	                                                           : BACKLOG_UNACKNOWLEDGED;
}

static void time_out(struct qp *base, time_ps now)
{
	struct mrc_qp *qp = mrc_qp(base);

	if (qp->requester.timer <= now)
		mrc_time_out(qp, now);
	else if (deadlines(base).timer <= now)
		qp->requester.tail_probe_due = true;
}

__attribute__((flatten)) static bool emit(struct qp *base, struct burst *burst)
{
	return !base->halted && mrc_requester_emit(mrc_qp(base), burst);
}

static bool emit_probe(struct qp *base, struct burst *burst)
{
	struct mrc_qp *qp = mrc_qp(base);

	if (!mrc_probe_is_due(qp) || !qp->requester.head)
		return false;
	mrc_requester_emit_probe(qp, burst);
	return true;
}

__attribute__((flatten)) static bool emit_reply(struct qp *base, enum reply reply,
                                                struct burst *burst)
{
	struct mrc_qp *qp = mrc_qp(base);

	if (!(mrc_replies_ready(&qp->responder) >> reply & 1))
		return false;
	mrc_reply_emit(qp, reply, burst);
	return mrc_replies_ready(&qp->responder) >> reply & 1;
}

/* The DSCP alone tells, before any length or checksum is believed (7.5.3). */
static inline bool is_trimmed(const struct qp *base, const struct frame *frame,
                              const struct packet *packet)
{
	return has_trimmed_dscp(base->port, packet) &&
	       mrc_opcode_is_write(frame->data[packet->l4 + UDP_BYTES]);
}

G_GNUC_NO_INLINE static enum reception receive_trimmed(struct mrc_qp *qp, const struct frame *frame,
                                                       const struct packet *packet)
{
	if (!mrc_trimmed_is_sound(frame, packet))
		return RECEIVED_BAD_TRIM;
	mrc_responder_take_trimmed(qp, frame, packet);
	return RECEIVED_TRIMMED;
}

static enum reception receive_control(struct mrc_qp *qp, const struct frame *frame,
                                      const struct packet *packet, const struct roce_packet *roce)
{
	if (roce->opcode == MRC_SACK)
		return mrc_completer_take_sack(qp, roce) ? RECEIVED : RECEIVED_BAD_SACK;
	if (roce->opcode == MRC_NACK)
		return mrc_completer_take_nack(qp, roce) ? RECEIVED : RECEIVED_BAD_SACK;
	if (roce->opcode == MRC_PROBE)
		mrc_responder_take_probe(qp, frame, packet, roce);
	else
		mrc_completer_take_aeth(qp, roce);
	return RECEIVED;
}

/* Flattened, so that the parsed headers stay in registers. */
__attribute__((flatten)) static enum reception
receive(struct qp *base, const struct frame *frame, const struct packet *packet, bool ahead_of_time)
{
	struct mrc_qp *qp = mrc_qp(base);
	struct roce_packet roce;

	if (G_UNLIKELY(is_trimmed(base, frame, packet)))
		return ahead_of_time ? RECEIVE_LATER : receive_trimmed(qp, frame, packet);
	if (G_UNLIKELY(mrc_parse(frame, packet, base->port->full_icrc_check, base->port->payload,
	                         &roce) != ROCE_SOUND ||
	               roce.flags & OP_DETH))
		return RECEIVE_UNFIT;
	if (roce.flags & OP_REQUEST)
		return mrc_responder_receive(qp, frame, packet, &roce, ahead_of_time);
	return ahead_of_time ? RECEIVE_LATER : receive_control(qp, frame, packet, &roce);
}

/* To an impairment, a SACK is an ACK and a NACK is a NAK. A probe is nothing that it can name. */
static uint8_t packet_kind(const uint8_t *bth)
{
	if (bth[0] == MRC_SACK)
		return PACKET_ACK;
	if (bth[0] == MRC_NACK)
		return PACKET_NAK;
	if (bth[0] == MRC_ACKNOWLEDGE || mrc_opcode_is_write(bth[0]))
		return packet_kind_as(bth[0] & ~MRC_OPCODE_MASK, bth);
	return 0;
}

#define MRC_OPERATIONS(tseth_bytes)                                                             \
	.overhead = {.data = BTH_BYTES + METH_BYTES + (tseth_bytes) + RETH_BYTES + ICRC_BYTES,  \
	             .ack = BTH_BYTES + SETH_BYTES + ICRC_BYTES,                                \
	             .immediate = IMMEDIATE_BYTES},                                             \
	.qp_bytes = sizeof(struct mrc_qp), .timer_may_shorten = true, .init = init,             \
	.clear = clear, .connect = connect_to, .post = post, .expect = expect,                  \
	.finish_early = finish_early, .halt = halt, .backlog = backlog, .deadlines = deadlines, \
	.time_out = time_out, .emit = emit, .emit_probe = emit_probe, .emit_reply = emit_reply, \
	.parse = mrc_parse, .receive = receive, .receive_stream = mrc_stream_receive,           \
	.begin_stream = mrc_stream_begin, .packet_kind = packet_kind, .skip = &mrc_skip_ops

const struct transport_ops mrc_transport = {MRC_OPERATIONS(0)};
const struct transport_ops mrc_transport_with_timestamps = {MRC_OPERATIONS(TSETH_BYTES)};
