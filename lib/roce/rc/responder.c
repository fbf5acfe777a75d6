/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/responder.h"

#include "roce/rc/reorder.h"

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

void responder_notify(struct rc_qp *qp, bool is_response, time_ps now)
{
	if (is_response && pacer_needs_acks(&qp->base.pacer))
		pacer_on_cnp(&qp->base.pacer, now);
	else
		owe(&qp->responder, REPLY_CNP);
}

void responder_note_congestion(struct rc_qp *qp, bool is_response, time_ps now)
{
	qp->base.counters->destination.ecn_ce_rx++;
	if (!qp->base.port->cc.sends_cnps || now < qp->responder.next_cnp)
		return;
	qp->responder.next_cnp = now + qp->base.port->cc.cnp_interval;
	responder_notify(qp, is_response, now);
}

static void end_message(struct rc_qp *qp)
{
	qp->responder.messages++;
	qp->base.counters->destination.messages_received++;
}

static uint32_t dma_bytes(const struct roce_packet *packet)
{
	return load_be32(packet->bth + BTH_BYTES + 12);
}

/* The checks that need no other frame: lengths and the remote key. A NAK's syndrome, or 0. */
static inline uint8_t check_alone(const struct rc_qp *qp, const struct roce_packet *packet)
{
	uint32_t mtu = qp->base.headers.mtu, bytes = packet->payload_bytes;

	if (packet->flags & OP_LAST ? bytes > mtu : bytes != mtu)
		return SYNDROME_INVALID_REQUEST;
	if (packet->flags & OP_RETH) {
		if (dma_bytes(packet) > MESSAGE_MAX_BYTES)
			return SYNDROME_INVALID_REQUEST;
		/* An empty message touches no memory. */
		if (dma_bytes(packet) && load_be32(packet->bth + BTH_BYTES + 8) != qp->local_key)
			return SYNDROME_ACCESS_ERROR;
	}
	if (packet->flags & OP_READ && (!qp->reads || bytes))
		return SYNDROME_INVALID_REQUEST;
	return 0;
}

static inline struct request request_of(const struct rc_qp *qp, const struct roce_packet *packet)
{
	return (struct request){.dma_bytes = packet->flags & OP_RETH ? dma_bytes(packet) : 0,
	                        .payload_bytes = (uint16_t)packet->payload_bytes,
	                        .flags = packet->flags,
	                        .refusal = check_alone(qp, packet),
	                        .asks_ack = packet->ack_request};
}

/* All the checks of the request that is next: with opcode order, and a WRITE's total length. */
static inline uint8_t check_in_order(const struct responder *responder, struct request request)
{
	uint16_t flags = request.flags;
	uint32_t left = flags & OP_FIRST ? request.dma_bytes : responder->write_left;

	if (flags & OP_FIRST ? responder->open : !(responder->open & flags))
		return SYNDROME_INVALID_REQUEST;
	if (request.refusal)
		return request.refusal;
	if (flags & OP_WRITE &&
	    (flags & OP_LAST ? request.payload_bytes != left : request.payload_bytes >= left))
		return SYNDROME_INVALID_REQUEST;
	return 0;
}

/* An unsupported request neither begins a message nor continues one, so it always comes here. */
static void refuse(struct rc_qp *qp, struct request request)
{
	owe_nak(&qp->responder, check_in_order(&qp->responder, request));
	qp_halt(&qp->base,
	        request.flags & OP_UNSUPPORTED ? QP_UNSUPPORTED_REQUEST : QP_INVALID_REQUEST);
}

static inline void carry_out(struct rc_qp *qp, struct request request)
{
	struct responder *responder = &qp->responder;
	uint16_t flags = request.flags;

	responder->nak_sent = false;
	if (flags & OP_FIRST)
		responder->write_left = flags & OP_WRITE ? request.dma_bytes : UNKNOWN_LENGTH;
	if (flags & OP_WRITE)
		responder->write_left -= request.payload_bytes;
	responder->open = flags & OP_LAST ? 0 : flags & (OP_SEND | OP_WRITE);
	responder->expected += flags & OP_READ ? frames_for(qp, request.dma_bytes) : 1;
	if (flags & OP_LAST)
		end_message(qp);
}

