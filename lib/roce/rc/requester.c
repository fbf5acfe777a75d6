/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/requester.h"

#include "roce/rc/reader.h"

/* By verb: the opcodes of Middle, First, Last and Only frames. */
static const uint8_t opcodes[VERB_COUNT][OP_ONLY + 1] = {
	[VERB_WRITE] = {OPCODE_WRITE_MIDDLE, OPCODE_WRITE_FIRST, OPCODE_WRITE_LAST,
                        OPCODE_WRITE_ONLY},
	[VERB_WRITE_IMMEDIATE] = {OPCODE_WRITE_MIDDLE, OPCODE_WRITE_FIRST,
                                  OPCODE_WRITE_LAST_IMMEDIATE, OPCODE_WRITE_ONLY_IMMEDIATE},
	[VERB_SEND] = {OPCODE_SEND_MIDDLE, OPCODE_SEND_FIRST, OPCODE_SEND_LAST, OPCODE_SEND_ONLY},
	[VERB_SEND_IMMEDIATE] = {OPCODE_SEND_MIDDLE, OPCODE_SEND_FIRST, OPCODE_SEND_LAST_IMMEDIATE,
                                 OPCODE_SEND_ONLY_IMMEDIATE},
};

/* Find the message that `next` is in, at or after `work`. */
static void locate(struct rc_qp *qp, struct work *work)
{
	struct requester *requester = &qp->requester;

	while (work && requester->next >= work->end)
		work = work->next;
	requester->cursor = work;
	if (!work)
		return;

	struct message_span span = work_message_at(work, requester->next, qp->base.headers.mtu);

	requester->message_first = span.first;
	requester->message_end = span.end;
	requester->message_bytes = span.bytes;
}

/* As locate(), at the end of a message. All but a work's last message are alike. */
static void begin_next_message(struct rc_qp *qp)
{
	struct requester *requester = &qp->requester;
	uint64_t frames = requester->message_end - requester->message_first;

	if (requester->message_end + frames >= requester->cursor->end) {
		locate(qp, requester->cursor);
		return;
	}
	requester->message_first += frames;
	requester->message_end += frames;
}

void requester_seek(struct rc_qp *qp, uint64_t psn)
{
	qp->requester.next = psn;
	locate(qp, qp->requester.head);
}

void requester_post(struct rc_qp *qp, struct work *work, time_ps now)
{
	struct requester *requester = &qp->requester;

	work->next = NULL;
	work->first = requester->head ? requester->tail->end : requester->unacked;
	work->end = work->first + work_frames(work, qp->base.headers.mtu);
	*(requester->head ? &requester->tail->next : &requester->head) = work;
	requester->tail = work;
	if (requester->cursor)
		return;
	locate(qp, work);
	pacer_resume(&qp->base.pacer, now);
}

void requester_cut_short(struct rc_qp *qp)
{
	struct requester *requester = &qp->requester;
	struct work *work = requester->tail;

	if (!requester->head || requester->sent >= work->end)
		return;
	work_cut_short(work, requester->sent, qp->base.headers.mtu);
	requester_seek(qp, requester->next);
}

static bool can_send(const struct rc_qp *qp)
{
	return requester_has_frames(qp) &&
	       (qp->requester.cursor->verb != VERB_READ || reader_can_request(qp));
}

/* Time one frame at a time, and never a repeated one, whose answer would be ambiguous. */
static void await_answer(struct rc_qp *qp, uint64_t psn, uint64_t end, struct burst *burst)
{
	struct requester *requester = &qp->requester;

	requester->since_ack_request = 0;
	requester->asked = end;
	if (requester->timer == TIME_NEVER) {
		restart_timer(qp, burst->at);
		burst->until = time_min(burst->until, requester->timer);
	}
	if (requester->timed || psn < requester->sent)
		return;
	requester->timed = psn + 1;
	requester->timed_at = burst->handed_over ? burst->handed_over : burst->at;
	if (qp->base.probe)
		latency_probe_ask(qp->base.probe, psn & PSN_MASK);
}

/* How many frames may go before one has to ask for an ACK. */
static uint32_t frames_before_ack_request(const struct rc_qp *qp)
{
	const struct requester *requester = &qp->requester;
	uint32_t window = qp->base.pacer.window, interval = qp->base.port->ack_request_interval;
	/* Several ACKs to a window keep it moving. */
	uint32_t quarter = (window + 3) / 4;
	uint32_t most = window - (uint32_t)MIN(requester->next - requester->unacked, window - 1);

	if (!interval || interval > quarter)
		interval = quarter;
	/* However slow the QP, an algorithm that hears ACKs has one timed in each round trip. */
	if (qp->base.pacer.hears_acks && !requester->timed)
		most = (uint32_t)MIN(most, requester->sent - requester->next + 1);
	return MIN(interval - MIN(interval, requester->since_ack_request + 1), most - 1);
}

