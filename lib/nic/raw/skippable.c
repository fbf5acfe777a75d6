/* SPDX-License-Identifier: BSD-3-Clause */
/* A raw flow's side of fast-forward. Its receiver only counts, so no frame has to drain. */

#include "nic/skippable.h"

#include "nic/counting.h"
#include "nic/pause.h"
#include "nic/raw/flow.h"
#include "nic/raw/schedule.h"
#include "nic/raw/source.h"

#define MOST_SAMPLES 64

/* Of the line. Such a flow costs little, and would take long to measure. */
#define SPARSE_SHARE 0.001

/* Pause frames that come more often than this, within the time of their pause, are skipped. */
#define PAUSES_WORTH_SKIPPING 8

static struct frame build(const struct raw_source *source, unsigned index, uint8_t *buffer)
{
	uint16_t length = (uint16_t)(source->load.frame_bytes - FCS_BYTES);
	struct frame frame = {.data = buffer,
	                      .length = length,
	                      .stored = raw_template_stored(&source->template, length)};

	raw_template_write(&source->template, source->flow, index, &frame, 1);
	return frame;
}

static unsigned sample(const struct skippable *flow, unsigned index, struct frame *frame)
{
	const struct raw_flow_settings *settings = flow->raw.source->settings;
	struct packet packet;
	uint32_t samples = 1;

	*frame = build(flow->raw.source, index, frame->data);

	unsigned steering_bytes =
		packet_parse(frame, &packet) && packet.l4 ? packet.l4 : UINT16_MAX;

	for (uint32_t i = 0; i < settings->field_count; i++)
		if (settings->fields[i].bit_offset < 8 * steering_bytes)
			samples = MAX(samples, settings->fields[i].count);
	return samples <= MOST_SAMPLES ? samples : 0;
}

static bool spreads(const struct skippable *flow)
{
	return flow->raw.source->settings->field_count;
}

static void find_receiver(struct skippable *flow, struct nic_port *port, struct raw_flows *raw)
{
	flow->receiver = port;
	flow->raw.receivers = raw;
}

static fine_time own_period(const struct raw_source *source)
{
	return source->period * (source->settings->on_port.others + 1);
}

/* For how long each of its frames stops all that it names; 0 if that is not always the same. */
static time_ps pause_time(const struct raw_source *source)
{
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = build(source, 0, buffer);
	struct packet packet;
	struct pause pause;
	uint64_t quanta = PAUSE_MAX_QUANTA;

	if (!source->is_regular || source->settings->field_count ||
	    !packet_parse(&frame, &packet) || !pause_parse(&frame, &packet, &pause))
		return 0;
	for (unsigned i = 0; i < PRIORITIES; i++)
		if (pause.priorities >> i & 1)
			quanta = MIN(quanta, pause.quanta[i]);
	return time_for_bytes(source->port->arbiter.line, quanta * PAUSE_QUANTUM_BYTES);
}

/* Unless its frames keep one pause up, each of them is a change. */
static void judge_pauses(const struct raw_source *source, time_ps now, struct outlook *outlook)
{
	const struct subflow *subflow = source->subflows;
	time_ps pause = pause_time(source), period = whole_time(own_period(source));

	outlook->sending = SENDING_WAITS;
	if (period >= pause || !source->last_tx || source->last_tx + pause <= now) {
		outlook->changes_at = time_min(outlook->changes_at, whole_time(subflow->due));
		return;
	}
	if (period < pause / PAUSES_WORTH_SKIPPING) {
		outlook->sending = SENDING_SKIPPABLE;
		outlook->longest_hold = pause / 2;
	} else if (source->frame_limit != UINT64_MAX) {
		outlook->changes_at = time_min(
			outlook->changes_at,
			whole_time(subflow->due + own_period(source) * outlook->frames_left));
	}
}

static bool is_paused(const struct raw_source *source)
{
	for (uint32_t i = 0; i < source->subflow_count; i++)
		if (!(source->port->arbiter.stopped >> source->subflows[i].sender.priority & 1))
			return false;
	return true;
}

static enum sending judge_sending(const struct skippable *flow, const struct outlook *outlook)
{
	const struct raw_source *source = flow->raw.source;
	double line = source->port->settings->line_rate_bps / 8 / PS_PER_S;

	if (outlook->set_rate * outlook->wire_bytes < SPARSE_SHARE * line)
		return SENDING_SPARSE;
	return source->is_regular && !source->sent_in_cycle && flow->receiver &&
	                       nic_port_is_plain(source->port) && nic_port_is_plain(flow->receiver)
	               ? SENDING_SKIPPABLE
	               : SENDING_NEEDS_FRAMES;
}

static struct outlook outlook(const struct skippable *flow, time_ps now)
{
	const struct raw_source *source = flow->raw.source;
	const struct subflow *subflow = source->subflows;
	struct outlook outlook = {
		.sending = SENDING_ENDED, .changes_at = TIME_NEVER, .longest_hold = TIME_NEVER};

	if (!raw_source_is_running(source, now))
		return outlook;
	outlook.changes_at = source->end;
	outlook.frames_left = source->frame_limit - MIN(source->frame_limit, subflow->index + 1);
	outlook.next_start = time_max(whole_time(subflow->due), source->port->arbiter.line_free);
	outlook.wire_bytes = frame_wire_bytes(source->load.frame_bytes - FCS_BYTES);
	outlook.set_rate = 0x1p32 / (double)own_period(source);
	if (now < source->begin) {
		outlook.sending = SENDING_WAITS;
		outlook.changes_at = source->begin;
	} else if (raw_flow_sends_pauses(source->settings)) {
		judge_pauses(source, now, &outlook);
		return outlook;
	} else {
		outlook.sending = is_paused(source) ? SENDING_WAITS : judge_sending(flow, &outlook);
	}
	if (outlook.sending == SENDING_WAITS)
		outlook.set_rate = 0;
	return outlook;
}