static bool needs_receive(const struct roce_packet *packet)
{
	return packet->flags & (packet->flags & OP_SEND ? OP_FIRST : OP_IMMEDIATE);
}

static void queue_responses(struct rc_qp *qp, uint64_t psn, uint32_t bytes, uint64_t resource)
{
	struct read_responses *responses = &qp->reads->responses;

	responses->queue[(responses->first + responses->count++) % MAX_READS] =
		(struct read){.psn = psn,
	                      .bytes = bytes,
	                      .msn = qp->responder.messages & PSN_MASK,
	                      .resource = resource % MAX_READS};
}

/* The peer cannot have completed a READ whose last response was never sent. */
static bool exceeds_read_depth(const struct read_responses *responses)
{
	const struct read_resource *oldest =
		&responses->resources[(responses->accepted - responses->depth) % MAX_READS];

	return responses->is_agreed && (!responses->depth || oldest->unsent < oldest->end);
}

static void accept_read(struct rc_qp *qp, uint64_t psn, uint32_t bytes)
{
	struct read_responses *responses = &qp->reads->responses;

	responses->resources[responses->accepted % MAX_READS] =
		(struct read_resource){psn, psn + frames_for(qp, bytes)};
	queue_responses(qp, psn, bytes, responses->accepted++);
}

/* The requester has gone back, so responses from that PSN on are stale. */
static void repeat_read(struct rc_qp *qp, uint64_t psn, uint32_t bytes)
{
	if (!qp->reads || bytes > MESSAGE_MAX_BYTES ||
	    psn + frames_for(qp, bytes) > qp->responder.expected)
		return;

	struct read_responses *responses = &qp->reads->responses;
	uint64_t resource = responses->accepted - MAX_READS;

	while (responses->count) {
		const struct read *last =
			&responses->queue[(responses->first + responses->count - 1) % MAX_READS];

		if (last->psn + frames_for(qp, last->bytes) <= psn)
			break;
		responses->count--;
	}
	while (resource != responses->accepted &&
	       responses->resources[resource % MAX_READS].end <= psn)
		resource++;
	if (responses->count < MAX_READS)
		queue_responses(qp, psn, bytes, resource);
}

/* A READ's responses use these PSNs, so a request that had one of them is void. */
static void discard_held(struct responder *responder, uint64_t from)
{
	struct request request;

	for (uint64_t psn = from; responder->held && psn < responder->expected; psn++)
		responder->held -= reorder_window_take(responder->window, psn, &request);
}

/* Take the requests that came early and are now in order. False at an invalid one, left in
 * `request`. */
static bool release_held(struct rc_qp *qp, struct request *request, bool *asks_ack)
{
	struct responder *responder = &qp->responder;

	while (reorder_window_take(responder->window, responder->expected, request)) {
		responder->held--;
		if (check_in_order(responder, *request))
			return false;
		carry_out(qp, *request);
		*asks_ack |= request->asks_ack;
	}
	return true;
}

/* One NAK for each gap, then silence until the missing frame comes. */
static void report_gap(struct rc_qp *qp)
{
	if (qp->responder.nak_sent)
		return;
	rare_counters(qp->base.counters)->destination.frames_seq_error++;
	owe_nak(&qp->responder, SYNDROME_SEQUENCE_ERROR);
}

/* No later frame may come to show the gap that a discarded one has left. */
static void ask_for_discards(struct rc_qp *qp)
{
	struct responder *responder = &qp->responder;
	enum discard_state state = reorder_window_moved(responder->window, responder->expected);

	responder->held -= state != DISCARDS_NOT_REACHED;
	if (state == DISCARDS_MISSING)
		report_gap(qp);
}

