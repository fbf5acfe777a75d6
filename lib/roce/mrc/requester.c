/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/requester.h"

#include "roce/mrc/build.h"

void message_counts_add(struct message_counts *counts, const struct work *work)
{
	uint16_t messages = work->end > work->first ? (uint16_t)work_messages(work) : 0;

	counts->all += messages;
	counts->immediates += work->verb == VERB_WRITE_IMMEDIATE ? messages : 0;
}

/* Move on to the message that `psn` is in, within `message->work` or a later work. */
static void locate(const struct mrc_qp *qp, struct outgoing_message *message, uint64_t psn)
{
	for (; message->work && psn >= message->work->end; message->work = message->work->next)
		message_counts_add(&message->before_work, message->work);
	if (message->work)
		message->span = work_message_at(message->work, psn, qp->base.headers.mtu);
}

static struct outgoing_message message_at(const struct mrc_qp *qp, uint64_t psn)
{
	struct outgoing_message message = {.work = qp->requester.head,
	                                   .before_work = qp->requester.before_head};

	locate(qp, &message, psn);
	return message;
}

void mrc_requester_post(struct mrc_qp *qp, struct work *work, time_ps now)
{
	struct mrc_requester *requester = &qp->requester;
	struct scoreboard *board = &requester->board;

	work->next = NULL;
	work->first = requester->head ? requester->tail->end : board->next;
	work->end = work->first + work_frames(work, qp->base.headers.mtu);
	*(requester->head ? &requester->tail->next : &requester->head) = work;
	requester->tail = work;
	scoreboard_reserve(board,
	                   (uint32_t)MIN(work->end - board->unacked, qp->settings->psn_range));
	if (requester->message.work)
		return;
	requester->message.work = work;
	locate(qp, &requester->message, board->next);
	pacer_resume(&qp->base.pacer, now);
}

void mrc_requester_cut_short(struct mrc_qp *qp)
{
	struct mrc_requester *requester = &qp->requester;

	if (!requester->head || requester->board.next >= requester->tail->end)
		return;
	work_cut_short(requester->tail, requester->board.next, qp->base.headers.mtu);
	locate(qp, &requester->message, requester->board.next);
}

static inline uint32_t payload_bytes(const struct mrc_qp *qp, const struct message_span *span,
                                     uint64_t psn)
{
	uint32_t mtu = qp->base.headers.mtu;

	return psn + 1 < span->end ? mtu : span->bytes - (uint32_t)(psn - span->first) * mtu;
}

static inline uint32_t nominal_bytes(const struct mrc_qp *qp,
                                     const struct outgoing_message *message, uint64_t psn)
{
	uint32_t payload = payload_bytes(qp, &message->span, psn);
	bool has_immediate =
		psn + 1 == message->span.end && message->work->verb == VERB_WRITE_IMMEDIATE;

	return NOMINAL_HEADER_BYTES + UDP_BYTES + qp->base.transport->overhead.data + payload +
	       -payload % 4 + (has_immediate ? IMMEDIATE_BYTES : 0);
}

uint32_t mrc_nominal_bytes(const struct mrc_qp *qp, uint64_t psn)
{
	struct outgoing_message message = message_at(qp, psn);

	return nominal_bytes(qp, &message, psn);
}

static inline uint8_t data_class(const struct mrc_qp *qp, uint8_t flags)
{
	int dscp = qp->settings->retransmit_dscp;

	return flags & BTH_RETRANSMITTED && dscp >= 0
	               ? (uint8_t)(dscp << 2 | (qp->base.data_class & ECN_CE))
	               : qp->base.data_class;
}

/* Both count from 1. The first counts only messages with an immediate, and is else 0. */
static inline uint32_t meth_of(const struct outgoing_message *message)
{
	uint16_t number = (uint16_t)(message->span.index + 1);
	uint16_t receive_msn = (uint16_t)(message->before_work.immediates + number);

	return (message->work->verb == VERB_WRITE_IMMEDIATE ? (uint32_t)receive_msn << 16 : 0) |
	       (uint16_t)(message->before_work.all + number);
}

