/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/skip.h"

#include "roce/rc/feedback.h"
#include "roce/rc/reply.h"
#include "roce/rc/requester.h"

/* An algorithm's state at the receiver has no clock that could stand still. */
static bool has_plain_feedback(const struct qp *destination)
{
	return !destination->pacer.takes_feedback ||
	       (!destination->port->cc.has_receiver &&
	        !CONTAINER_OF(rc_qp(destination), struct feedback_qp, rc)->feedback.has_lost_total);
}

static struct skip_position position(const struct qp *source, const struct qp *destination)
{
	const struct requester *requester = &rc_qp(source)->requester;
	struct skip_position at = {
		.work = requester->cursor, .next = requester->next, .needs_frames = true};

	if (!at.work || !destination)
		return at;

	const struct responder *responder = &rc_qp(destination)->responder;

	at.arrived = psn_unwrap(responder->expected & PSN_MASK, at.next);
	at.messages_awaited = expectations_awaited(&responder->expectations, responder->messages);
	at.needs_frames = at.work != requester->head || at.work->verb == VERB_READ ||
	                  source->renew || requester->next != requester->sent ||
	                  reply_has_responses(rc_qp(source)) || responder->nak_sent ||
	                  responder->receives != UNLIMITED_RECEIVES ||
	                  !has_plain_feedback(destination);
	return at;
}

static bool is_drained(const struct qp *source, const struct qp *destination,
                       time_ps now G_GNUC_UNUSED)
{
	const struct requester *requester = &rc_qp(source)->requester;
	const struct responder *responder = &rc_qp(destination)->responder;

	return !psn_distance(responder->expected & PSN_MASK, requester->next) &&
	       requester->asked <= requester->unacked && !responder->held &&
	       !replies_ready(rc_qp(destination));
}

/* The frames that ask for an ACK among the first `index` of a work, by their places alone. */
static uint64_t ack_requests_before(uint64_t index, uint32_t message_frames, uint32_t interval)
{
	return index / message_frames * ((message_frames - 1) / interval + 1) +
	       index % message_frames / interval;
}

static void advance_requester(struct rc_qp *qp, const struct skip *skip, struct flow_counts *counts)
{
	struct requester *requester = &qp->requester;
	const struct work *work = requester->cursor;
	uint64_t from = requester->next, to = from + skip->frames;

	requester->since_ack_request = 0;
	/* A window, or the timing of round trips, makes further frames ask. */
	if (!pacer_needs_acks(&qp->base.pacer) || qp->base.port->ack_request_interval == 1) {
		uint32_t most = NO_WINDOW / 4, each = frames_for(qp, work->message_bytes);
		uint32_t interval = MIN(qp->base.port->ack_request_interval ?: most, most);

		counts->of[FLOW_ACKS] = ack_requests_before(to - work->first, each, interval) -
		                        ack_requests_before(from - work->first, each, interval);
		requester->since_ack_request = (uint32_t)((to - skip->then.first) % interval);
	}
	requester->sent = to;
	requester->unacked = requester->asked = to - requester->since_ack_request;
	requester_seek(qp, to);
}

static void advance(struct qp *source, struct qp *destination, const struct skip *skip,
                    struct flow_counts *counts)
{
	const struct requester *requester = &rc_qp(source)->requester;
	struct responder *responder = &rc_qp(destination)->responder;
	enum verb verb = requester->cursor->verb;
	bool writes = verb == VERB_WRITE || verb == VERB_WRITE_IMMEDIATE;

	advance_requester(rc_qp(source), skip, counts);

	uint32_t taken = (uint32_t)(requester->next - skip->then.first);

	responder->expected += skip->frames;
	responder->messages += skip->messages;
	responder->open = !taken ? 0 : writes ? OP_WRITE : OP_SEND;
	responder->write_left =
		writes ? skip->then.bytes - taken * source->headers.mtu : UNKNOWN_LENGTH;
}

const struct skip_ops rc_skip_ops = {position, is_drained, advance, .spreads = false};
