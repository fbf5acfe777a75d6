/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/completer.h"

#include "roce/mrc/loss.h"
#include "roce/mrc/parse.h"

#define RTT_SMOOTHING 8
#define REORDERING_DECAY_ROUNDS 16

/* What one reply tells of the frames that have arrived. */
struct arrivals {
	uint32_t frames;
	/* When they left. Those that were sent more than once do not count. */
	time_ps oldest, newest;
};

static void measure_latency(struct mrc_qp *qp, time_ps sent)
{
	time_ps arrival = latency_probe_arrival(qp->base.probe);

	qp->requester.timed = 0;
	if (arrival && arrival >= sent)
		count_latency(qp->base.counters, arrival - sent);
}

/* Once in a round trip, since one burst of reordering misleads for many frames. */
static void widen_reorder_window(struct mrc_qp *qp)
{
	struct mrc_requester *requester = &qp->requester;

	if (!requester->saw_spurious_resend)
		requester->reordering = MIN(mrc_reorder_window(qp), MRC_MAX_TIMEOUT);
	requester->saw_spurious_resend = true;
}

static inline void note_arrival(struct mrc_qp *qp, uint64_t psn, struct arrivals *arrivals)
{
	struct mrc_requester *requester = &qp->requester;
	struct scoreboard *board = &requester->board;
	struct sent_frame *frame = scoreboard_at(board, psn);

	if (frame->state == FRAME_ARRIVED)
		return;
	if (G_LIKELY(frame->state == FRAME_IN_FLIGHT)) {
		board->in_flight--;
	} else {
		board->lost--;
		board->lost_bytes -= mrc_nominal_bytes(qp, psn);
	}
	if (G_LIKELY(!frame->resends)) {
		time_ps sent = sent_frame_time(*frame, requester->last_sent);

		arrivals->oldest = time_min(arrivals->oldest, sent);
		arrivals->newest = time_max(arrivals->newest, sent);
		if (psn + 1 == requester->timed)
			measure_latency(qp, sent);
	}
	frame->state = FRAME_ARRIVED;
	arrivals->frames++;
}

/* Every frame before `end` has arrived, and these. */
static void note_progress(struct mrc_qp *qp, uint64_t end, const struct arrivals *arrivals,
                          time_ps now)
{
	struct mrc_requester *requester = &qp->requester;
	struct scoreboard *board = &requester->board;

	if (!arrivals->frames)
		return;
	if (arrivals->oldest < requester->newest_arrived)
		requester->reordering = time_max(requester->reordering,
		                                 requester->newest_arrived - arrivals->oldest);
	requester->newest_arrived = time_max(requester->newest_arrived, arrivals->newest);
	requester->unreported_frames += arrivals->frames;
	requester->tail_probes = 0;

	uint64_t before = board->unacked;

	board->unacked = MAX(board->unacked, end);
	while (board->unacked < board->next &&
	       scoreboard_at(board, board->unacked)->state == FRAME_ARRIVED)
		board->unacked++;
	if (board->unacked == before)
		return;
	requester->retries = 0;
	requester->timer = TIME_NEVER;
	if (requester->asked > board->unacked || mrc_lacks_only_ack(qp))
		mrc_start_timer(qp, now);
}

/* Their states may be left as they were, for they are about to leave the scoreboard. */
static struct arrivals note_arrivals_before(struct mrc_qp *qp, uint64_t end)
{
	struct mrc_requester *requester = &qp->requester;
	struct scoreboard *board = &requester->board;
	struct arrivals arrivals = {.oldest = TIME_NEVER};

	if (end <= board->unacked || !scoreboard_is_plain(board)) {
		for (uint64_t psn = board->unacked; psn < end; psn++)
			note_arrival(qp, psn, &arrivals);
		return arrivals;
	}
	if (requester->timed && requester->timed <= end)
		measure_latency(qp, mrc_time_sent(qp, requester->timed - 1));
	board->in_flight -= (uint32_t)(end - board->unacked);
	return (struct arrivals){(uint32_t)(end - board->unacked),
	                         mrc_time_sent(qp, board->unacked), mrc_time_sent(qp, end - 1)};
}

