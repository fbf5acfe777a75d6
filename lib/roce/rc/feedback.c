/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/feedback.h"

G_STATIC_ASSERT(FEEDBACK_MAX_HOPS == ROCEMU_CC_MAX_HOPS);
/* A frame is stored whole if its payload is no longer than its trailer. */
G_STATIC_ASSERT(FRAME_HEAD_BYTES + FEEDBACK_MAX_BYTES + FRAME_TAIL_MAX_BYTES <=
                FRAME_CM_HEAD_BYTES);

static struct feedback *feedback_of(struct rc_qp *qp)
{
	return &CONTAINER_OF(qp, struct feedback_qp, rc)->feedback;
}

static uint32_t wire_time(time_ps time)
{
	return (uint32_t)(time / PS_PER_NS);
}

static void *receiver_state(const struct rc_qp *qp)
{
	return qp->base.pacer.control->state + qp->base.port->cc.receiver_offset;
}

static void restart_receiver(struct rc_qp *qp)
{
	const struct cc_choice *cc = &qp->base.port->cc;

	if (cc->has_receiver)
		memset(receiver_state(qp), 0, cc->algorithm->receiver_state_size);
	feedback_of(qp)->receiver_word = 0;
}

void feedback_init(struct rc_qp *qp, const struct qp_settings *settings)
{
	feedback_of(qp)->has_lost_total = settings->received;
	qp->base.pacer.takes_feedback = true;
	restart_receiver(qp);
}

/* Take the burst's last frame back, and send it again with a trailer. Returns its place. */
static uint8_t *lengthen_last(const struct rc_qp *qp, struct burst *burst, time_ps start,
                              unsigned bytes)
{
	const struct header_template *headers = &qp->base.headers;
	struct frame *frame = &burst->frames[--burst->count];
	unsigned udp = headers->bth - UDP_BYTES, end = udp + load_be16(frame->data + udp + 4);

	burst->at = start;
	burst->bytes -= frame_counted_bytes(frame->length);

	uint8_t *trailer = feedback_append(frame, end, bytes, payload_pattern(headers->payload));

	burst_commit(burst);
	return trailer;
}

void feedback_add_to_data(struct rc_qp *qp, struct burst *burst, time_ps start)
{
	unsigned room = qp->base.port->cc.telemetry_hops;
	bool is_timed = qp->requester.timed_at == burst->at;

	if (burst->frames[burst->count - 1].data[qp->base.headers.bth] == OPCODE_READ_REQUEST)
		return;
	feedback_begin(lengthen_last(qp, burst, start, FEEDBACK_BYTES(room)), room,
	               wire_time(burst->handed_over ?: start));
	if (is_timed)
		qp->requester.timed_at = burst->at;
}

void feedback_add_to_ack(struct rc_qp *qp, struct burst *burst, time_ps start)
{
	const struct feedback *feedback = feedback_of(qp);
	unsigned bytes = feedback_bytes(feedback->echo);

	if (load_be16(feedback->echo) != FEEDBACK_MAGIC)
		return;

	uint8_t *trailer = memcpy(lengthen_last(qp, burst, start, bytes), feedback->echo, bytes);

	trailer[FEEDBACK_KIND] = FEEDBACK_ECHO;
	store_be16(trailer + FEEDBACK_MARKS, feedback->marks_received);
	store_be32(trailer + FEEDBACK_RECEIVER_WORD, feedback->receiver_word);
}

static uint32_t read_hops(const uint8_t *trailer, struct rocemu_cc_hop *hops)
{
	unsigned count = trailer ? feedback_hop_count(trailer) : 0;

	for (unsigned i = 0; i < count; i++) {
		struct feedback_hop hop = feedback_hop_at(trailer, i);

		hops[i] = (struct rocemu_cc_hop){hop.speed_bps, hop.queue_bytes, hop.time_ns,
		                                 hop.wire_bytes};
	}
	return count;
}

static bool call_receiver(struct rc_qp *qp, const struct roce_packet *packet,
                          const uint8_t *trailer)
{
	const struct pacer_profile *profile = qp->base.pacer.profile;
	struct feedback *feedback = feedback_of(qp);
	struct rocemu_cc_hop hops[ROCEMU_CC_MAX_HOPS];
	const struct rocemu_cc_frame frame = {
		.payload_bytes = packet->payload_bytes,
		.marked = packet->congested,
		.ends_message = !!(packet->flags & OP_LAST),
		.hop_count = read_hops(trailer, hops),
		.hops = hops,
	};

	/* A renewing QP's next generation is a fresh QP to its receiver too. */
	if (qp->base.renew && packet->qp_number >> QP_GENERATION_SHIFT != qp->responder.generation)
		restart_receiver(qp);

	struct rocemu_cc_receiver receiver = {.port = &profile->port,
	                                      .state = receiver_state(qp),
	                                      .port_state = profile->receivers_state,
	                                      .word = feedback->receiver_word};

	profile->algorithm->on_receive(&receiver, packet->time, &frame);
	feedback->receiver_word = receiver.word;
	return receiver.send_cnp;
}

bool feedback_take(struct rc_qp *qp, const struct roce_packet *packet, const uint8_t *trailer)
{
	struct feedback *feedback = feedback_of(qp);

	feedback->arrived = trailer;
	if (packet->flags & OP_RESPONSE) {
		feedback->response_marks += packet->congested;
	} else if (packet->flags & (OP_SEND | OP_WRITE)) {
		feedback->marks_received += packet->congested;
		if (trailer && !feedback->has_lost_total)
			memcpy(feedback->echo, trailer, feedback_bytes(trailer));
	} else {
		return false;
	}
	return qp->base.port->cc.has_receiver && call_receiver(qp, packet, trailer);
}

static void read_echo(struct feedback *feedback, time_ps now, struct rocemu_cc_ack *ack)
{
	const uint8_t *echo = feedback->arrived;
	uint16_t marks = load_be16(echo + FEEDBACK_MARKS);
	/* On the wall clock, an ACK may be stamped before its frame was handed over. */
	int32_t elapsed = (int32_t)(wire_time(now) - load_be32(echo + FEEDBACK_TIME));

	ack->echo_rtt = (time_ps)MAX(elapsed, 0) * PS_PER_NS;
	ack->receiver_word = load_be32(echo + FEEDBACK_RECEIVER_WORD);
	ack->marked_frames += (uint16_t)(marks - feedback->marks_echoed);
	feedback->marks_echoed = marks;
}

void feedback_report_ack(struct rc_qp *qp, time_ps now, struct rocemu_cc_ack *ack)
{
	struct feedback *feedback = feedback_of(qp);
	const uint8_t *trailer = feedback->arrived;
	struct rocemu_cc_hop hops[ROCEMU_CC_MAX_HOPS];

	ack->marked_frames = feedback->response_marks;
	feedback->response_marks = 0;
	if (trailer) {
		ack->has_feedback = true;
		ack->path = load_be16(trailer + FEEDBACK_PATH);
		ack->hop_count = read_hops(trailer, hops);
		ack->hops = hops;
		if (trailer[FEEDBACK_KIND] == FEEDBACK_ECHO)
			read_echo(feedback, now, ack);
		else /* a READ response, for which this end is the receiver too */
			ack->receiver_word = feedback->receiver_word;
	}
	pacer_on_ack(&qp->base.pacer, now, ack);
	ack->hops = NULL;
}