static inline uint64_t address_of(const struct mrc_qp *qp, const struct message_span *span,
                                  uint64_t psn)
{
	return qp->remote_address + (psn - span->first) * qp->base.headers.mtu;
}

/* Returns when the frame left. */
static inline time_ps build(struct mrc_qp *qp, const struct outgoing_message *message, uint64_t psn,
                            unsigned ev, uint8_t flags, struct burst *burst)
{
	static const uint8_t opcodes[2][OP_ONLY + 1] = {
		{MRC_WRITE_MIDDLE, MRC_WRITE_FIRST, MRC_WRITE_LAST, MRC_WRITE_ONLY},
		{MRC_WRITE_MIDDLE, MRC_WRITE_FIRST, MRC_WRITE_LAST_IMMEDIATE,
	         MRC_WRITE_ONLY_IMMEDIATE},
	};
	const struct message_span *span = &message->span;
	bool has_immediate = message->work->verb == VERB_WRITE_IMMEDIATE;
	uint32_t meth = meth_of(message);
	struct mrc_head head = {
		.entropy = paths_entropy(&qp->paths, ev),
		.psn = (uint32_t)psn,
		.pkey = DEFAULT_PKEY,
		.traffic_class = data_class(qp, flags),
		.opcode = opcodes[has_immediate][(psn == span->first ? OP_FIRST : 0) |
	                                         (psn + 1 == span->end ? OP_LAST : 0)],
		.flags = flags | (qp->settings->timestamps ? BTH_HAS_TSETH : 0),
	};
	struct mrc_write write = {
		.address = address_of(qp, span, psn),
		.key = qp->remote_key,
		.message_bytes = span->bytes,
		.immediate = message->work->immediate,
		.payload_bytes = payload_bytes(qp, span, psn),
		.receive_msn = (uint16_t)(meth >> 16),
		.msn = (uint16_t)meth,
		.timestamp = qp->settings->timestamps ? mrc_timestamp_at(burst, burst->at) : 0,
	};

	mrc_build_write(&qp->base.headers, &head, &write, burst);
	if (qp->paths.counters)
		qp->paths.counters[ev].frames_tx++;
	return qp->requester.last_sent = burst->handed_over ?: burst->at;
}

/* A SACK must now come for the frames before `end`. */
static void await_answer(struct mrc_qp *qp, uint64_t end, struct burst *burst)
{
	struct mrc_requester *requester = &qp->requester;

	requester->asked = MAX(requester->asked, end);
	if (requester->timer != TIME_NEVER)
		return;
	mrc_start_timer(qp, burst->at);
	burst->until = time_min(burst->until, requester->timer);
}

/* For the new frame that has just been counted. A wide window draws SACKs by its bytes alone. */
static inline bool asks_for_ack(const struct mrc_qp *qp)
{
	const struct mrc_requester *requester = &qp->requester;
	const struct scoreboard *board = &requester->board;
	uint64_t window = pacer_window_bytes(&qp->base.pacer);

	if (board->next == requester->message.span.end ||
	    board->next - board->unacked == qp->settings->psn_range ||
	    requester->frames_unasked == qp->base.port->ack_request_interval)
		return true;
	return mrc_window_is_narrow(qp) &&
	       ((uint64_t)SACKS_PER_WINDOW * requester->bytes_unasked >= window ||
	        !mrc_window_is_open(qp));
}

static void note_ack_request(struct mrc_qp *qp, uint64_t psn, struct burst *burst)
{
	struct mrc_requester *requester = &qp->requester;

	requester->frames_unasked = requester->bytes_unasked = 0;
	await_answer(qp, psn + 1, burst);
	if (requester->timed || !qp->base.probe)
		return;
	requester->timed = psn + 1;
	latency_probe_ask(qp->base.probe, psn & PSN_MASK);
}

