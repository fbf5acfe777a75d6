/* SPDX-License-Identifier: BSD-3-Clause */
/* A QP's side of fast-forward, whatever its transport. */

#include "nic/activity.h"
#include "nic/arbiter.h"
#include "nic/counting.h"
#include "nic/qp_table.h"
#include "nic/skippable.h"
#include "roce/skip.h"

/* The lengths of a work's frames, but for those of its last message. */
struct message_shape {
	uint32_t frames;
	uint32_t first, middle, last; /* in a message of one frame, `last` */
};

struct reply_lengths {
	uint32_t ack, sack, cnp;
};

static struct nic_qp *destination_of(const struct skippable *flow)
{
	return nic_qp_is_open(flow->qp.destination) ? flow->qp.destination.slot : NULL;
}

static struct skip_position position_of(const struct skippable *flow)
{
	const struct qp *source = &flow->qp.source.slot->qp;
	const struct nic_qp *destination = destination_of(flow);

	return source->transport->skip->position(source, destination ? &destination->qp : NULL);
}

static uint32_t trailer_bytes(const struct qp *qp)
{
	return cc_feedback_bytes(&qp->port->cc);
}

static struct message_shape shape_of(const struct qp *qp, const struct work *work)
{
	const struct overhead *overhead = &qp->transport->overhead;
	uint32_t mtu = qp->headers.mtu, frames = message_frames(work->message_bytes, mtu);
	uint32_t headers = qp->headers.bth + overhead->data + trailer_bytes(qp);
	uint32_t rest = work->message_bytes - (frames - 1) * mtu;
	bool writes = work->verb == VERB_WRITE || work->verb == VERB_WRITE_IMMEDIATE;
	bool immediate = work->verb == VERB_WRITE_IMMEDIATE || work->verb == VERB_SEND_IMMEDIATE;
	uint32_t opening = writes ? overhead->write : 0;

	return (struct message_shape){frames, headers + opening + mtu, headers + mtu,
	                              headers + (frames == 1 ? opening : 0) + rest + -rest % 4 +
	                                      (immediate ? overhead->immediate : 0)};
}

static double mean_wire_bytes(struct message_shape shape)
{
	double bytes = frame_wire_bytes(shape.last);

	if (shape.frames > 1)
		bytes += frame_wire_bytes(shape.first) +
		         (double)(shape.frames - 2) * frame_wire_bytes(shape.middle);
	return bytes / shape.frames;
}

static struct reply_lengths reply_lengths_of(const struct qp *source, const struct qp *destination)
{
	uint32_t bth = destination->headers.bth, bare = bth + BTH_BYTES + ICRC_BYTES;

	return (struct reply_lengths){bare + AETH_BYTES + trailer_bytes(source),
	                              bth + destination->transport->overhead.ack,
	                              bare + CNP_RESERVED_BYTES};
}

static void sample_headers(const struct qp *qp, uint8_t traffic_class, struct frame *frame)
{
	unsigned stored = qp->headers.bth + BTH_BYTES;

	header_template_copy(&qp->headers, traffic_class, UDP_BYTES + BTH_BYTES + ICRC_BYTES,
	                     frame->data);
	frame->stored = (uint16_t)stored;
	frame->length = (uint16_t)(stored + ICRC_BYTES);
}

/* The data of a READ comes back by a path that only the peer knows. */
static unsigned sample(const struct skippable *flow, unsigned index G_GNUC_UNUSED,
                       struct frame *frame)
{
	const struct qp *qp = &flow->qp.source.slot->qp;

	sample_headers(qp, qp->data_class, frame);
	return !flow->qp.reads && !qp->renew;
}

static bool sample_reply(const struct skippable *flow, struct frame *frame)
{
	const struct nic_qp *qp = destination_of(flow);

	if (qp)
		sample_headers(&qp->qp, port_of(qp)->settings->roce.ack_class, frame);
	return qp;
}

static bool spreads(const struct skippable *flow)
{
	return flow->qp.source.slot->qp.transport->skip->spreads;
}

static void find_receiver(struct skippable *flow, struct nic_port *port,
                          struct raw_flows *raw G_GNUC_UNUSED)
{
	if (destination_of(flow))
		return;

	const struct header_template *headers = &flow->qp.source.slot->qp.headers;
	uint32_t number = load_be32(headers->bytes + headers->bth + 4) & QP_NUMBER_MASK;
	struct nic_qp *qp = qp_table_find(&port->qps, headers->bytes + headers->l3, number);

