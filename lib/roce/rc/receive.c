/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/receive.h"

#include "roce/rc/completer.h"
#include "roce/rc/responder.h"

static inline void count_data(struct qp *base, const struct roce_packet *packet)
{
	base->counters->destination.frames_rx++;
	base->counters->destination.bytes_rx += packet->frame_bytes;
}

static void take_cnp(struct rc_qp *qp, time_ps now)
{
	qp->base.counters->source.cnp_rx++;
	pacer_on_cnp(&qp->base.pacer, now);
	/* The reader leaves it to this end to slow the responses, which are all that it sent. */
	if (qp->reads && qp->reads->responses.accepted && !qp->requester.tail &&
	    pacer_needs_acks(&qp->base.pacer))
		qp_halt(&qp->base, QP_READS_NOT_SLOWED);
}

enum reception rc_take_packet(struct qp *base, const struct roce_packet *packet, bool ahead_of_time)
{
	struct rc_qp *qp = rc_qp(base);

	if (responder_take_quietly(qp, packet)) {
		bool is_padded = packet->bth[1] >> 4 & 3;

		count_data(base, packet);
		return packet->flags & OP_FIRST || is_padded ? RECEIVED_QUIETLY
		                                             : RECEIVED_IN_STREAM;
	}
	if (ahead_of_time)
		return RECEIVE_LATER;
	if (packet->flags & OP_CNP) {
		take_cnp(qp, packet->time);
		return RECEIVED;
	}
	if (packet->opcode != OPCODE_ACKNOWLEDGE) {
		count_data(base, packet);
		if (base->renew)
			qp->responder.generation =
				(uint8_t)(packet->qp_number >> QP_GENERATION_SHIFT);
		if (packet->congested)
			responder_note_congestion(qp, packet->flags & OP_RESPONSE, packet->time);
	}
	if (packet->flags & OP_REQUEST)
		return responder_receive(qp, packet) ? RECEIVED : RECEIVED_TOO_EARLY;
	completer_receive(qp, packet);
	return RECEIVED;
}

G_ALWAYS_INLINE static inline enum reception
receive_as(uint8_t opcode, struct qp *base, const struct frame *frame, bool ahead_of_time)
{
	struct packet packet;
	struct roce_packet roce;

	packet_parse_plain_roce(frame, &packet);
	if (G_UNLIKELY(!roce_has_bth(frame, &packet) ||
	               roce_parse_as(opcode, frame, &packet, base->port->full_icrc_check,
	                             base->port->payload, &roce) != ROCE_SOUND))
		return RECEIVE_UNFIT;
	return rc_take_packet(base, &roce, ahead_of_time);
}

/* The usual opcodes each get a copy of the general code, with constant offsets and flags. */
__attribute__((flatten)) enum reception rc_receive_plain(struct qp *base, const struct frame *frame,
                                                         bool ahead_of_time)
{
	uint8_t opcode = frame->data[PLAIN_ROCE_BTH];

	if (opcode == OPCODE_WRITE_MIDDLE)
		return receive_as(OPCODE_WRITE_MIDDLE, base, frame, ahead_of_time);
	if (opcode == OPCODE_WRITE_FIRST)
		return receive_as(OPCODE_WRITE_FIRST, base, frame, ahead_of_time);
	if (opcode == OPCODE_WRITE_LAST)
		return receive_as(OPCODE_WRITE_LAST, base, frame, ahead_of_time);
	if (opcode == OPCODE_ACKNOWLEDGE)
		return receive_as(OPCODE_ACKNOWLEDGE, base, frame, ahead_of_time);

	struct packet packet;

	packet_parse_plain_roce(frame, &packet);
	return base->transport->receive(base, frame, &packet, ahead_of_time);
}
