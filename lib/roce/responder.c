/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/roles.h"

#define MAX_OWED 64       /* replies of one kind; beyond this, the latest speaks for the rest */
#define RNR_TIMER_CODE 12 /* 0.64 ms, as verbs programs commonly ask */

static void owe(struct responder *responder, enum reply reply)
{
	responder->owed[reply] += responder->owed[reply] < MAX_OWED;
}

static void owe_ack(struct responder *responder)
{
	responder->ack_psn = (responder->expected - 1) & PSN_MASK;
	responder->ack_msn = responder->messages & PSN_MASK;
	owe(responder, REPLY_ACK);
}

static void owe_nak(struct responder *responder, uint8_t syndrome)
{
	responder->nak_sent = true;
	responder->nak_psn = responder->expected & PSN_MASK;
	responder->nak_syndrome = syndrome;
	responder->owed[REPLY_NAK] = 1;
}

void responder_note_congestion(struct qp *qp, time_ps now)
{
	qp->counters->destination.ecn_ce_rx++;
	if (qp->port->cc.sends_cnps && now >= qp->responder.next_cnp) {
		qp->responder.next_cnp = now + qp->port->cc.cnp_interval;
		owe(&qp->responder, REPLY_CNP);
	}
}

bool qp_expect(struct qp *qp, struct work *work)
{
	struct responder *responder = &qp->responder;

	responder->awaited += work_messages(work);
	if (responder->awaited <= responder->messages && !responder->head)
		return true;
	work->end = responder->awaited;
	work->next = NULL;
	*(responder->head ? &responder->tail->next : &responder->head) = work;
	responder->tail = work;
	return false;
}

static void end_message(struct qp *qp)
{
	qp->responder.messages++;
	qp->counters->destination.messages_received++;
}

static void complete_expectations(struct responder *responder, time_ps now)
{
	struct work *work;

	while ((work = responder->head) && work->end <= responder->messages) {
		responder->head = work->next;
		work->done(work, now);
	}
}

static uint32_t dma_bytes(const struct roce_packet *packet)
{
	return load_be32(packet->bth + BTH_BYTES + 12);
}

/* Checks opcode order, lengths and the remote key. Returns a NAK's syndrome, or 0. */
static uint8_t check_request(const struct qp *qp, const struct roce_packet *packet)
{
	const struct responder *responder = &qp->responder;
	uint32_t mtu = qp->headers.mtu, bytes = packet->payload_bytes;
	bool last = packet->flags & OP_LAST;

	if (packet->flags & OP_FIRST ? responder->open : !(responder->open & packet->flags))
		return SYNDROME_INVALID_REQUEST;
	if (last ? bytes > mtu : bytes != mtu)
		return SYNDROME_INVALID_REQUEST;
	if (packet->flags & OP_RETH) {
		if (dma_bytes(packet) > MESSAGE_MAX_BYTES)
			return SYNDROME_INVALID_REQUEST;
		/* An empty message touches no memory. */
		if (dma_bytes(packet) && load_be32(packet->bth + BTH_BYTES + 8) != qp->local_key)
			return SYNDROME_ACCESS_ERROR;
	}
	if (packet->flags & OP_READ)
		return responder->reads && !bytes ? 0 : SYNDROME_INVALID_REQUEST;
	if (packet->flags & OP_WRITE) {
		uint32_t left =
			packet->flags & OP_FIRST ? dma_bytes(packet) : responder->write_left;

		if (left != UNKNOWN_LENGTH && (last ? bytes != left : bytes >= left))
			return SYNDROME_INVALID_REQUEST;
	}
	return 0;
}

static bool needs_receive(const struct roce_packet *packet)
{
	return packet->flags & (packet->flags & OP_SEND ? OP_FIRST : OP_IMMEDIATE);
}

static void queue_read(struct qp *qp, const struct roce_packet *packet, bool repeated)
{
	struct read_queue *queue = qp->responder.reads;

	queue->reads[(queue->first + queue->count++) % MAX_READS] =
		(struct read){.psn = packet->psn,
	                      .bytes = dma_bytes(packet),
	                      .msn = qp->responder.messages & PSN_MASK,
	                      .repeated = repeated};
}

/* The requester has gone back, so responses from that PSN on are stale. */
static void repeat_read(struct qp *qp, const struct roce_packet *packet)
{
	struct read_queue *queue = qp->responder.reads;

	if (!queue || dma_bytes(packet) > MESSAGE_MAX_BYTES ||
	    psn_distance(packet->psn + frames_for(qp, dma_bytes(packet)), qp->responder.expected) >
	            0)
		return;
	while (queue->count) {
		const struct read *last =
			&queue->reads[(queue->first + queue->count - 1) % MAX_READS];

		if (psn_distance(last->psn + frames_for(qp, last->bytes), packet->psn) <= 0)
			break;
		queue->count--;
	}
	if (queue->count < MAX_READS)
		queue_read(qp, packet, true);
}

