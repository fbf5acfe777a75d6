/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/reader.h"

#define PIECES_PER_WINDOW 8
#define PIECE_TIME (10 * PS_PER_US)

/* Pieces are short, but so many as may be outstanding still fill the window and the path. */
static uint64_t piece_frames(const struct rc_qp *qp)
{
	const struct read_requests *requests = &qp->reads->requests;
	const struct pacer *pacer = &qp->base.pacer;
	time_ps span = time_max(PIECE_TIME, 2 * requests->rtt / requests->depth);
	double bytes = pacer_algorithms_rate(pacer) / 8 * (double)span / PS_PER_S;
	uint64_t frames = MIN((uint64_t)bytes / qp->base.headers.mtu,
	                      pacer->window / MIN(requests->depth, PIECES_PER_WINDOW));

	return MAX(frames, 1);
}

uint64_t reader_request_end(const struct rc_qp *qp)
{
	const struct read_requests *requests = &qp->reads->requests;
	const struct requester *requester = &qp->requester;

	if (requests->in_flight < requests->count)
		return requests->ends[(requests->first + requests->in_flight) % MAX_READS];
	if (!pacer_needs_acks(&qp->base.pacer))
		return requester->message_end;
	return MIN(requester->message_end, requester->next + piece_frames(qp));
}

bool reader_can_request(const struct rc_qp *qp)
{
	const struct read_requests *requests = &qp->reads->requests;
	const struct requester *requester = &qp->requester;
	uint32_t window = qp->base.pacer.window;

	return requests->in_flight < requests->depth &&
	       (window == NO_WINDOW || requester->next == requester->unacked ||
	        reader_request_end(qp) - requester->unacked <= window);
}

/* Requests are spaced by the time that their responses take at `bps`. */
static void space_requests(struct rc_qp *qp, double bps, uint32_t bytes, time_ps now)
{
	const struct header_template *headers = &qp->base.headers;
	struct overhead overhead = overhead_within(
		qp->base.transport->overhead, headers->bth + cc_feedback_bytes(&qp->base.port->cc));
	time_ps last = qp->base.not_before;
	time_ps span = time_for_bytes(
		byte_time_at(MAX(bps, CC_MIN_RATE_BPS)),
		overhead_message_wire_bytes(&overhead, VERB_READ, bytes, headers->mtu));

	/* A request that had to wait for the line does not put off the next. */
	qp->base.not_before = span + (last && now - last < span ? last : now);
}

void reader_note_request(struct rc_qp *qp, uint64_t end, uint32_t bytes, time_ps now)
{
	struct read_requests *requests = &qp->reads->requests;
	const struct pacer *pacer = &qp->base.pacer;

	if (requests->in_flight++ == requests->count)
		requests->ends[(requests->first + requests->count++) % MAX_READS] = end;
	/* At line rate too, or a queue at the responder would pass for the network's. */
	if (pacer_needs_acks(pacer))
		space_requests(qp, pacer_rate(pacer), bytes, now);
	else if (pacer_ceiling(pacer) > 0)
		space_requests(qp, pacer_ceiling(pacer), bytes, now);
}

void reader_complete(struct rc_qp *qp, uint64_t psn)
{
	struct read_requests *requests = &qp->reads->requests;

	while (requests->count && requests->ends[requests->first] <= psn) {
		requests->first = (requests->first + 1) % MAX_READS;
		requests->count--;
		requests->in_flight -= requests->in_flight > 0;
	}
}