	flow->receiver = port;
	if (qp && qp->qp.transport == flow->qp.source.slot->qp.transport)
		flow->qp.destination = (struct qp_handle){qp, qp->serial};
}

/* Neither the work's last frame nor one that the receiver's owner waits for may be skipped. */
static uint64_t frames_left(const struct skip_position *at, uint32_t message_frames)
{
	const struct work *work = at->work;
	uint64_t last = work->end - 1;

	if (!at->needs_frames && at->messages_awaited < work_messages(work)) {
		uint64_t messages = (at->arrived - work->first) / message_frames;

		last = MIN(last,
		           work->first + (messages + at->messages_awaited) * message_frames - 1);
	}
	return last - MIN(last, at->next);
}

static bool has_plain_ends(const struct skippable *flow)
{
	const struct nic_qp *source = flow->qp.source.slot, *destination = destination_of(flow);

	return destination && !source->impairments && !destination->impairments &&
	       !destination->qp.halted && nic_port_is_plain(port_of(source)) &&
	       nic_port_is_plain(flow->receiver);
}

static struct outlook outlook(const struct skippable *flow, time_ps now)
{
	struct outlook outlook = {
		.sending = SENDING_ENDED, .changes_at = TIME_NEVER, .longest_hold = TIME_NEVER};
	const struct nic_qp *source = flow->qp.source.slot;
	const struct qp *qp = &source->qp;

	if (!nic_qp_is_open(flow->qp.source) || qp->transport->backlog(qp) == BACKLOG_NONE)
		return outlook;

	struct skip_position at = position_of(flow);

	outlook.sending = source->parked ? SENDING_WAITS : SENDING_NEEDS_FRAMES;
	if (!at.work)
		return outlook;

	struct message_shape shape = shape_of(qp, at.work);

	at.needs_frames |= at.arrived < at.work->first;
	outlook.frames_left = frames_left(&at, shape.frames);
	outlook.next_start = time_max(now, port_of(source)->arbiter.line_free);
	outlook.in_flight = at.next - at.arrived;
	outlook.wire_bytes = mean_wire_bytes(shape);
	outlook.hears_acks = qp->pacer.hears_acks;
	if (qp->pacer.gap && !pacer_is_congested(&qp->pacer)) {
		outlook.set_rate = pacer_ceiling(&qp->pacer) / 8 / PS_PER_S / outlook.wire_bytes;
		outlook.next_start = time_max(outlook.next_start, pacer_due(&qp->pacer));
	}
	if (qp->not_before > now && qp->not_before != TIME_NEVER) {
		outlook.sending = SENDING_WAITS;
		outlook.changes_at = qp->not_before;
	} else if (!source->parked && !at.needs_frames && has_plain_ends(flow)) {
		outlook.sending = SENDING_SKIPPABLE;
	}
	return outlook;
}

static void read_counts(const struct skippable *flow, time_ps now, struct flow_counts *counts)
{
	struct nic_qp *source = flow->qp.source.slot, *destination = flow->qp.destination.slot;
	const struct nic_port *port = port_of(source);
	struct reply_lengths lengths = reply_lengths_of(&source->qp, &destination->qp);

	activity_count(source, now);

	const struct qp_counters at_source = compact_counters_read(source->qp.counters),
				 at_destination = compact_counters_read(destination->qp.counters);
	const struct qp_source_counters *sent = &at_source.source;
	const struct qp_destination_counters *taken = &at_destination.destination;

	*counts = (struct flow_counts){{
		[FLOW_TIME] = time_max(now, port->arbiter.line_free),
		[FLOW_FRAMES] = position_of(flow).next,
		[FLOW_WIRE_BYTES] = sent->bytes_tx + sent->frames_tx * PREAMBLE_GAP_BYTES,
		[FLOW_DELIVERED] = taken->frames_rx,
		[FLOW_UPSETS] = sent->frames_retx + sent->timeouts + taken->nack_tx +
	                        port->counters.priority[source->sender.priority].pause_frames_rx +
	                        port->counters.global_pause_frames_rx,
		[FLOW_ACKS] = taken->ack_tx,
		[FLOW_SACKS] = taken->sack_tx,
		[FLOW_CNPS] = taken->cnp_tx,
		[FLOW_REPLY_WIRE_BYTES] = taken->ack_tx * frame_wire_bytes(lengths.ack) +
	                                  taken->sack_tx * frame_wire_bytes(lengths.sack) +
	                                  taken->cnp_tx * frame_wire_bytes(lengths.cnp),
		[FLOW_MARKS] = taken->ecn_ce_rx,
		[FLOW_REORDERED] = taken->reordered_rx,
		[FLOW_LATENCIES] = sent->latency.count,
		[FLOW_LATENCY_NS] = sent->latency.sum_ns,
		[FLOW_RTTS] = sent->rtt.count,
		[FLOW_RTT_NS] = sent->rtt.sum_ns,
	}};
	memcpy(&counts->of[FLOW_SPENT], sent->spent, sizeof(sent->spent));
}