/* Each of these returns the PSNs that it used. */
static uint32_t emit_read_request(struct rc_qp *qp, struct burst *burst)
{
	struct requester *requester = &qp->requester;
	uint64_t end = reader_request_end(qp), mtu = qp->base.headers.mtu;
	uint64_t done = (requester->next - requester->message_first) * mtu;
	uint64_t bytes = MIN((end - requester->next) * mtu, requester->message_bytes - done);
	struct segment segment = {.opcode = OPCODE_READ_REQUEST,
	                          .traffic_class = qp->base.data_class,
	                          .psn_word = (requester->next & PSN_MASK) | BTH_ACK_REQUEST,
	                          .address = qp->remote_address + done,
	                          .key = qp->remote_key,
	                          .dma_bytes = (uint32_t)bytes};

	reader_note_request(qp, end, segment.dma_bytes, burst->at);
	header_template_emit(&qp->base.headers, &segment, burst);
	await_answer(qp, requester->next, end, burst);
	count_retransmitted(qp->base.counters, requester->next < requester->sent);
	return (uint32_t)(end - requester->next);
}

/* Whether the message's Last frame differs from a Middle frame only in its opcode and AckReq. */
static bool last_is_like_middle(const struct rc_qp *qp)
{
	const struct requester *requester = &qp->requester;

	return requester->message_bytes ==
	               (requester->message_end - requester->message_first) * qp->base.headers.mtu &&
	       !(opcode_info[opcodes[requester->cursor->verb][OP_LAST]].flags & OP_IMMEDIATE);
}

/* Up to `quiet` Middle frames; and if `then_last`, the Last frame, made from one more. */
static uint32_t emit_run(struct rc_qp *qp, uint32_t quiet, bool then_last, struct burst *burst)
{
	struct requester *requester = &qp->requester;
	struct header_template *headers = &qp->base.headers;
	const uint8_t *own = opcodes[requester->cursor->verb];
	uint32_t count = header_template_emit_middles(headers, own[0], (uint32_t)requester->next,
	                                              quiet + then_last, burst);

	requester->since_ack_request += count;
	if (count <= quiet)
		return count;

	struct frame *last = &burst->frames[burst->count - 1];
	uint8_t *bth = last->data + headers->bth;

	bth[0] = own[OP_LAST];
	bth[8] = BTH_ACK_REQUEST >> 24;
	last->trailer ^= headers->psn_table->by_opcode[own[0] ^ own[OP_LAST]] ^
	                 headers->psn_table->by_byte[3][BTH_ACK_REQUEST >> 24];
	await_answer(qp, requester->next + quiet, requester->next + count, burst);
	return count;
}

static uint32_t emit_data(struct rc_qp *qp, struct burst *burst)
{
	struct requester *requester = &qp->requester;
	const struct work *work = requester->cursor;
	uint32_t index = (uint32_t)(requester->next - requester->message_first);
	uint32_t following = (uint32_t)(requester->message_end - requester->next - 1);
	uint32_t quiet = MIN(frames_before_ack_request(qp), following), count = 1;
	bool then_last = quiet == following && last_is_like_middle(qp);

	if (index && (quiet || then_last)) {
		count = emit_run(qp, quiet, then_last, burst);
	} else {
		struct segment segment = {
			.opcode = opcodes[work->verb]
					 [(index ? 0 : OP_FIRST) | (following ? 0 : OP_LAST)],
			.traffic_class = qp->base.data_class,
			.psn_word = (requester->next & PSN_MASK) | (quiet ? 0 : BTH_ACK_REQUEST),
			.payload_bytes =
				following ? qp->base.headers.mtu
					  : requester->message_bytes - index * qp->base.headers.mtu,
			.immediate = work->immediate,
			.address = qp->remote_address,
			.key = qp->remote_key,
			.dma_bytes = requester->message_bytes,
		};

		header_template_emit(&qp->base.headers, &segment, burst);
		requester->since_ack_request++;
		if (!quiet)
			await_answer(qp, requester->next, requester->next + 1, burst);
	}
	count_retransmitted(qp->base.counters, MIN(count, requester->sent - requester->next));
	return count;
}

bool requester_emit(struct rc_qp *qp, struct burst *burst)
{
	struct requester *requester = &qp->requester;

	while (can_send(qp) && qp->base.not_before <= burst->at) {
		if (!burst_has_room(burst))
			return true;
		requester->next += requester->cursor->verb == VERB_READ
		                           ? emit_read_request(qp, burst)
		                           : emit_data(qp, burst);
		requester->sent = MAX(requester->sent, requester->next);
		if (requester->next == requester->message_end)
			begin_next_message(qp);
	}
	return false;
}
