/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/reply.h"

#include "roce/mrc/build.h"
#include "roce/mrc/responder.h"

/* A reply takes the entropy of its frame, so that replies spread over the paths as frames do. */
static struct mrc_head head_for(const struct mrc_qp *qp, enum mrc_opcode opcode,
                                const struct reply_trigger *trigger, uint32_t psn)
{
	const struct roce_settings *port = qp->base.port;

	return (struct mrc_head){.entropy = trigger->entropy,
	                         .psn = psn,
	                         .pkey = (uint16_t)qp->settings->control_pkey,
	                         .traffic_class =
	                                 opcode == MRC_NACK ? port->nak_class : port->ack_class,
	                         .opcode = opcode,
	                         .flags = trigger->retransmitted ? BTH_RETRANSMITTED : 0};
}

static struct mrc_echo echo_of(const struct mrc_qp *qp, const struct reply_trigger *trigger)
{
	uint32_t port = trigger->entropy.source_port, label = trigger->entropy.flow_label;
	uint16_t requester = (uint16_t)qp->remote_number, own = (uint16_t)qp->base.local_number;
	bool requester_first = qp->settings->context_order == CONTEXT_REQUESTER_FIRST;

	return (struct mrc_echo){
		.entropy = qp->settings->entropy_order == ENTROPY_PORT_FIRST ? port << 16 | label
	                                                                     : label << 16 | port,
		.source_context = requester_first ? requester : own,
		.destination_context = requester_first ? own : requester,
		.timestamp = trigger->timestamp,
	};
}

/* Successive bitmaps walk up the window (7.5.2.2). */
static uint64_t take_bitmap_base(struct mrc_responder *responder)
{
	uint64_t cumulative = responder->expected - 1,
		 base = MAX(responder->unreported, cumulative);

	if (base + SACK_BITMAP_PSNS >= responder->highest)
		base = MAX(responder->highest - SACK_BITMAP_PSNS, cumulative);
	responder->unreported = base + SACK_BITMAP_PSNS;
	return base;
}

static void emit_sack(struct mrc_qp *qp, const struct reply_trigger *trigger, struct burst *burst)
{
	struct mrc_responder *responder = &qp->responder;
	uint64_t cumulative = responder->expected - 1, base = take_bitmap_base(responder);
	int32_t offset = trigger->is_probe ? (int32_t)trigger->psn
	                                   : MAX(psn_distance(trigger->psn, cumulative), INT16_MIN);
	struct mrc_head head = head_for(qp, MRC_SACK, trigger, (uint32_t)cumulative);
	struct mrc_sack sack = {
		.echo = echo_of(qp, trigger),
		.bitmap = mrc_responder_bitmap(qp, base),
		.cumulative_psn = (uint32_t)cumulative,
		.received_units =
			(responder->received_bytes + RECEIVED_UNIT_BYTES - 1) / RECEIVED_UNIT_BYTES,
		.trigger_offset = (int16_t)offset,
		.bitmap_offset = (int16_t)(base - cumulative),
		.out_of_order = responder->held,
		.advice = trigger->marked ? SACK_SKIP_ONCE : SACK_PATH_GOOD,
		.answers_probe = trigger->is_probe,
	};

	rare_counters(qp->base.counters)->destination.sack_tx++;
	mrc_build_sack(&qp->base.headers, &head, &sack, burst);
}

static void emit_nack(struct mrc_qp *qp, struct burst *burst)
{
	struct reply_trigger trigger = trigger_queue_take(&qp->responder.nacks);
	struct mrc_head head = head_for(qp, MRC_NACK, &trigger, trigger.psn);
	struct mrc_nack nack = {echo_of(qp, &trigger), trigger.psn, trigger.trimmed_udp_bytes,
	                        trigger.nack_reason};

	rare_counters(qp->base.counters)->destination.nack_tx++;
	mrc_build_nack(&qp->base.headers, &head, &nack, burst);
}

static void emit_aeth(struct mrc_qp *qp, uint8_t syndrome, uint64_t psn, uint8_t traffic_class,
                      struct burst *burst)
{
	struct mrc_head head = {.entropy = qp->responder.entropy,
	                        .psn = (uint32_t)psn,
	                        .pkey = DEFAULT_PKEY,
	                        .traffic_class = traffic_class,
	                        .opcode = MRC_ACKNOWLEDGE};

	mrc_build_ack(&qp->base.headers, &head, aeth_word(syndrome, qp->responder.messages), burst);
}

/* A probe's answer with no transport ACK before it would say that the ACK was lost. */
static bool ack_goes_first(const struct mrc_responder *responder)
{
	return responder->owes_ack && trigger_at(&responder->sacks, 0)->is_probe;
}

void mrc_reply_emit(struct mrc_qp *qp, enum reply reply, struct burst *burst)
{
	struct mrc_responder *responder = &qp->responder;
	const struct roce_settings *port = qp->base.port;

	if (reply == REPLY_NAK && responder->nacks.count) {
		emit_nack(qp, burst);
	} else if (reply == REPLY_NAK) {
		rare_counters(qp->base.counters)->destination.nack_tx++;
		emit_aeth(qp, responder->nak_syndrome, responder->expected, port->nak_class, burst);
		responder->nak_syndrome = 0;
	} else if (responder->sacks.count && !ack_goes_first(responder)) {
		struct reply_trigger trigger = trigger_queue_take(&responder->sacks);

		emit_sack(qp, &trigger, burst);
	} else if (responder->owes_plain_sack && !responder->sacks.count) {
		responder->owes_plain_sack = false;
		emit_sack(qp, &responder->plain, burst);
	} else {
		responder->owes_ack = false;
		qp->base.counters->destination.ack_tx++;
		emit_aeth(qp, SYNDROME_ACK_NO_CREDITS, responder->expected - 1, port->ack_class,
		          burst);
	}
}