/* When the frame that drew a reply left, or 0 if that cannot be told (8.4). */
static time_ps trigger_time(const struct mrc_qp *qp, uint64_t psn, bool retransmitted)
{
	const struct mrc_requester *requester = &qp->requester;

	if (psn < requester->board.unacked)
		return 0;

	struct sent_frame frame = *scoreboard_at(&requester->board, psn);

	return frame.state != FRAME_ARRIVED && frame.resends == retransmitted
	               ? sent_frame_time(frame, requester->last_sent)
	               : 0;
}

/* From the first bit. A short frame is quicker, and would pass for a shorter path, so it has 0. */
static time_ps echo_rtt(const struct mrc_qp *qp, uint64_t psn, time_ps sent, time_ps now)
{
	if (!sent || now <= sent || !scoreboard_at(&qp->requester.board, psn)->is_full)
		return 0;
	return now - sent + qp->requester.frame_time;
}

/* Returns `rtt` once in each round trip, and otherwise 0. */
static time_ps note_rtt(struct mrc_qp *qp, uint64_t psn, time_ps rtt)
{
	struct mrc_requester *requester = &qp->requester;

	requester->smoothed_rtt += rtt / RTT_SMOOTHING - requester->smoothed_rtt / RTT_SMOOTHING;
	if (psn < requester->round_end)
		return 0;
	requester->round_end = requester->board.next;
	requester->reordering -= requester->reordering / REORDERING_DECAY_ROUNDS;
	requester->saw_spurious_resend = false;
	count_rtt(qp->base.counters, rtt);
	return rtt;
}

/* In bytes. The count of a SACK that was overtaken has gone back, and brings none (8.4). */
static uint64_t newly_received(const struct scoreboard *board, const struct mrc_sack *sack)
{
	int32_t units =
		psn_distance(sack->received_units, board->received_bytes / RECEIVED_UNIT_BYTES);

	return (uint64_t)MAX(units, 0) * RECEIVED_UNIT_BYTES;
}

static bool is_possible(const struct mrc_qp *qp, const struct mrc_sack *sack, uint64_t cumulative)
{
	const struct scoreboard *board = &qp->requester.board;
	uint64_t base = cumulative + (uint64_t)sack->bitmap_offset;
	/* A bitmap that holds the PSN after the cumulative one contradicts it. */
	uint64_t hole = cumulative + 1 - base;

	if (cumulative >= board->next || sack->advice == SACK_ADVICE_RESERVED || sack->cc_type ||
	    (!sack->answers_probe && cumulative + (uint64_t)sack->trigger_offset >= board->next) ||
	    board->received_bytes + newly_received(board, sack) >=
	            board->sent_bytes + RECEIVED_UNIT_BYTES)
		return false;
	return !sack->bitmap || (base + g_bit_storage(sack->bitmap) <= board->next &&
	                         !(hole < SACK_BITMAP_PSNS && sack->bitmap >> hole & 1));
}

static void take_advice(struct mrc_qp *qp, const struct mrc_sack *sack, time_ps now)
{
	static const enum path_news news[] = {[SACK_PATH_GOOD] = PATH_CLEAR,
	                                      [SACK_SKIP_ONCE] = PATH_MARKED,
	                                      [SACK_SKIP_ALWAYS] = PATH_LOST};
	unsigned ev = paths_find(&qp->paths, sack->echo.entropy);

	if (ev != NO_EV && sack->answers_probe && sack->advice != SACK_SKIP_ALWAYS)
		paths_take_back(&qp->paths, ev);
	mrc_hear_of_path(qp, ev, news[sack->advice], now);
}

/* MRC has no CNPs, so an algorithm that listens for them is told of a marked SACK as of one. */
static void report_sack(struct mrc_qp *qp, const struct mrc_sack *sack, struct rocemu_cc_ack *ack,
                        time_ps now)
{
	struct mrc_requester *requester = &qp->requester;
	const struct cc_choice *cc = &qp->base.port->cc;
	bool marked = sack->advice == SACK_SKIP_ONCE;

	if (marked && cc->sends_cnps && now >= requester->next_cnp) {
		requester->next_cnp = now + cc->cnp_interval;
		pacer_on_cnp(&qp->base.pacer, now);
	}
	ack->acked_frames = requester->unreported_frames;
	ack->marked_frames = marked;
	ack->has_feedback = true;
	ack->in_flight_bytes = mrc_bytes_in_flight(qp);
	ack->window_penalty = sack->window_penalty;
	ack->restores_window = sack->restores_window;
	requester->unreported_frames = 0;
	if (qp->base.pacer.hears_acks)
		pacer_on_ack(&qp->base.pacer, now, ack);
}

