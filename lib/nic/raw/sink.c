/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/raw/sink.h"

#include <glib.h>

#include "base/compiler.h"
#include "base/index.h"
#include "nic/port_state.h"

#define FIRST_ENTRY_BITS 1

struct entry {
	uint32_t key;        /* the flow + 1, or 0 when empty */
	bool expected;       /* else its frames have strayed here */
	time_ps counts_from; /* frames sent before this are an earlier start's */
	double first_bit_ps_per_byte;
	struct raw_flow_counters counters;
	struct raw_flow_counters *buckets; /* this port's, if the flow has metric tags */
	uint64_t last_index;               /* of a frame, to restore the bits that its tag lacks */
};

struct raw_sink {
	struct listener listener;
	struct entry *entries; /* by open addressing; at most half full */
	uint32_t bits, count;
	const struct raw_flow_settings *flows;
	const struct raw_tag_places *places;
	const struct nic_port_settings *settings;
	uint32_t flow_count, port;
};

/* The flow's entry, or the empty one in which it belongs. */
static inline struct entry *entry_of(const struct raw_sink *sink, uint32_t flow)
{
	uint32_t i = flow * 0x9e3779b1U >> (32 - sink->bits);

	while (sink->entries[i].key != flow + 1 && sink->entries[i].key)
		i = (i + 1) & ((1U << sink->bits) - 1);
	return &sink->entries[i];
}

static void widen(struct raw_sink *sink)
{
	g_autofree struct entry *old = sink->entries;
	uint32_t room = 1U << sink->bits++;

	sink->entries = g_new0(struct entry, 2 * room);
	for (uint32_t i = 0; i < room; i++)
		if (old[i].key)
			*entry_of(sink, old[i].key - 1) = old[i];
}

/* The port's place among the flow's receiving ports, which are all ports if it names none. */
static uint32_t place_of_port(const struct raw_flow_settings *settings, uint32_t port)
{
	for (uint32_t i = 0; i < settings->rx_port_count; i++)
		if (settings->rx_ports[i] == port)
			return i;
	return settings->rx_port_count ? NO_INDEX : port;
}

static bool is_expected_at(const struct raw_flow_settings *settings, uint32_t port)
{
	return place_of_port(settings, port) != NO_INDEX;
}

/* At a flow's first frame. Only here may a frame allocate. */
G_GNUC_NO_INLINE static struct entry *add_entry(struct raw_sink *sink, uint32_t flow)
{
	if (2 * ++sink->count > 1U << sink->bits)
		widen(sink);

	struct entry *entry = entry_of(sink, flow);
	const struct raw_flow_settings *settings = &sink->flows[flow];

	entry->key = flow + 1;
	entry->expected = is_expected_at(settings, sink->port);
	entry->first_bit_ps_per_byte =
		settings->latency_ps_per_byte - 8.0 * PS_PER_S / sink->settings->line_rate_bps;
	if (entry->expected && settings->breakdown)
		entry->buckets =
			g_new0(struct raw_flow_counters, raw_buckets_per_port(settings->breakdown));
	return entry;
}

/* How many of the first frames were sent no earlier than `counts_from`. */
static unsigned count_fresh(const struct frame *frames, unsigned count, unsigned offset,
                            time_ps counts_from)
{
	struct raw_tag tag;
	unsigned fresh = 0;

	while (fresh < count && raw_tag_read_at(&frames[fresh], offset, &tag) &&
	       raw_tag_sent(&tag, frames[fresh].time) >= counts_from)
		fresh++;
	return fresh;
}

/* The frames are as many as `latency` has counted, and alike in length and ECN bits. */
static inline void count_run(struct raw_flow_counters *counters, const struct entry *entry,
                             const struct frame *frames, const struct packet *packet,
                             struct delay_stats latency)
{
	uint32_t bytes = frame_counted_bytes(frames->length);
	int64_t difference = (int64_t)(entry->first_bit_ps_per_byte * bytes);

	raw_flow_counters_add_received(
		counters,
		&(struct raw_flow_counters){
			.frames_rx = latency.count,
			.bytes_rx = latency.count * bytes,
			.ecn_ce_rx = (packet->traffic_class & ECN_CE) == ECN_CE ? latency.count : 0,
			.latency = latency,
			.first_bit = {(int64_t)latency.min + difference,
	                              (int64_t)latency.max + difference,
	                              (int64_t)latency.count * difference},
			.first_rx = frames->time,
			.last_rx = frames[latency.count - 1].time,
		});
}

/* Bits beyond the frame's end read as zeros. */
static uint32_t egress_value(const struct raw_sink *sink, const struct frame *frame,
                             const struct raw_metric_tag *tag)
{
	const uint8_t *pattern = payload_pattern(sink->settings->roce.payload);
	unsigned end = tag->field.bit_offset + tag->field.bits - tag->shift;
	uint32_t value = 0;

	for (unsigned at = (end - tag->bits) / 8; 8 * at < end; at++) {
		value <<= 8;
		if (at < frame->stored)
			value |= frame->data[at];
		else if (pattern && at + sizeof(frame->trailer) < frame->length)
			value |= pattern[at];
	}
	return value >> (-end % 8) & ((1U << tag->bits) - 1);
}

