/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/reply.h"

void reply_emit(struct rc_qp *qp, enum reply reply, struct burst *burst)
{
	struct responder *responder = &qp->responder;
	struct compact_counters *counters = qp->base.counters;
	struct segment segment = {.opcode = OPCODE_ACKNOWLEDGE};

	responder->owed[reply]--;
	if (reply == REPLY_ACK) {
		counters->destination.ack_tx++;
		segment.traffic_class = qp->base.port->ack_class;
		segment.psn_word = responder->ack_psn;
		segment.aeth = aeth_word(SYNDROME_ACK_NO_CREDITS, responder->ack_msn);
	} else if (reply == REPLY_NAK) {
		rare_counters(counters)->destination.nack_tx++;
		segment.traffic_class = qp->base.port->nak_class;
		segment.psn_word = responder->nak_psn;
		segment.aeth = aeth_word(responder->nak_syndrome, (uint32_t)responder->messages);
	} else {
		counters->destination.cnp_tx++;
		segment.opcode = OPCODE_CONGESTION_NOTIFICATION;
		segment.traffic_class = qp->base.port->cnp_class;
	}
	if (qp->base.renew) {
		/* The peer's requests renew independently of this end's. */
		struct header_template headers = qp->base.headers;

		address_generation(qp, &headers, responder->generation);
		header_template_emit(&headers, &segment, burst);
	} else {
		header_template_emit(&qp->base.headers, &segment, burst);
	}
}

/* Returns the frames that it added. */
static uint32_t emit_response(struct rc_qp *qp, const struct read *read, struct burst *burst)
{
	static const uint8_t opcodes[] = {[OP_FIRST] = OPCODE_RESPONSE_FIRST,
	                                  [OP_LAST] = OPCODE_RESPONSE_LAST,
	                                  [OP_ONLY] = OPCODE_RESPONSE_ONLY};
	uint32_t following = frames_for(qp, read->bytes) - 1;

	if (read->begun && following)
		return header_template_emit_middles(&qp->base.headers, OPCODE_RESPONSE_MIDDLE,
		                                    (uint32_t)read->psn, following, burst);

	struct segment segment = {
		.opcode = opcodes[(read->begun ? 0 : OP_FIRST) | (following ? 0 : OP_LAST)],
		.traffic_class = qp->base.data_class,
		.psn_word = read->psn & PSN_MASK,
		.payload_bytes = MIN(read->bytes, qp->base.headers.mtu),
		.aeth = aeth_word(SYNDROME_ACK_NO_CREDITS, read->msn),
	};

	header_template_emit(&qp->base.headers, &segment, burst);
	return 1;
}

/* A repeated request may ask for responses that the first never got as far as. */
static uint64_t count_repeats(struct read_resource *resource, uint64_t psn, uint32_t frames)
{
	uint64_t fresh_end = CLAMP(psn + frames, resource->unsent, resource->end);
	uint64_t fresh = fresh_end - MIN(MAX(psn, resource->unsent), fresh_end);

	resource->unsent = fresh_end;
	return frames - fresh;
}

void reply_emit_responses(struct rc_qp *qp, struct burst *burst)
{
	struct read_responses *responses = &qp->reads->responses;

	while (responses->count && burst_has_room(burst)) {
		struct read *read = &responses->queue[responses->first];
		uint32_t frames = emit_response(qp, read, burst);

		count_retransmitted(
			qp->base.counters,
			count_repeats(&responses->resources[read->resource], read->psn, frames));
		read->begun = true;
		read->psn += frames;
		read->bytes -= MIN(read->bytes, frames * qp->base.headers.mtu);
		if (!read->bytes) {
			responses->first = (responses->first + 1) % MAX_READS;
			responses->count--;
		}
	}
}