static inline void emit_new(struct mrc_qp *qp, struct burst *burst)
{
	struct mrc_requester *requester = &qp->requester;
	struct outgoing_message *message = &requester->message;
	struct scoreboard *board = &requester->board;
	uint64_t psn = board->next++;
	uint32_t bytes = nominal_bytes(qp, message, psn);
	unsigned ev = paths_pick(&qp->paths);

	board->sent_bytes += bytes;
	board->in_flight++;
	requester->frames_unasked++;
	requester->bytes_unasked += bytes;

	bool asks = asks_for_ack(qp);
	time_ps left = build(qp, message, psn, ev, asks ? BTH_ASKS_ACK : 0, burst);

	*scoreboard_at(board, psn) = (struct sent_frame){.time = send_time_of(left),
	                                                 .ev = ev,
	                                                 .is_full = bytes + IMMEDIATE_BYTES >=
	                                                            requester->largest_frame_bytes};
	if (asks)
		note_ack_request(qp, psn, burst);
	if (board->next == message->span.end)
		locate(qp, message, board->next);
}

/* How many new frames are sure to be full Middle frames that ask for nothing. It may be too few. */
static inline unsigned plain_frames_ahead(const struct mrc_qp *qp)
{
	const struct mrc_requester *requester = &qp->requester;
	const struct scoreboard *board = &requester->board;
	const struct message_span *span = &requester->message.span;
	uint64_t most = MIN(span->end, board->unacked + qp->settings->psn_range) - board->next - 1;
	uint32_t interval = qp->base.port->ack_request_interval;

	if (board->next == span->first || qp->paths.bad || mrc_window_is_narrow(qp) ||
	    (qp->remote_address ^ (qp->remote_address + span->bytes)) >> 32)
		return 0;
	if (interval)
		most = MIN(most, interval - requester->frames_unasked - 1);
	return (unsigned)MIN(most, REPORT_FRAMES);
}

/* Of `most` such frames, how many the burst and the window have room for. One is sure to fit. */
static inline unsigned frames_that_fit(const struct mrc_qp *qp, unsigned most, time_ps each,
                                       const struct burst *burst)
{
	const uint64_t window = pacer_window_bytes(&qp->base.pacer);
	const uint32_t bytes = qp->requester.largest_frame_bytes;
	const uint64_t spare = window ? window - mrc_bytes_in_flight(qp) : UINT64_MAX;

	most = MIN(most, burst->room - burst->count);
	if ((uint64_t)(most - 1) * bytes >= spare)
		most = (uint32_t)(spare - 1) / bytes + 1;
	if ((most - 1) * each >= burst->until - burst->at)
		most = (unsigned)((burst->until - burst->at - 1) / each + 1);
	return most;
}

/* A short cut for emit_new(). */
static inline void emit_middles(struct mrc_qp *qp, unsigned most, struct burst *burst)
{
	struct mrc_requester *requester = &qp->requester;
	struct scoreboard *board = &requester->board;
	const struct message_span *span = &requester->message.span;
	const uint32_t bytes = requester->largest_frame_bytes - IMMEDIATE_BYTES;
	const time_ps each = time_for_bytes(burst->line, requester->frame_wire_bytes);
	const unsigned count = frames_that_fit(qp, most, each, burst);
	const uint64_t address = address_of(qp, span, board->next);
	const time_ps start = burst->handed_over ?: burst->at, step = burst->handed_over ? 0 : each;
	const struct scoreboard before = *board;
	uint8_t evs[REPORT_FRAMES];
	const struct mrc_middles middles = {
		.message = {meth_of(&requester->message), (uint32_t)(address >> 32), qp->remote_key,
	                    span->bytes},
		.psn = (uint32_t)board->next,
		.address_low = (uint32_t)address,
		.has_tseth = qp->settings->timestamps,
		.first_port = qp->paths.first_port,
		.count = count,
		.evs = evs,
	};

	paths_pick_many(&qp->paths, evs, count);
	for (unsigned i = 0; i < count; i++)
		*scoreboard_at(&before, before.next + i) =
			(struct sent_frame){.time = send_time_of(start + (i + 1) * step),
		                            .ev = evs[i],
		                            .is_full = true};
	for (unsigned i = 0; qp->paths.counters && i < count; i++)
		qp->paths.counters[evs[i]].frames_tx++;
	mrc_build_middles(&qp->base.headers, qp->icrc_terms, &middles, burst);
	board->next += count;
	board->in_flight += count;
	board->sent_bytes += (uint64_t)count * bytes;
	requester->frames_unasked += count;
	requester->bytes_unasked += count * bytes;
	requester->last_sent = start + count * step;
}

