/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/skip.h"

#include "roce/mrc/requester.h"
#include "roce/mrc/responder.h"

static struct skip_position position(const struct qp *source, const struct qp *destination)
{
	const struct mrc_qp *qp = mrc_qp(source);
	const struct mrc_requester *requester = &qp->requester;
	struct skip_position at = {.work = requester->message.work,
	                           .next = requester->board.next,
	                           .needs_frames = true};

	if (!at.work || !destination)
		return at;

	const struct mrc_responder *responder = &mrc_qp(destination)->responder;

	at.arrived = psn_unwrap(responder->expected & PSN_MASK, at.next);
	at.messages_awaited = expectations_awaited(&responder->expectations, responder->messages);
	at.needs_frames = at.work != requester->head || requester->board.lost ||
	                  requester->repeats_last || qp->paths.bad;
	return at;
}

/* Most SACKs are not asked for, so only time tells that the last of them has come. */
static bool is_drained(const struct qp *source, const struct qp *destination, time_ps now)
{
	const struct mrc_requester *requester = &mrc_qp(source)->requester;
	const struct mrc_responder *responder = &mrc_qp(destination)->responder;

	return !psn_distance(responder->expected & PSN_MASK, requester->board.next) &&
	       !mrc_replies_ready(responder) && requester->asked <= requester->board.unacked &&
	       requester->completed >= requester->message.span.first &&
	       !mrc_probe_is_due(mrc_qp(source)) &&
	       now >= requester->last_sent + 2 * requester->smoothed_rtt;
}

/* Each EV takes the share that it has had so far. */
static void count_on_paths(const struct paths *paths, uint64_t frames, uint64_t marks)
{
	struct division of_frames = {.amount = frames}, of_marks = {.amount = marks};

	for (uint32_t ev = 0; ev < paths->settings->evs; ev++) {
		of_frames.total_weight += (double)paths->counters[ev].frames_tx;
		of_marks.total_weight += paths->counters[ev].marks;
	}
	for (uint32_t ev = 0; ev < paths->settings->evs; ev++) {
		struct path_counters *counters = &paths->counters[ev];

		counters->frames_tx += division_share(&of_frames, (double)counters->frames_tx);
		counters->marks += (uint32_t)division_share(&of_marks, counters->marks);
	}
}

static void advance_requester(struct mrc_requester *requester, const struct skip *skip,
                              uint64_t nominal_bytes)
{
	struct scoreboard *board = &requester->board;

	board->unacked = board->next += skip->frames;
	board->in_flight = 0;
	board->sent_bytes += nominal_bytes;
	/* As a SACK would round it. */
	board->received_bytes = (board->sent_bytes + RECEIVED_UNIT_BYTES - 1) /
	                        RECEIVED_UNIT_BYTES * RECEIVED_UNIT_BYTES;
	requester->message.span = skip->then;
	requester->completed = skip->then.first;
	if (requester->head->verb == VERB_WRITE_IMMEDIATE)
		requester->immediates_completed += (uint16_t)skip->messages;
	requester->frames_unasked = requester->bytes_unasked = 0;
	requester->timed = 0;
	requester->timer = TIME_NEVER;
}

static void advance(struct qp *source, struct qp *destination, const struct skip *skip,
                    struct flow_counts *counts)
{
	struct mrc_qp *qp = mrc_qp(source);
	struct mrc_responder *responder = &mrc_qp(destination)->responder;
	uint64_t nominal_bytes = skip->bytes + skip->frames * (NOMINAL_HEADER_BYTES + UDP_BYTES);

	if (!source->port->ack_request_interval && !mrc_window_is_narrow(qp))
		counts->of[FLOW_ACKS] = skip->messages;
	advance_requester(&qp->requester, skip, nominal_bytes);
	if (qp->paths.counters)
		count_on_paths(&qp->paths, skip->frames, counts->of[FLOW_MARKS]);
	responder->expected += skip->frames;
	responder->highest = responder->unreported = responder->expected - 1;
	responder->messages += skip->messages;
	responder->received_bytes += (uint32_t)nominal_bytes;
	responder->unsacked_bytes = 0;
}

const struct skip_ops mrc_skip_ops = {position, is_drained, advance, .spreads = true};