static void take_probe_answer(struct mrc_qp *qp, uint16_t id)
{
	struct mrc_requester *requester = &qp->requester;

	if (id != requester->tail_probe_id || !requester->tail_probe_sent)
		return;
	requester->newest_arrived = time_max(requester->newest_arrived, requester->tail_probe_sent);
	requester->tail_probe_sent = 0;
	/* If this SACK has only now told of the last frames, their ACK was due long ago too. */
	requester->repeats_last |= mrc_lacks_only_ack(qp);
}

/* The SACK of the frame at `psn`, before that is noted as arrived. */
static void time_trigger(struct mrc_qp *qp, uint64_t psn, bool retransmitted,
                         struct rocemu_cc_ack *ack, time_ps now)
{
	const struct scoreboard *board = &qp->requester.board;
	time_ps sent = trigger_time(qp, psn, retransmitted);

	ack->echo_rtt = echo_rtt(qp, psn, sent, now);
	if (sent && now > sent)
		ack->rtt = note_rtt(qp, psn, now - sent);
	if (sent && retransmitted)
		qp->requester.newest_arrived = time_max(qp->requester.newest_arrived, sent);
	if (!retransmitted && psn >= board->unacked && scoreboard_at(board, psn)->was_inferred)
		widen_reorder_window(qp);
}

/* If the responder holds more frames than it has named, they are beyond its bitmap (7.5.2.2). */
static uint64_t reported_end(const struct scoreboard *board, const struct mrc_sack *sack,
                             uint64_t cumulative)
{
	if (cumulative + 1 + sack->out_of_order <= board->next - board->in_flight - board->lost)
		return board->next;
	return MIN(cumulative + (uint64_t)sack->bitmap_offset + SACK_BITMAP_PSNS, board->next);
}

bool mrc_completer_take_sack(struct mrc_qp *qp, const struct roce_packet *packet)
{
	struct scoreboard *board = &qp->requester.board;
	struct mrc_sack sack = mrc_read_sack(packet->bth);
	uint64_t cumulative = psn_unwrap(sack.cumulative_psn, board->unacked);
	uint64_t trigger = cumulative + (uint64_t)sack.trigger_offset;
	uint64_t base = cumulative + (uint64_t)sack.bitmap_offset;

	if (!qp->base.halted && !is_possible(qp, &sack, cumulative))
		return false;
	rare_counters(qp->base.counters)->source.sack_rx++;
	if (qp->base.halted)
		return true;

	struct rocemu_cc_ack ack = {.acked_bytes = newly_received(board, &sack)};

	board->received_bytes += ack.acked_bytes;
	if (!sack.answers_probe)
		time_trigger(qp, trigger, packet->bth[8] & BTH_RETRANSMITTED, &ack, packet->time);

	struct arrivals arrivals = note_arrivals_before(qp, cumulative + 1);

	if (!sack.answers_probe && trigger > cumulative && trigger >= board->unacked)
		note_arrival(qp, trigger, &arrivals);
	for (uint64_t bits = sack.bitmap; bits; bits &= bits - 1) {
		uint64_t psn = base + (unsigned)__builtin_ctzll(bits);

		if (psn > cumulative && psn >= board->unacked)
			note_arrival(qp, psn, &arrivals);
	}
	note_progress(qp, cumulative + 1, &arrivals, packet->time);
	if (sack.answers_probe)
		take_probe_answer(qp, (uint16_t)sack.trigger_offset);
	take_advice(qp, &sack, packet->time);
	report_sack(qp, &sack, &ack, packet->time);
	mrc_infer_losses(qp, reported_end(board, &sack, cumulative), packet->time);
	return true;
}

static bool cause_of(uint8_t reason, enum rocemu_cc_cause *cause)
{
	*cause = reason == NACK_TRIMMED            ? ROCEMU_CC_TRIMMED
	         : reason == NACK_TRIMMED_LAST_HOP ? ROCEMU_CC_TRIMMED_LAST_HOP
	                                           : ROCEMU_CC_REFUSED;
	return *cause != ROCEMU_CC_REFUSED || reason == NACK_NO_BITMAP ||
	       reason == NACK_NO_PACKET_BUFFER || reason == NACK_NO_RESOURCE ||
	       reason == NACK_BEYOND_RANGE || reason == NACK_UNEXPECTED_EVENT;
}