static time_ps resend(struct mrc_qp *qp, const struct outgoing_message *message, uint64_t psn,
                      unsigned ev, struct burst *burst)
{
	uint8_t flags = BTH_RETRANSMITTED | (psn + 1 == message->span.end ? BTH_ASKS_ACK : 0);
	time_ps left = build(qp, message, psn, ev, flags, burst);

	rare_counters(qp->base.counters)->source.frames_retx++;
	await_answer(qp, psn + 1, burst);
	return left;
}

G_GNUC_NO_INLINE static void emit_lost(struct mrc_qp *qp, struct burst *burst)
{
	struct scoreboard *board = &qp->requester.board;
	uint64_t psn = scoreboard_first_lost(board);
	struct sent_frame *frame = scoreboard_at(board, psn);
	struct outgoing_message message = message_at(qp, psn);

	frame->ev = paths_pick_again(&qp->paths, frame->ev, frame->state == FRAME_VANISHED);
	frame->time = send_time_of(resend(qp, &message, psn, frame->ev, burst));
	frame->state = FRAME_IN_FLIGHT;
	frame->resends += frame->resends < 2;
	board->resent_end = MAX(board->resent_end, psn + 1);
	board->lost--;
	board->lost_bytes -= nominal_bytes(qp, &message, psn);
	board->in_flight++;
}

G_GNUC_NO_INLINE static void repeat_last(struct mrc_qp *qp, struct burst *burst)
{
	uint64_t psn = qp->requester.board.unacked - 1;
	struct outgoing_message message = message_at(qp, psn);

	qp->requester.repeats_last = false;
	resend(qp, &message, psn, paths_pick_again(&qp->paths, NO_EV, true), burst);
}

bool mrc_requester_emit(struct mrc_qp *qp, struct burst *burst)
{
	struct mrc_requester *requester = &qp->requester;

	while (mrc_has_frames(qp) && mrc_window_is_open(qp) && qp->base.not_before <= burst->at) {
		if (!burst_has_room(burst))
			return true;
		if (G_UNLIKELY(requester->board.lost))
			emit_lost(qp, burst);
		else if (G_UNLIKELY(requester->repeats_last))
			repeat_last(qp, burst);
		else if (plain_frames_ahead(qp))
			emit_middles(qp, plain_frames_ahead(qp), burst);
		else
			emit_new(qp, burst);
		/* Only a QP that is sending probes its bad paths, so an idle one costs nothing. */
		if (G_UNLIKELY(qp->paths.bad) && burst->at >= qp->paths.probe_at) {
			paths_schedule_probes(&qp->paths, burst->at);
			break;
		}
	}
	return false;
}

void mrc_requester_emit_probe(struct mrc_qp *qp, struct burst *burst)
{
	struct mrc_requester *requester = &qp->requester;
	bool is_for_tail = requester->tail_probe_due;
	unsigned ev = is_for_tail ? paths_pick_again(&qp->paths, NO_EV, !requester->tail_probes)
	                          : paths_take_probe(&qp->paths);
	struct mrc_head head = {.entropy = paths_entropy(&qp->paths, ev),
	                        .pkey = (uint16_t)qp->settings->control_pkey,
	                        .traffic_class = qp->base.data_class,
	                        .opcode = MRC_PROBE};
	struct mrc_probe probe = {++requester->probe_id, (uint16_t)qp->base.local_number,
	                          (uint16_t)qp->remote_number, mrc_timestamp_at(burst, burst->at)};

	mrc_build_probe(&qp->base.headers, &head, &probe, burst);
	rare_counters(qp->base.counters)->source.probes_tx++;
	if (!is_for_tail)
		return;
	requester->tail_probe_due = false;
	requester->tail_probes++;
	requester->tail_probe_id = probe.id;
	requester->last_sent = requester->tail_probe_sent = burst->handed_over ?: burst->at;
	await_answer(qp, requester->board.next, burst);
}
