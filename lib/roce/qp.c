/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/roles.h"
#include "roce/transport.h"
#include "roce/transports.h"

/* Unwrapped PSNs start here, so that one just behind the first is still positive. */
#define PSN_ORIGIN (UINT64_C(1) << 24)

void qp_init(struct qp *qp, const struct qp_setup *setup)
{
	const struct qp_settings *settings = &setup->settings;

	*qp = (struct qp){
		.port = setup->port,
		.data_class = settings->data_class,
		.renew = settings->renew,
		.renew_udp_port = settings->renew_udp_port,
		.counters = setup->counters,
		.local_number = settings->local.number,
		.local_key = settings->local.key,
		.udp_source_port = settings->udp_source_port,
		.requester.timer = TIME_NEVER,
		.responder =
			{
				.receives = UNLIMITED_RECEIVES,
				.window = setup->port->rx_reordering
	                                          ? g_new0(struct reorder_window, 1)
	                                          : NULL,
				.reads = setup->serves_reads ? g_new0(struct read_queue, 1) : NULL,
			},
	};
	header_template_init(&qp->headers, &setup->link, &setup->ip, settings);
	pacer_init(&qp->pacer, setup->port->cc.algorithm, setup->cc_port, setup->cc_state);
	qp_connect(qp, &settings->remote, settings->local.first_psn);
}

void qp_clear(struct qp *qp)
{
	g_free(qp->responder.window);
	g_free(qp->responder.reads);
}

void qp_connect(struct qp *qp, const struct qp_identity *remote, uint32_t first_psn)
{
	struct requester *requester = &qp->requester;
	uint64_t psn = PSN_ORIGIN + (first_psn & PSN_MASK), shift = psn - requester->unacked;

	/* Work may have been posted while the connection was being made. */
	for (struct work *work = requester->head; work; work = work->next) {
		work->first += shift;
		work->end += shift;
	}
	requester->posted += shift;
	requester->unacked = requester->sent = psn;
	requester_seek(qp, psn);
	qp->remote_number = remote->number;
	qp->remote_address = remote->address;
	qp->remote_key = remote->key;
	qp->responder.expected = PSN_ORIGIN + (remote->first_psn & PSN_MASK);
	header_template_set_peer(&qp->headers, remote->number, qp->udp_source_port);
}

void qp_address_generation(const struct qp *qp, struct header_template *headers, uint8_t generation)
{
	uint16_t udp_port = qp->udp_source_port;

	if (qp->renew_udp_port && generation)
		udp_port = (uint16_t)(EPHEMERAL_PORTS |
		                      hash_mix((uint64_t)udp_port << 8 | generation));
	header_template_set_peer(
		headers, qp->remote_number | (uint32_t)generation << QP_GENERATION_SHIFT, udp_port);
}

void qp_halt(struct qp *qp, enum qp_failure reason)
{
	struct requester *requester = &qp->requester;

	if (qp->halted)
		return;
	qp->halted = true;
	qp->failure = reason;
	/* Messages that were begun have failed; so has the first, if none could be. */
	for (struct work *work = requester->head; work && reason != QP_HEALTHY; work = work->next) {
		uint64_t begun = MAX(requester->sent, requester->unacked + 1);

		if (work->first >= begun)
			break;
		qp->counters->source.messages_failed +=
			messages_before(qp, work, MIN(begun, work->end) - 1) + 1 -
			messages_before(qp, work, MAX(requester->unacked, work->first));
	}
	requester->head = requester->tail = requester->cursor = NULL;
	requester->timer = TIME_NEVER;
	qp->responder.head = qp->responder.tail = NULL;
	if (qp->responder.reads)
		qp->responder.reads->count = 0;
}

void qp_receive(struct qp *qp, const struct roce_packet *packet)
{
	if (packet->flags & OP_CNP) {
		qp->counters->source.cnp_rx++;
		pacer_on_cnp(&qp->pacer, packet->time);
		return;
	}
	if (packet->opcode != OPCODE_ACKNOWLEDGE) {
		qp->counters->destination.frames_rx++;
		qp->counters->destination.bytes_rx += packet->frame_bytes;
		if (qp->renew)
			qp->responder.generation =
				(uint8_t)(packet->qp_number >> QP_GENERATION_SHIFT);
		if (packet->congested)
			responder_note_congestion(qp, packet->time);
	}
	if (packet->flags & OP_REQUEST)
		responder_receive(qp, packet);
	else
		completer_receive(qp, packet);
}

void qp_emit(struct qp *qp, struct burst *burst)
{
	struct pacer *pacer = &qp->pacer;
	unsigned first = burst->count, room = burst->room;
	uint64_t bytes = burst->bytes;
	time_ps start = burst->at;

	pacer_catch_up(pacer, start);
	if (pacer->gap) {
		if (pacer_due(pacer) > start) {
			pacer->now = time_max(pacer->now, start);
			return;
		}
		burst->room = first + 1;
	}
	if (qp_has_responses(qp))
		reply_emit_responses(qp, burst);
	else if (qp->requester.not_before <= start)
		requester_emit(qp, burst);
	burst->room = room;

	unsigned frames = burst->count - first;

	bytes = burst->bytes - bytes;
	qp->counters->source.frames_tx += frames;
	qp->counters->source.bytes_tx += bytes;
	if (frames)
		pacer_on_send(pacer, start, (uint32_t)bytes + frames * PREAMBLE_GAP_BYTES);
}

time_ps qp_due(const struct qp *qp)
{
	time_ps paced = qp->pacer.gap ? pacer_wake(&qp->pacer) : 0;

	if (qp_has_responses(qp))
		return paced;
	if (requester_can_send(qp))
		return time_max(paced, qp->requester.not_before);
	/* A window may open by the algorithm's timer alone. */
	return qp->requester.cursor && qp->pacer.window < NO_WINDOW ? qp->pacer.cc.deadline
	                                                            : TIME_NEVER;
}

const struct transport_ops rc_transport = {
	.overhead = {.data = BTH_BYTES + ICRC_BYTES,
                     .ack = BTH_BYTES + AETH_BYTES + ICRC_BYTES,
                     .write = RETH_BYTES,
                     .immediate = IMMEDIATE_BYTES,
                     .response = AETH_BYTES},
};