bool mrc_completer_take_nack(struct mrc_qp *qp, const struct roce_packet *packet)
{
	struct scoreboard *board = &qp->requester.board;
	struct mrc_nack nack = mrc_read_nack(packet->bth);
	uint64_t psn = psn_unwrap(nack.psn, board->unacked);
	bool retransmitted = packet->bth[8] & BTH_RETRANSMITTED;
	enum rocemu_cc_cause cause;

	if (!cause_of(nack.reason, &cause) || (!qp->base.halted && psn >= board->next))
		return false;
	rare_counters(qp->base.counters)->source.nack_rx++;
	if (nack.reason == NACK_UNEXPECTED_EVENT)
		qp_halt(&qp->base, QP_REMOTE_OPERATION_ERROR);
	if (qp->base.halted)
		return true;
	if (cause == ROCEMU_CC_TRIMMED)
		mrc_hear_of_path(qp, paths_find(&qp->paths, nack.echo.entropy), PATH_TRIMMED,
		                 packet->time);
	if (psn < board->unacked)
		return true;

	struct sent_frame *frame = scoreboard_at(board, psn);

	/* The NACK of a first transmission may come after the frame was sent again. */
	if (frame->state != FRAME_IN_FLIGHT || (frame->resends > 0) != retransmitted)
		return true;
	/* The peer is there, so the time-out is no longer doubled (7.4.4). */
	qp->requester.retries = (uint16_t)MIN(qp->requester.retries, qp->base.port->retry_limit);
	if (frame->nacks++ >= qp->settings->nack_retries)
		qp_halt(&qp->base, QP_NACK_RETRIES_EXCEEDED);
	else
		mrc_mark_lost(qp, psn, cause,
		              echo_rtt(qp, psn, trigger_time(qp, psn, retransmitted), packet->time),
		              packet->time);
	return true;
}

void mrc_completer_retire(struct mrc_qp *qp, time_ps now)
{
	struct mrc_requester *requester = &qp->requester;
	struct work *work;

	while ((work = requester->head) && work->end <= requester->completed) {
		requester->head = work->next;
		message_counts_add(&requester->before_head, work);
		work->done(work, now);
	}
}

/* The responder has carried out all before `end`. */
static void complete(struct mrc_qp *qp, uint64_t end, time_ps now)
{
	struct mrc_requester *requester = &qp->requester;
	struct arrivals arrivals = note_arrivals_before(qp, end);
	uint32_t mtu = qp->base.headers.mtu;

	for (struct work *work = requester->head; work && work->first < end; work = work->next) {
		uint64_t messages =
			work_messages_before(work, end, mtu) -
			work_messages_before(work, MAX(requester->completed, work->first), mtu);

		qp->base.counters->source.messages_sent += messages;
		if (work->verb == VERB_WRITE_IMMEDIATE)
			requester->immediates_completed += (uint16_t)messages;
	}
	requester->completed = end;
	note_progress(qp, end, &arrivals, now);
	if (end >= requester->board.unacked)
		requester->repeats_last = false;
	if (end == requester->board.next) {
		requester->timer = TIME_NEVER;
		requester->retries = requester->tail_probes = 0;
		requester->tail_probe_due = false;
	}
	mrc_completer_retire(qp, now);
}

void mrc_completer_take_aeth(struct mrc_qp *qp, const struct roce_packet *packet)
{
	struct mrc_requester *requester = &qp->requester;
	uint8_t syndrome = packet->bth[BTH_BYTES];
	bool is_ack = (syndrome & SYNDROME_KIND) == SYNDROME_ACK;
	uint64_t psn = psn_unwrap(packet->psn, requester->completed);

	if (is_ack)
		qp->base.counters->source.ack_rx++;
	else
		rare_counters(qp->base.counters)->source.nack_rx++;
	if (qp->base.halted || psn < requester->completed || psn >= requester->board.next)
		return;
	complete(qp, psn + is_ack, packet->time);
	if (!is_ack)
		qp_halt(&qp->base, qp_failure_of_nak(syndrome));
}

void mrc_completer_halt(struct mrc_qp *qp)
{
	struct mrc_requester *requester = &qp->requester;

	if (qp->base.failure)
		rare_counters(qp->base.counters)->source.messages_failed +=
			works_messages_failed(requester->head, requester->completed,
		                              requester->board.next, qp->base.headers.mtu);
	requester->head = requester->tail = requester->message.work = NULL;
	requester->timer = TIME_NEVER;
}