static bool take_bit(uint64_t *bits, uint64_t psn)
{
	uint64_t *word = &bits[psn % RX_REORDER_WINDOW / 64], bit = UINT64_C(1) << psn % 64;
	bool was_set = *word & bit;

	*word &= ~bit;
	return was_set;
}

static void put_bit(uint64_t *bits, uint64_t psn, bool value)
{
	bits[psn % RX_REORDER_WINDOW / 64] |= (uint64_t)value << psn % 64;
}

/* Pass over the frames that came early and are now in order. True if one asked for an ACK. */
static bool release_held(struct qp *qp)
{
	struct responder *responder = &qp->responder;
	struct reorder_window *window = responder->window;
	bool ack = false;

	for (; take_bit(window->held, responder->expected); responder->expected++) {
		bool ends = take_bit(window->ends_message, responder->expected);

		responder->held--;
		responder->open = ends ? 0 : OP_SEND | OP_WRITE;
		responder->write_left = UNKNOWN_LENGTH;
		ack |= take_bit(window->asks_ack, responder->expected);
		if (ends)
			end_message(qp);
	}
	return ack;
}

static void take_early(struct qp *qp, const struct roce_packet *packet, uint32_t ahead)
{
	struct responder *responder = &qp->responder;
	struct qp_destination_counters *counters = &qp->counters->destination;
	uint64_t psn = responder->expected + ahead;

	if (responder->window && ahead < RX_REORDER_WINDOW && !(packet->flags & OP_READ) &&
	    responder->receives == UNLIMITED_RECEIVES) {
		bool again = take_bit(responder->window->held, psn);

		counters->duplicate_rx += again;
		counters->reordered_rx += !again;
		responder->held += !again;
		put_bit(responder->window->held, psn, true);
		put_bit(responder->window->ends_message, psn, packet->flags & OP_LAST);
		put_bit(responder->window->asks_ack, psn, packet->ack_request);
		return;
	}
	counters->reordered_rx++;
	/* One NAK for each gap, then silence until the missing frame comes. */
	if (!responder->nak_sent) {
		counters->frames_seq_error++;
		owe_nak(responder, SYNDROME_SEQUENCE_ERROR);
	}
}

static void take_in_order(struct qp *qp, const struct roce_packet *packet)
{
	struct responder *responder = &qp->responder;
	bool is_read = packet->flags & OP_READ, ack = packet->ack_request && !is_read;
	uint8_t refusal = check_request(qp, packet);

	if (G_UNLIKELY(refusal)) {
		owe_nak(responder, refusal);
		qp_halt(qp, QP_INVALID_REQUEST);
		return;
	}
	/* Repeated READs may fill the queue; the requester will ask again. */
	if (is_read && responder->reads->count == MAX_READS)
		return;
	if (responder->receives != UNLIMITED_RECEIVES && needs_receive(packet)) {
		if (!responder->receives) {
			owe_nak(responder, SYNDROME_RNR | RNR_TIMER_CODE);
			return;
		}
		responder->receives--;
	}
	responder->nak_sent = false;
	if (packet->flags & OP_FIRST)
		responder->write_left =
			packet->flags & OP_WRITE ? dma_bytes(packet) : UNKNOWN_LENGTH;
	if (responder->write_left != UNKNOWN_LENGTH)
		responder->write_left -= packet->payload_bytes;
	responder->open = packet->flags & OP_LAST ? 0 : packet->flags & (OP_SEND | OP_WRITE);
	responder->expected += is_read ? frames_for(qp, dma_bytes(packet)) : 1;
	if (packet->flags & OP_LAST)
		end_message(qp);
	if (is_read)
		queue_read(qp, packet, false);
	if (responder->held)
		ack |= release_held(qp);
	if (ack)
		owe_ack(responder);
	complete_expectations(responder, packet->time);
}

void responder_receive(struct qp *qp, const struct roce_packet *packet)
{
	int32_t ahead = psn_distance(packet->psn, qp->responder.expected);
	struct latency_probe *probe = qp->peer_probe;

	if (qp->halted)
		return;
	if (packet->ack_request && probe && ahead >= 0 &&
	    atomic_load_explicit(&probe->psn, memory_order_relaxed) == packet->psn)
		atomic_store_explicit(&probe->arrival, packet->time, memory_order_relaxed);
	if (ahead == 0) {
		take_in_order(qp, packet);
	} else if (ahead > 0) {
		take_early(qp, packet, (uint32_t)ahead);
	} else {
		qp->counters->destination.duplicate_rx++;
		if (packet->flags & OP_READ)
			repeat_read(qp, packet);
		else if (packet->ack_request)
			owe_ack(&qp->responder);
	}
}