static void hold(struct skippable *flow, time_ps now)
{
	struct nic_qp *qp = flow->qp.source.slot;

	activity_count(qp, now);
	flow->qp.limited = *time_spent(qp->qp.counters, QP_RATE_LIMITED);
	qp->qp.not_before = TIME_NEVER;
	arbiter_update_qp(port_of(qp), qp, now);
}

static bool is_drained(struct skippable *flow, time_ps now)
{
	const struct qp *source = &flow->qp.source.slot->qp;

	flow->qp.stopped = now;
	return source->transport->skip->is_drained(source, &flow->qp.destination.slot->qp, now);
}

/* Frames that one port would have sent and the other received. */
static void count_frames(struct nic_port *from, struct nic_port *to, struct skipped_frames *sum,
                         uint64_t frames, uint32_t length)
{
	uint32_t bytes = frame_counted_bytes(length);

	count_sent(from, priority_of_class(from, sum->traffic_class), frames, bytes);
	count_received(to, priority_of_class(to, sum->traffic_class), frames, bytes);
	sum->frames += frames;
	sum->bytes += frames * bytes;
}

static struct skip count_data(const struct skippable *flow, uint64_t frames,
                              struct skipped_frames *data)
{
	const struct qp *qp = &flow->qp.source.slot->qp;
	struct nic_port *port = port_of(flow->qp.source.slot);
	struct skip_position at = position_of(flow);
	struct message_shape shape = shape_of(qp, at.work);
	uint64_t from = at.next - at.work->first, to = from + frames, each = shape.frames;
	uint64_t lasts = to / each - from / each;
	uint64_t firsts = each > 1 ? (to + each - 1) / each - (from + each - 1) / each : 0;

	count_frames(port, flow->receiver, data, firsts, shape.first);
	count_frames(port, flow->receiver, data, frames - firsts - lasts, shape.middle);
	count_frames(port, flow->receiver, data, lasts, shape.last);
	return (struct skip){.frames = frames,
	                     .messages = lasts,
	                     .bytes = data->bytes -
	                              frames * (qp->headers.bth + trailer_bytes(qp) + FCS_BYTES),
	                     .then = work_message_at(at.work, at.next + frames, qp->headers.mtu)};
}

static void count_replies(const struct skippable *flow, const uint64_t *counts,
                          struct skipped_traffic *traffic)
{
	struct nic_port *port = port_of(flow->qp.source.slot);
	struct reply_lengths lengths =
		reply_lengths_of(&flow->qp.source.slot->qp, &flow->qp.destination.slot->qp);

	count_frames(flow->receiver, port, &traffic->acks, counts[FLOW_ACKS], lengths.ack);
	count_frames(flow->receiver, port, &traffic->acks, counts[FLOW_SACKS], lengths.sack);
	count_frames(flow->receiver, port, &traffic->cnps, counts[FLOW_CNPS], lengths.cnp);
}

static void count_at_source(struct qp *qp, const struct skip *skip, uint64_t bytes,
                            const uint64_t *counts)
{
	struct qp_counters counters = compact_counters_read(qp->counters);
	struct qp_source_counters *sent = &counters.source;

	sent->frames_tx += skip->frames;
	sent->bytes_tx += bytes;
	sent->messages_sent += skip->messages;
	sent->ack_rx += counts[FLOW_ACKS];
	sent->sack_rx += counts[FLOW_SACKS];
	sent->cnp_rx += counts[FLOW_CNPS];
	sent->latency.count += counts[FLOW_LATENCIES];
	sent->latency.sum_ns += counts[FLOW_LATENCY_NS];
	sent->rtt.count += counts[FLOW_RTTS];
	sent->rtt.sum_ns += counts[FLOW_RTT_NS];
	compact_counters_write(qp->counters, &counters);
}