/* NULL for a flow that nothing has received. */
static struct raw_flow_counters *received_of(const struct skippable *flow)
{
	return flow->receiver ? raw_flows_received(flow->raw.receivers, flow->receiver,
	                                           flow->raw.source->flow)
	                      : NULL;
}

static void read_counts(const struct skippable *flow, time_ps now, struct flow_counts *counts)
{
	const struct raw_source *source = flow->raw.source;
	const struct port_counters *port = &source->port->counters;
	const struct raw_flow_counters *received = received_of(flow);
	uint64_t frames = source->subflows->index;

	*counts = (struct flow_counts){{
		[FLOW_TIME] = time_max(now, source->port->arbiter.line_free),
		[FLOW_FRAMES] = frames,
		[FLOW_WIRE_BYTES] = frames * frame_wire_bytes(source->load.frame_bytes - FCS_BYTES),
		[FLOW_SPENT + QP_READY] = now,
	}};
	if (raw_flow_sends_pauses(source->settings)) {
		counts->of[FLOW_DELIVERED] = frames;
		return;
	}
	counts->of[FLOW_UPSETS] =
		port->priority[source->subflows->sender.priority].pause_frames_rx +
		port->global_pause_frames_rx;
	if (!received)
		return;
	counts->of[FLOW_DELIVERED] = received->frames_rx;
	counts->of[FLOW_MARKS] = received->ecn_ce_rx;
	counts->of[FLOW_LATENCIES] = received->latency.count;
	counts->of[FLOW_LATENCY_NS] = received->latency.sum_ns;
}

static void hold(struct skippable *flow, time_ps now G_GNUC_UNUSED)
{
	raw_source_hold(flow->raw.source, 0);
}

static bool is_drained(struct skippable *flow G_GNUC_UNUSED, time_ps now G_GNUC_UNUSED)
{
	return true;
}

static void count_at_receiver(const struct skippable *flow, const struct frame *frame,
                              const struct packet *packet, const struct flow_counts *counts,
                              const struct flow_counts *measured, time_ps now)
{
	struct raw_flow_counters *received = received_of(flow);
	uint64_t frames = counts->of[FLOW_FRAMES];
	uint32_t bytes = frame_counted_bytes(frame->length);
	double latency_ns =
		(double)measured->of[FLOW_LATENCY_NS] / (double)measured->of[FLOW_LATENCIES];
	/* Its frames have one length, so this is the same for each. */
	int64_t to_first_bit = received->first_bit.min - (int64_t)received->latency.min;

	count_received(flow->receiver, priority_of_packet(flow->receiver, packet), frames, bytes);
	flow->receiver->counters.ecn_ce_rx += counts->of[FLOW_MARKS];
	received->frames_rx += frames;
	received->bytes_rx += frames * bytes;
	received->ecn_ce_rx += counts->of[FLOW_MARKS];
	received->latency.count += frames;
	received->latency.sum_ns += (uint64_t)(latency_ns * (double)frames + 0.5);
	received->first_bit.sum_of_differences += (int64_t)frames * to_first_bit;
	received->last_rx = time_max(received->last_rx, now);
}

static struct skipped_traffic advance(struct skippable *flow, struct flow_counts *counts,
                                      const struct flow_counts *measured,
                                      bool keeps_congestion G_GNUC_UNUSED, time_ps now)
{
	struct raw_source *source = flow->raw.source;
	struct subflow *subflow = source->subflows;
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = build(source, 0, buffer);
	uint64_t frames = counts->of[FLOW_FRAMES];
	uint32_t bytes = frame_counted_bytes(frame.length);
	struct packet packet;

	if (!frames)
		return (struct skipped_traffic){0};
	packet_parse(&frame, &packet);
	subflow->index += frames;
	subflow->due += frames * own_period(source);
	source->sent.frames += frames;
	source->sent.bytes += frames * bytes;
	source->last_tx = time_max(source->last_tx, now);
	if (raw_flow_sends_pauses(source->settings)) {
		pauses_count_many_sent(source->port, &frame, frames);
		raw_source_hold(source, 1);
	} else {
		count_sent(source->port, subflow->sender.priority, frames, bytes);
		count_at_receiver(flow, &frame, &packet, counts, measured, now);
	}
	return (struct skipped_traffic){.data = {.frames = frames,
	                                         .bytes = frames * bytes,
	                                         .marks = counts->of[FLOW_MARKS]}};
}

static void release(struct skippable *flow, time_ps start G_GNUC_UNUSED, time_ps now G_GNUC_UNUSED)
{
	raw_source_hold(flow->raw.source, UINT64_MAX);
}

static void forget(struct skippable *flow)
{
	flow->raw.source->is_tracked = false;
}

static const struct skippable_ops raw_ops = {
	.sample = sample,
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

void skippables_from_raw_flows(struct raw_flows *raw, const struct nic_port *port, time_ps now,
                               GArray *skippables)
{
	const GPtrArray *sources = raw_flows_sources(raw);

	for (guint i = 0; i < sources->len; i++) {
		struct raw_source *source = sources->pdata[i];
		struct skippable flow = {.ops = &raw_ops, .raw.source = source};

		if (source->port != port || source->is_tracked ||
		    !raw_source_is_running(source, now))
			continue;
		source->is_tracked = true;
		g_array_append_val(skippables, flow);
	}
}