/* False if the frame is beyond the reorder window. */
static bool take_early(struct rc_qp *qp, const struct roce_packet *packet, uint32_t ahead)
{
	struct responder *responder = &qp->responder;
	struct qp_destination_counters *counters = &rare_counters(qp->base.counters)->destination;
	bool reorders = qp->base.port->rx_reordering && !(packet->flags & OP_READ) &&
	                responder->receives == UNLIMITED_RECEIVES;

	/* An invalid frame is kept too: a NAK for it now would acknowledge the missing ones. */
	if (reorders && ahead < RX_REORDER_WINDOW) {
		bool is_new = reorder_window_put(&responder->window, responder->expected, ahead,
		                                 request_of(qp, packet));

		counters->duplicate_rx += !is_new;
		if (is_new)
			count_reordered(counters, ahead);
		responder->held += is_new;
		return true;
	}
	count_reordered(counters, ahead);
	report_gap(qp);
	if (reorders)
		responder->held +=
			reorder_window_discard(&responder->window, responder->expected + ahead);
	return !reorders;
}

static void take_in_order(struct rc_qp *qp, const struct roce_packet *packet)
{
	struct responder *responder = &qp->responder;
	bool is_read = packet->flags & OP_READ, ack = packet->ack_request && !is_read, valid = true;
	struct request request = request_of(qp, packet), early;
	uint64_t psn = responder->expected;

	if (G_UNLIKELY(check_in_order(responder, request))) {
		refuse(qp, request);
		return;
	}
	if (is_read && exceeds_read_depth(&qp->reads->responses)) {
		owe_nak(responder, SYNDROME_INVALID_REQUEST);
		qp_halt(&qp->base, QP_TOO_MANY_READS);
		return;
	}
	/* Repeated READs may fill the queue; the requester will ask again. */
	if (is_read && qp->reads->responses.count == MAX_READS)
		return;
	if (responder->receives != UNLIMITED_RECEIVES && needs_receive(packet)) {
		if (!responder->receives) {
			owe_nak(responder, SYNDROME_RNR | RNR_TIMER_CODE);
			return;
		}
		responder->receives--;
	}
	carry_out(qp, request);
	if (is_read) {
		accept_read(qp, psn, request.dma_bytes);
		discard_held(responder, psn + 1);
	}
	if (responder->held) {
		valid = release_held(qp, &early, &ack);
		ask_for_discards(qp);
	}
	if (ack)
		owe_ack(responder);
	expectations_complete(&responder->expectations, responder->messages, packet->time);
	if (G_UNLIKELY(!valid))
		refuse(qp, early);
}

bool responder_take_quietly(struct rc_qp *qp, const struct roce_packet *packet)
{
	struct responder *responder = &qp->responder;

	if (!(packet->flags & (OP_SEND | OP_WRITE)) || packet->flags & OP_LAST ||
	    packet->ack_request || packet->congested ||
	    psn_distance(packet->psn, responder->expected) || responder->held || qp->base.halted ||
	    (responder->receives != UNLIMITED_RECEIVES && needs_receive(packet)))
		return false;
	/* Replies that are still to be sent carry the generation. */
	if (qp->base.renew && packet->qp_number >> QP_GENERATION_SHIFT != responder->generation)
		return false;

	struct request request = request_of(qp, packet);

	if (check_in_order(responder, request))
		return false;
	carry_out(qp, request);
	return true;
}

bool responder_receive(struct rc_qp *qp, const struct roce_packet *packet)
{
	int32_t ahead = psn_distance(packet->psn, qp->responder.expected);
	struct latency_probe *probe = qp->base.probe;

	if (qp->base.halted)
		return true;
	if (packet->ack_request && probe && ahead >= 0)
		latency_probe_answer(latency_probe_of_peer(probe), packet->psn, packet->time);
	if (ahead > 0)
		return take_early(qp, packet, (uint32_t)ahead);
	if (ahead == 0) {
		take_in_order(qp, packet);
		return true;
	}
	rare_counters(qp->base.counters)->destination.duplicate_rx++;
	if (packet->flags & OP_READ)
		repeat_read(qp, qp->responder.expected - (uint32_t)-ahead, dma_bytes(packet));
	else if (packet->ack_request)
		owe_ack(&qp->responder);
	return true;
}