static void count_at_destination(struct qp *qp, const struct skip *skip, uint64_t bytes,
                                 const uint64_t *counts)
{
	struct qp_counters counters = compact_counters_read(qp->counters);
	struct qp_destination_counters *taken = &counters.destination;

	taken->frames_rx += skip->frames;
	taken->bytes_rx += bytes;
	taken->messages_received += skip->messages;
	taken->ack_tx += counts[FLOW_ACKS];
	taken->sack_tx += counts[FLOW_SACKS];
	taken->cnp_tx += counts[FLOW_CNPS];
	taken->ecn_ce_rx += counts[FLOW_MARKS];
	taken->reordered_rx += counts[FLOW_REORDERED];
	compact_counters_write(qp->counters, &counters);
}

/* A QP that is held seems to be limited by its owner. That time is shared out as was measured. */
static void share_out_time(struct skippable *flow, const struct flow_counts *measured, time_ps now)
{
	struct nic_qp *qp = flow->qp.source.slot;

	activity_count(qp, now);

	time_ps *limited = time_spent(qp->qp.counters, QP_RATE_LIMITED);
	struct division held = {.amount = *limited - time_min(flow->qp.limited, *limited)};

	*limited -= held.amount;
	for (unsigned i = 0; i < QP_ACTIVITIES; i++)
		held.total_weight += (double)measured->of[FLOW_SPENT + i];
	for (unsigned i = 0; i < QP_ACTIVITIES; i++)
		*time_spent(qp->qp.counters, i) +=
			division_share(&held, (double)measured->of[FLOW_SPENT + i]);
	flow->qp.limited = *limited;
}

static struct skipped_traffic advance(struct skippable *flow, struct flow_counts *counts,
                                      const struct flow_counts *measured, bool keeps_congestion,
                                      time_ps now)
{
	struct qp *source = &flow->qp.source.slot->qp,
		  *destination = &flow->qp.destination.slot->qp;
	struct skipped_traffic traffic = {
		.data = {.traffic_class = source->data_class, .marks = counts->of[FLOW_MARKS]},
		.acks.traffic_class = destination->port->ack_class,
		.cnps.traffic_class = destination->port->cnp_class};

	share_out_time(flow, measured, now);
	/* An algorithm that hears ACKs would take the silence for an idle path. */
	if (keeps_congestion || source->pacer.hears_acks)
		pacer_stop_clock(&source->pacer, flow->qp.stopped, now);
	flow->qp.stopped = now;
	if (!counts->of[FLOW_FRAMES])
		return traffic;

	struct skip skip = count_data(flow, counts->of[FLOW_FRAMES], &traffic.data);

	source->transport->skip->advance(source, destination, &skip, counts);
	count_replies(flow, counts->of, &traffic);
	count_at_source(source, &skip, traffic.data.bytes, counts->of);
	count_at_destination(destination, &skip, traffic.data.bytes, counts->of);
	flow->receiver->counters.ecn_ce_rx += counts->of[FLOW_MARKS];
	return traffic;
}

static void release(struct skippable *flow, time_ps start, time_ps now)
{
	struct nic_qp *qp = flow->qp.source.slot;

	if (!nic_qp_is_open(flow->qp.source) || qp->qp.not_before != TIME_NEVER)
		return;
	qp->qp.not_before = start;
	pacer_resume(&qp->qp.pacer, start);
	arbiter_update_qp(port_of(qp), qp, now);
	/* Until then its last skipped frame is on the line. */
	if (qp->activity == QP_RATE_LIMITED && !pacer_ceiling(&qp->qp.pacer))
		qp->activity = QP_READY;
}

static void forget(struct skippable *flow)
{
	if (nic_qp_is_open(flow->qp.source))
		flow->qp.source.slot->is_tracked = false;
}

static const struct skippable_ops qp_ops = {
	.sample = sample,
	.sample_reply = sample_reply,
	.spreads = spreads,
	.find_receiver = find_receiver,
	.outlook = outlook,
	.read = read_counts,
	.hold = hold,
	.is_drained = is_drained,
	.advance = advance,
	.release = release,
	.forget = forget,
};

void skippable_from_qp(struct nic_qp *qp, struct skippable *flow)
{
	if (qp->is_tracked)
		return;
	qp->is_tracked = true;
	*flow = (struct skippable){.ops = &qp_ops, .qp.source = {qp, qp->serial}};

	const struct work *work = position_of(flow).work;

	flow->qp.reads = work && work->verb == VERB_READ;
}
