/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/completer.h"

#include "roce/rc/feedback.h"
#include "roce/rc/reader.h"
#include "roce/rc/requester.h"

/* The codes mean 0.01, 0.02, 0.03, 0.04, 0.06, 0.08, 0.12 ms and so on; code 0 is the longest. */
static time_ps rnr_delay(uint8_t syndrome)
{
	unsigned code = syndrome & ~SYNDROME_KIND ? syndrome & ~SYNDROME_KIND : 32;

	return 10 * PS_PER_US * (code == 1 ? 1 : (2U + code % 2) << (code / 2 - 1));
}

static void go_back(struct rc_qp *qp)
{
	struct requester *requester = &qp->requester;

	requester->asked = requester->unacked;
	requester->timer = TIME_NEVER;
	requester->timed = 0;
	requester->since_ack_request = 0;
	if (qp->reads)
		qp->reads->requests.in_flight = 0;
	requester_seek(qp, requester->unacked);
}

static void retry(struct rc_qp *qp, time_ps now, enum rocemu_cc_loss kind)
{
	if (qp->requester.retries++ >= qp->base.port->retry_limit) {
		qp_halt(&qp->base, QP_RETRIES_EXCEEDED);
		return;
	}
	go_back(qp);
	pacer_on_loss(&qp->base.pacer, now, kind);
}

void completer_time_out(struct rc_qp *qp, time_ps now)
{
	rare_counters(qp->base.counters)->source.timeouts++;
	retry(qp, now, ROCEMU_CC_LOSS_TIMEOUT);
}

/* The round-trip time of the frame being timed if it is now answered, else 0. */
static time_ps finish_timing(struct rc_qp *qp, time_ps now)
{
	struct requester *requester = &qp->requester;

	if (!requester->timed || requester->unacked < requester->timed)
		return 0;
	requester->timed = 0;

	time_ps arrival = qp->base.probe ? latency_probe_arrival(qp->base.probe) : 0;

	if (arrival >= requester->timed_at && arrival)
		count_latency(qp->base.counters, arrival - requester->timed_at);
	if (now <= requester->timed_at)
		return 0;
	count_rtt(qp->base.counters, now - requester->timed_at);
	return now - requester->timed_at;
}

static void renew(struct rc_qp *qp, time_ps now)
{
	/* Generation 255 is left out, for QP number 0xffffff means multicast. */
	qp->requester.generation = (uint8_t)((qp->requester.generation + 1) % UINT8_MAX);
	address_generation(qp, &qp->base.headers, qp->requester.generation);
	pacer_restart(&qp->base.pacer, now);
}

/* The payload of the work's frames before `psn`. */
static uint64_t bytes_before(const struct rc_qp *qp, const struct work *work, uint64_t psn)
{
	if (psn >= work->end)
		return work->bytes;

	uint64_t frames = psn - work->first, each = frames_for(qp, work->message_bytes);

	return frames / each * work->message_bytes + frames % each * qp->base.headers.mtu;
}

/* Tell congestion control of the frames from `from` that are now acknowledged. */
static void report_ack(struct rc_qp *qp, uint64_t from, time_ps rtt, time_ps now)
{
	uint64_t end = qp->requester.unacked;
	struct rocemu_cc_ack ack = {.acked_frames = end - from, .rtt = rtt};

	for (struct work *work = qp->requester.head; work && work->first < end; work = work->next)
		ack.acked_bytes += bytes_before(qp, work, end) -
		                   bytes_before(qp, work, MAX(from, work->first));
	if (rtt && qp->reads)
		qp->reads->requests.rtt = rtt;
	if (qp->base.pacer.takes_feedback)
		feedback_report_ack(qp, now, &ack);
	else
		pacer_on_ack(&qp->base.pacer, now, &ack);
}

/* Everything before `psn` has arrived. */
static void advance(struct rc_qp *qp, uint64_t psn, time_ps now)
{
	struct requester *requester = &qp->requester;
	uint64_t frames = psn - requester->unacked;

	if (!frames)
		return;

	uint64_t messages = works_messages_ending(requester->head, requester->unacked, psn,
	                                          qp->base.headers.mtu);

	qp->base.counters->source.messages_sent += messages;
	requester->unacked = psn;
	requester->retries = requester->rnr_retries = 0;
	requester->went_back = false;
	if (requester->next < psn)
		requester_seek(qp, psn);
	if (requester->asked > psn)
		restart_timer(qp, now);
	else
		requester->timer = TIME_NEVER;

	time_ps rtt = finish_timing(qp, now);

	if (qp->base.pacer.hears_acks)
		report_ack(qp, psn - frames, rtt, now);
	if (qp->base.renew && messages)
		renew(qp, now);
}

