/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/loss.h"

static void tell_congestion_control(struct mrc_qp *qp, uint64_t psn,
                                    const struct rocemu_cc_lost_frame *lost, time_ps now)
{
	struct mrc_requester *requester = &qp->requester;

	if (pacer_on_frame_lost(&qp->base.pacer, now, lost) || psn < requester->recovery_end)
		return;
	requester->recovery_end = requester->board.next;
	pacer_on_loss(&qp->base.pacer, now,
	              lost->cause == ROCEMU_CC_TIMED_OUT ? ROCEMU_CC_LOSS_TIMEOUT
	                                                 : ROCEMU_CC_LOSS_NAK);
}

void mrc_hear_of_path(struct mrc_qp *qp, unsigned ev, enum path_news news, time_ps now)
{
	if (ev != NO_EV)
		rare_counters(qp->base.counters)->source.paths_left +=
			paths_hear(&qp->paths, ev, news, now);
}

void mrc_mark_lost(struct mrc_qp *qp, uint64_t psn, enum rocemu_cc_cause cause, time_ps rtt,
                   time_ps now)
{
	struct mrc_requester *requester = &qp->requester;
	struct scoreboard *board = &requester->board;
	struct sent_frame *frame = scoreboard_at(board, psn);
	bool vanished = cause == ROCEMU_CC_INFERRED || cause == ROCEMU_CC_TIMED_OUT;
	const struct rocemu_cc_lost_frame lost = {.cause = cause,
	                                          .bytes = mrc_nominal_bytes(qp, psn),
	                                          .rtt = rtt,
	                                          .in_flight_bytes = mrc_bytes_in_flight(qp)};

	if (!mrc_has_frames(qp))
		pacer_resume(&qp->base.pacer, now);
	frame->state = vanished ? FRAME_VANISHED : FRAME_REFUSED;
	board->first_lost = board->lost ? MIN(board->first_lost, psn) : psn;
	board->in_flight--;
	board->lost++;
	board->lost_bytes += lost.bytes;
	if (requester->timed == psn + 1)
		requester->timed = 0;
	if (vanished)
		mrc_hear_of_path(qp, frame->ev, PATH_LOST, now);
	tell_congestion_control(qp, psn, &lost, now);
}

static bool was_overtaken(const struct mrc_qp *qp, uint64_t psn)
{
	return mrc_time_sent(qp, psn) + mrc_reorder_window(qp) < qp->requester.newest_arrived;
}

static void infer_loss(struct mrc_qp *qp, uint64_t psn, time_ps now)
{
	scoreboard_at(&qp->requester.board, psn)->was_inferred = true;
	rare_counters(qp->base.counters)->source.losses_inferred++;
	mrc_mark_lost(qp, psn, ROCEMU_CC_INFERRED, 0, now);
}

void mrc_infer_losses(struct mrc_qp *qp, uint64_t end, time_ps now)
{
	struct mrc_requester *requester = &qp->requester;
	const struct scoreboard *board = &requester->board;

	if (!qp->settings->infer_loss || !board->in_flight)
		return;

	/* First transmissions left in the order of their PSNs, so each is looked at only once. */
	uint64_t psn = MAX(requester->next_unchecked, board->unacked);

	for (; psn < end; psn++) {
		const struct sent_frame *frame = scoreboard_at(board, psn);

		if (frame->state != FRAME_IN_FLIGHT || frame->resends)
			continue;
		if (!was_overtaken(qp, psn))
			break;
		infer_loss(qp, psn, now);
	}
	requester->next_unchecked = psn;

	/* A frame that was sent again has lost its place in that order, until it is the oldest. */
	const struct sent_frame *oldest = scoreboard_at(board, board->unacked);

	if (oldest->resends && oldest->state == FRAME_IN_FLIGHT && !oldest->was_inferred &&
	    was_overtaken(qp, board->unacked))
		infer_loss(qp, board->unacked, now);
}

static bool may_retry(struct mrc_qp *qp)
{
	const struct roce_settings *port = qp->base.port;
	uint16_t *retries = &qp->requester.retries;

	rare_counters(qp->base.counters)->source.timeouts++;
	if (*retries < port->retry_limit + port->exponential_retries)
		++*retries;
	else if (port->exponential_retries != MRC_RETRY_FOREVER)
		qp_halt(&qp->base, QP_RETRIES_EXCEEDED);
	return !qp->base.halted;
}

/* Not if the oldest frame is about to be sent again, or nothing has asked for its SACK. */
static bool awaits_answer(const struct mrc_qp *qp)
{
	const struct scoreboard *board = &qp->requester.board;

	if (board->unacked == board->next)
		return mrc_lacks_only_ack(qp);
	if (scoreboard_at(board, board->unacked)->state != FRAME_IN_FLIGHT)
		return !mrc_window_is_open(qp);
	return qp->requester.asked > board->unacked;
}

void mrc_time_out(struct mrc_qp *qp, time_ps now)
{
	struct mrc_requester *requester = &qp->requester;
	const struct scoreboard *board = &requester->board;
	time_ps timeout = mrc_timeout(qp);

	requester->timer = TIME_NEVER;
	if (!awaits_answer(qp)) {
		/* If the QP comes to a stop, a tail probe must be left to start the timer again. */
		requester->tail_probes = 0;
		return;
	}
	if (board->unacked == board->next) {
		requester->repeats_last |= may_retry(qp);
		return;
	}

	bool oldest_is_in_flight = scoreboard_at(board, board->unacked)->state == FRAME_IN_FLIGHT;

	/* Then it has been sent again since the timer started. */
	if (oldest_is_in_flight && mrc_time_sent(qp, board->unacked) + timeout > now) {
		mrc_start_timer(qp, mrc_time_sent(qp, board->unacked));
		return;
	}
	if (!may_retry(qp))
		return;
	for (uint64_t psn = board->unacked; psn < board->next; psn++)
		if (scoreboard_at(board, psn)->state == FRAME_IN_FLIGHT &&
		    mrc_time_sent(qp, psn) + timeout / 2 <= now)
			mrc_mark_lost(qp, psn, ROCEMU_CC_TIMED_OUT, 0, now);
	/* Younger frames may keep the window shut, and then nothing else would start the timer. */
	if (board->in_flight)
		mrc_start_timer(qp, now);
}