G_GNUC_NO_INLINE static void count_in_buckets(const struct raw_sink *sink, struct entry *entry,
                                              const struct frame *frames, unsigned count,
                                              const struct packet *packet, unsigned offset)
{
	const struct raw_breakdown *breakdown = sink->flows[entry->key - 1].breakdown;
	struct raw_tag tag;

	for (unsigned i = 0; i < count && raw_tag_read_at(&frames[i], offset, &tag); i++) {
		struct delay_stats latency = {0};

		entry->last_index +=
			(uint64_t)(int32_t)(tag.sequence - (uint32_t)entry->last_index);

		uint32_t bucket = (uint32_t)(entry->last_index % breakdown->cycle);

		for (unsigned t = 0; t < breakdown->egress_count; t++)
			bucket = bucket << breakdown->egress[t].bits |
			         egress_value(sink, &frames[i], &breakdown->egress[t]);
		delay_stats_add(&latency, raw_tag_delay(&tag, frames[i].time));
		count_run(&entry->buckets[bucket], entry, &frames[i], packet, latency);
	}
}

/* Takes the frames that belong to the first one's flow. */
static unsigned receive_run(struct listener *listener, const struct frame *frames, unsigned count,
                            const struct packet *packet)
{
	struct raw_sink *sink = CONTAINER_OF(listener, struct raw_sink, listener);
	const unsigned offset =
		raw_tag_find(sink->places, sink->flows, sink->flow_count, frames, packet);
	struct raw_tag tag;

	if (!offset || !raw_tag_read_at(frames, offset, &tag))
		return 0;

	const uint32_t flow = tag.flow;
	struct entry *entry = entry_of(sink, flow);

	if (G_UNLIKELY(!entry->key))
		entry = add_entry(sink, flow);
	if (!entry->expected)
		return 0;
	if (G_UNLIKELY(entry->counts_from) &&
	    !(count = count_fresh(frames, count, offset, entry->counts_from)))
		return 1;

	struct delay_stats latency = {0};
	unsigned taken = 0;

	do
		delay_stats_add(&latency, raw_tag_delay(&tag, frames[taken].time));
	while (++taken < count && raw_tag_read_at(&frames[taken], offset, &tag) &&
	       tag.flow == flow);
	count_run(&entry->counters, entry, frames, packet, latency);
	if (entry->buckets)
		count_in_buckets(sink, entry, frames, taken, packet, offset);
	return taken;
}

static bool receive(struct listener *listener, const struct frame *frame,
                    const struct packet *packet)
{
	return receive_run(listener, frame, 1, packet);
}

struct raw_sink *raw_sink_new(const struct raw_flow_settings *flows, uint32_t flow_count,
                              const struct raw_tag_places *places, struct nic_port *port,
                              uint32_t index)
{
	struct raw_sink *sink = g_new(struct raw_sink, 1);

	*sink = (struct raw_sink){
		.listener = {.receive = receive, .receive_run = receive_run},
		.entries = g_new0(struct entry, 1 << FIRST_ENTRY_BITS),
		.bits = FIRST_ENTRY_BITS,
		.flows = flows,
		.places = places,
		.settings = port->settings,
		.flow_count = flow_count,
		.port = index,
	};
	nic_port_add_listener(port, &sink->listener);
	return sink;
}

void raw_sink_free(struct raw_sink *sink)
{
	for (uint32_t i = 0; i < 1U << sink->bits; i++)
		g_free(sink->entries[i].buckets);
	g_free(sink->entries);
	g_free(sink);
}

void raw_sink_reset(struct raw_sink *sink, uint32_t flow, time_ps last_sent)
{
	struct entry *entry = entry_of(sink, flow);

	entry->counters = (struct raw_flow_counters){0};
	entry->last_index = 0;
	if (entry->buckets)
		memset(entry->buckets, 0,
		       raw_buckets_per_port(sink->flows[flow].breakdown) * sizeof(*entry->buckets));
	if (!last_sent || !is_expected_at(&sink->flows[flow], sink->port))
		return;
	if (!entry->key)
		entry = add_entry(sink, flow);
	entry->counts_from = last_sent + 1;
}

static void add_buckets(const struct raw_sink *sink, const struct entry *entry,
                        struct raw_flow_counters *totals)
{
	const struct raw_flow_settings *flow = &sink->flows[entry->key - 1];
	const struct raw_breakdown *breakdown = flow->breakdown;
	size_t count = raw_buckets_per_port(breakdown);

	totals += sink->flow_count + breakdown->first_bucket;
	if (breakdown->by_port)
		totals += count * place_of_port(flow, sink->port);
	for (size_t i = 0; i < count; i++)
		raw_flow_counters_add(&totals[i], &entry->buckets[i]);
}

void raw_sink_add_counters(const struct raw_sink *sink, struct raw_flow_counters *totals)
{
	for (const struct entry *entry = sink->entries; entry < sink->entries + (1U << sink->bits);
	     entry++) {
		if (entry->key)
			raw_flow_counters_add(&totals[entry->key - 1], &entry->counters);
		if (entry->buckets)
			add_buckets(sink, entry, totals);
	}
}

struct raw_flow_counters *raw_sink_counters(struct raw_sink *sink, const struct nic_port *port,
                                            uint32_t flow)
{
	struct entry *entry = entry_of(sink, flow);

	return sink->settings == port->settings && entry->key ? &entry->counters : NULL;
}
