/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/raw_sink.h"

#include <glib.h>

#include "base/compiler.h"
#include "nic/raw_tag.h"
#include "nic/sender.h"

#define FIRST_ENTRY_BITS 1

struct entry {
	uint32_t key;        /* the flow + 1, or 0 when empty */
	bool expected;       /* else its frames have strayed here */
	time_ps counts_from; /* frames sent before this are an earlier start's */
	struct raw_flow_counters counters;
};

struct raw_sink {
	struct listener listener;
	struct entry *entries; /* by open addressing; at most half full */
	uint32_t bits, count;
	const struct raw_flow_settings *flows;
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

static bool is_expected_at(const struct raw_flow_settings *settings, uint32_t port)
{
	for (uint32_t i = 0; i < settings->rx_port_count; i++)
		if (settings->rx_ports[i] == port)
			return true;
	return settings->rx_port_count == 0;
}

/* At a flow's first frame. Only here may a frame allocate, when the flows seen have doubled. */
G_GNUC_NO_INLINE static struct entry *add_entry(struct raw_sink *sink, uint32_t flow)
{
	if (2 * ++sink->count > 1U << sink->bits)
		widen(sink);

	struct entry *entry = entry_of(sink, flow);

	entry->key = flow + 1;
	entry->expected = is_expected_at(&sink->flows[flow], sink->port);
	return entry;
}

/* How many of the first frames were sent no earlier than `counts_from`. */
static unsigned count_fresh(const struct frame *frames, unsigned count, const struct packet *packet,
                            time_ps counts_from)
{
	struct raw_tag tag;
	unsigned fresh = 0;

	while (fresh < count && raw_tag_read(&frames[fresh], packet, &tag) &&
	       raw_tag_sent(&tag, frames[fresh].time) >= counts_from)
		fresh++;
	return fresh;
}

/* Takes the frames that belong to the first one's flow. */
static unsigned receive_run(struct listener *listener, const struct frame *frames, unsigned count,
                            const struct packet *packet)
{
	struct raw_sink *sink = CONTAINER_OF(listener, struct raw_sink, listener);
	struct raw_tag tag;

	if (!raw_tag_read(frames, packet, &tag) || tag.flow >= sink->flow_count)
		return 0;

	const uint32_t flow = tag.flow;
	struct entry *entry = entry_of(sink, flow);

	if (G_UNLIKELY(!entry->key))
		entry = add_entry(sink, flow);
	if (!entry->expected)
		return 0;
	if (G_UNLIKELY(entry->counts_from) &&
	    !(count = count_fresh(frames, count, packet, entry->counts_from)))
		return 1;

	struct raw_flow_counters *counters = &entry->counters;
	struct delay_stats latency = counters->latency;
	unsigned taken = 0;

	do
		delay_stats_add(&latency, raw_tag_delay(&tag, frames[taken].time));
	while (++taken < count && raw_tag_read(&frames[taken], packet, &tag) && tag.flow == flow);
	if (!counters->frames_rx)
		counters->first_rx = frames->time;
	counters->last_rx = frames[taken - 1].time;
	counters->frames_rx += taken;
	counters->bytes_rx += (uint64_t)taken * frame_counted_bytes(frames->length);
	if ((packet->traffic_class & ECN_CE) == ECN_CE)
		counters->ecn_ce_rx += taken;
	counters->latency = latency;
	return taken;
}

static bool receive(struct listener *listener, const struct frame *frame,
                    const struct packet *packet)
{
	return receive_run(listener, frame, 1, packet);
}

struct raw_sink *raw_sink_new(const struct raw_flow_settings *flows, uint32_t flow_count,
                              struct nic_port *port, uint32_t index)
{
	struct raw_sink *sink = g_new(struct raw_sink, 1);

	*sink = (struct raw_sink){
		.listener = {.receive = receive, .receive_run = receive_run},
		.entries = g_new0(struct entry, 1 << FIRST_ENTRY_BITS),
		.bits = FIRST_ENTRY_BITS,
		.flows = flows,
		.flow_count = flow_count,
		.port = index,
	};
	nic_port_add_listener(port, &sink->listener);
	return sink;
}

void raw_sink_free(struct raw_sink *sink)
{
	g_free(sink->entries);
	g_free(sink);
}

void raw_sink_reset(struct raw_sink *sink, uint32_t flow, time_ps last_sent)
{
	struct entry *entry = entry_of(sink, flow);

	entry->counters = (struct raw_flow_counters){0};
	if (!last_sent || !is_expected_at(&sink->flows[flow], sink->port))
		return;
	if (!entry->key)
		entry = add_entry(sink, flow);
	entry->counts_from = last_sent + 1;
}

void raw_sink_add_counters(const struct raw_sink *sink, struct raw_flow_counters *totals)
{
	for (const struct entry *entry = sink->entries; entry < sink->entries + (1U << sink->bits);
	     entry++)
		if (entry->key)
			raw_flow_counters_add(&totals[entry->key - 1], &entry->counters);
}