void completer_retire(struct rc_qp *qp, time_ps now)
{
	struct requester *requester = &qp->requester;
	struct work *work;

	while ((work = requester->head) && work->end <= requester->unacked) {
		requester->head = work->next;
		work->done(work, now);
	}
}

/* How far an answer for `psn` acknowledges: only its responses complete a READ (IBA 9.7.5.1.2). */
static uint64_t before_first_read(const struct rc_qp *qp, uint64_t psn)
{
	for (struct work *work = qp->requester.head; work && work->first < psn; work = work->next)
		if (work->verb == VERB_READ && work->end > qp->requester.unacked)
			return MAX(work->first, qp->requester.unacked);
	return psn;
}

/* An answer from beyond an unfinished READ says that responses were lost: an implied NAK. */
static bool acknowledge(struct rc_qp *qp, uint64_t psn, time_ps now)
{
	uint64_t reach = before_first_read(qp, psn);

	advance(qp, reach, now);
	if (reach < psn && !qp->requester.went_back) {
		qp->requester.went_back = true;
		rare_counters(qp->base.counters)->destination.frames_seq_error++;
		retry(qp, now, ROCEMU_CC_LOSS_NAK);
	}
	return reach == psn;
}

static void take_response(struct rc_qp *qp, uint64_t psn, time_ps now)
{
	if (!acknowledge(qp, psn, now)) {
		rare_counters(qp->base.counters)->destination.reordered_rx++;
	} else if (before_first_read(qp, psn + 1) == psn) {
		reader_complete(qp, psn + 1);
		advance(qp, psn + 1, now);
	}
}

static bool rnr_limit_is_reached(uint32_t retries, uint32_t limit)
{
	return limit != RNR_RETRY_FOREVER && retries >= limit;
}

static void wait_for_receiver(struct rc_qp *qp, uint8_t syndrome, time_ps now)
{
	struct requester *requester = &qp->requester;

	if (rnr_limit_is_reached(requester->rnr_retries, qp->base.port->rnr_retry_limit) ||
	    rnr_limit_is_reached(requester->rnr_retries, requester->peers_rnr_limit)) {
		qp_halt(&qp->base, QP_RNR_RETRIES_EXCEEDED);
		return;
	}
	requester->rnr_retries += requester->rnr_retries < UINT16_MAX;
	/* The peer is there, so what was lost meanwhile must not add up to a failure. */
	requester->retries = 0;
	go_back(qp);
	qp->base.not_before = now + rnr_delay(syndrome);
}

static void take_nak(struct rc_qp *qp, uint64_t psn, uint8_t syndrome, time_ps now)
{
	struct requester *requester = &qp->requester;

	advance(qp, before_first_read(qp, psn), now);
	completer_retire(qp, now);
	if ((syndrome & SYNDROME_KIND) == SYNDROME_RNR) {
		wait_for_receiver(qp, syndrome, now);
	} else if (syndrome == SYNDROME_SEQUENCE_ERROR) {
		/* Soft-RoCE sends one for the frames behind the one that drew an RNR NAK. */
		if (!requester->rnr_retries || requester->next > requester->unacked)
			retry(qp, now, ROCEMU_CC_LOSS_NAK);
	} else {
		qp_halt(&qp->base, qp_failure_of_nak(syndrome));
	}
}

void completer_receive(struct rc_qp *qp, const struct roce_packet *packet)
{
	struct requester *requester = &qp->requester;
	int32_t ahead = psn_distance(packet->psn, requester->unacked);
	uint64_t psn = requester->unacked + (uint64_t)(int64_t)ahead;
	bool is_current = ahead >= 0 && psn < requester->sent && !qp->base.halted;

	if (packet->flags & OP_RESPONSE) {
		if (ahead < 0)
			rare_counters(qp->base.counters)->destination.duplicate_rx++;
		if (is_current)
			take_response(qp, psn, packet->time);
	} else if ((packet->bth[BTH_BYTES] & SYNDROME_KIND) == SYNDROME_ACK) {
		qp->base.counters->source.ack_rx++;
		if (is_current)
			acknowledge(qp, psn + 1, packet->time);
	} else {
		struct qp_source_counters *counters = &rare_counters(qp->base.counters)->source;
		uint8_t syndrome = packet->bth[BTH_BYTES];

		counters->nack_rx++;
		counters->nack_rnr_rx += (syndrome & SYNDROME_KIND) == SYNDROME_RNR;
		if (is_current)
			take_nak(qp, psn, syndrome, packet->time);
	}
	completer_retire(qp, packet->time);
}

void completer_halt(struct rc_qp *qp)
{
	struct requester *requester = &qp->requester;

	if (qp->base.failure)
		rare_counters(qp->base.counters)->source.messages_failed += works_messages_failed(
			requester->head, requester->unacked, requester->sent, qp->base.headers.mtu);
	requester->head = requester->tail = requester->cursor = NULL;
	requester->timer = TIME_NEVER;
}
