/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Frame k of a flow is due k periods after its start. A flow has a subflow for each priority that
 * its frames have, so that a pause holds back only that priority's frames.
 */

#include "nic/raw_flow.h"

#include <float.h>

#include <glib.h>

#include "base/index.h"
#include "nic/port.h"
#include "nic/raw_frame.h"
#include "nic/raw_sink.h"
#include "nic/sender.h"

/* A subflow that waited for the line makes up for it, to the longer of these. */
#define MAX_LAG PS_PER_MS
#define MAX_LAG_BYTES (UINT64_C(2) << 20)

/* Picoseconds with 32 fractional bits, so that no rate drifts. */
typedef unsigned __int128 fine_time;

struct subflow {
	struct sender sender;
	struct source *source;
	fine_time due;
	uint64_t index;      /* of its next frame, among all the flow's */
	uint32_t cycle_at;   /* the same, in source->priorities */
	uint32_t *positions; /* and in the values of each field */
};

/* A flow that this shard sends. */
struct source {
	struct raw_template template;
	struct nic_port *port;
	uint64_t frames_tx;
	time_ps last_tx; /* of any start */
	uint32_t flow;
	fine_time period;
	time_ps phase;
	uint64_t frame_limit;
	time_ps end;                   /* 0 when stopped or paused */
	time_ps paused_at, paused_end; /* the latter is 0 unless paused */
	uint8_t *priorities;
	uint32_t cycle;
	uint32_t subflow_count;
	struct subflow subflows[PRIORITIES];
};

struct raw_flows {
	const struct raw_flow_settings *settings;
	uint32_t count;
	GPtrArray *sources;
	GHashTable *source_of_flow;
	GPtrArray *sinks; /* one for each port */
};

static fine_time fine_time_at(time_ps time)
{
	/* The half makes whole_time() round to the nearest. */
	return (fine_time)time << 32 | UINT32_C(1) << 31;
}

/* Never too short, which would fit one frame too many into a duration. */
static fine_time period_at(double frames_per_second)
{
	double period = PS_PER_S / frames_per_second * (1 + DBL_EPSILON);

	return (fine_time)(MIN(period, 0x1p64) * 0x1p32) + 1;
}

static time_ps whole_time(fine_time time)
{
	return time >> 96 ? TIME_NEVER : (time_ps)(time >> 32);
}

static inline void subflow_step(struct subflow *subflow)
{
	const struct source *source = subflow->source;
	const struct raw_flow_settings *settings = source->template.settings;

	subflow->index++;
	subflow->due += source->period;
	if (++subflow->cycle_at == source->cycle)
		subflow->cycle_at = 0;
	for (uint32_t i = 0; i < settings->field_count; i++)
		if (++subflow->positions[i] == settings->fields[i].count)
			subflow->positions[i] = 0;
}

/* Pass over the frames of other subflows, and return when the next of this one is due. */
static inline time_ps subflow_seek(struct subflow *subflow)
{
	const struct source *source = subflow->source;

	while (source->priorities[subflow->cycle_at] != subflow->sender.priority)
		subflow_step(subflow);

	time_ps due = whole_time(subflow->due);

	return subflow->index < source->frame_limit && due < source->end ? due : TIME_NEVER;
}

/* Time lost to a pause is never made up, so no burst follows it. */
static void subflow_slip(struct subflow *subflow, time_ps start, byte_time line)
{
	time_ps lag = time_max(MAX_LAG, time_for_bytes(line, MAX_LAG_BYTES));
	time_ps earliest = start > lag ? start - lag : 0;
	uint8_t priority = subflow->sender.priority;

	if (priority != PRIORITY_UNPAUSABLE) {
		time_ps released = nic_port_paused_until(subflow->source->port, priority);

		earliest = time_max(earliest, time_min(released, start));
	}
	if (whole_time(subflow->due) < earliest)
		subflow->due = fine_time_at(earliest);
}

/* Otherwise only the first frame of a burst can slip, since the rest are catching up. */
static bool slips_at_each_frame(const struct subflow *subflow, time_ps start, time_ps wire_time)
{
	uint8_t priority = subflow->sender.priority;

	return whole_time(subflow->source->period) < wire_time ||
	       (priority != PRIORITY_UNPAUSABLE &&
	        nic_port_paused_until(subflow->source->port, priority) > start);
}

static inline void write_frame(const struct raw_template *template, const uint32_t *positions,
                               struct raw_tag tag, uint8_t *buffer, struct frame *frame)
{
	raw_template_write(template, positions, &tag, buffer);
	*frame = (struct frame){.data = buffer,
	                        .time = tag.sent,
	                        .length = template->length,
	                        .stored = template->stored};
}

VECTOR_CLONES static unsigned subflow_emit(struct sender *sender, time_ps start, time_ps until,
                                           byte_time line, uint8_t *const *buffers,
                                           struct frame *frames, unsigned room)
{
	struct subflow *subflow = CONTAINER_OF(sender, struct subflow, sender);
	struct source *source = subflow->source;
	const struct raw_template *template = &source->template;
	time_ps wire_time = time_for_bytes(line, frame_wire_bytes(template->length));
	time_ps due = sender->due;
	unsigned count = 0;

	if (start > due)
		subflow_slip(subflow, start, line);
	if (slips_at_each_frame(subflow, start, wire_time))
		room = 1;
	until = time_min(until, source->end);
	if (template->varies) {
		for (; count < room && due <= start && start < until; count++) {
			start += wire_time;
			write_frame(template, subflow->positions,
			            (struct raw_tag){source->flow, (uint32_t)subflow->index, start},
			            buffers[count], &frames[count]);
			subflow_step(subflow);
			due = subflow_seek(subflow);
		}
	} else {
		/* Local copies, which the compiler need not reload after each store to a buffer. */
		const struct raw_template plain = *template;
		const fine_time period = source->period;
		const uint32_t flow = source->flow, first = (uint32_t)subflow->index;
		fine_time next = subflow->due;

		room = (unsigned)MIN(room, source->frame_limit - subflow->index);
		for (; count < room && next >> 32 <= start && start < until; count++) {
			start += wire_time;
			next += period;
			write_frame(&plain, NULL, (struct raw_tag){flow, first + count, start},
			            buffers[count], &frames[count]);
		}
		subflow->due = next;
		subflow->index += count;
		due = subflow_seek(subflow);
	}
	sender->due = start < source->end ? due : TIME_NEVER;
	source->frames_tx += count;
	if (count)
		source->last_tx = start;
	return count;
}

static void source_free(void *data)
{
	struct source *source = data;

	for (uint32_t i = 0; i < source->subflow_count; i++)
		g_free(source->subflows[i].positions);
	g_free(source->priorities);
	g_free(source);
}

struct raw_flows *raw_flows_new(const struct raw_flow_settings *settings, uint32_t count)
{
	struct raw_flows *flows = g_new(struct raw_flows, 1);

	*flows = (struct raw_flows){
		.settings = settings,
		.count = count,
		.sources = g_ptr_array_new_with_free_func(source_free),
		.source_of_flow = g_hash_table_new(g_int_hash, g_int_equal),
		.sinks = g_ptr_array_new(),
	};
	return flows;
}

void raw_flows_free(struct raw_flows *flows)
{
	if (!flows)
		return;
	for (guint i = 0; i < flows->sinks->len; i++)
		raw_sink_free(flows->sinks->pdata[i]);
	g_ptr_array_unref(flows->sinks);
	g_hash_table_unref(flows->source_of_flow);
	g_ptr_array_unref(flows->sources);
	g_free(flows);
}

/* NULL for a flow that is sent elsewhere. */
static struct source *source_of(const struct raw_flows *flows, uint32_t flow)
{
	return g_hash_table_lookup(flows->source_of_flow, &flow);
}

void raw_flows_listen(struct raw_flows *flows, struct nic_port *port, uint32_t index)
{
	if (flows->count)
		g_ptr_array_add(flows->sinks,
		                raw_sink_new(flows->settings, flows->count, port, index));
}

static void add_subflow(struct source *source, uint8_t priority)
{
	struct subflow *subflow = &source->subflows[source->subflow_count++];

	subflow->sender =
		(struct sender){.emit = subflow_emit, .due = TIME_NEVER, .priority = priority};
	subflow->source = source;
	subflow->positions = g_new0(uint32_t, source->template.settings->field_count);
	nic_port_add_sender(source->port, &subflow->sender);
}

void raw_flows_send_from(struct raw_flows *flows, uint32_t flow, struct nic_port *port,
                         const struct nic_port_settings *settings)
{
	const struct raw_flow_settings *own = &flows->settings[flow];
	struct source *source = g_new0(struct source, 1);

	raw_template_init(&source->template, own);
	if (settings->roce.payload)
		raw_template_set_pattern(&source->template, settings->roce.payload->pattern);
	source->port = port;
	source->flow = flow;
	g_ptr_array_add(flows->sources, source);
	g_hash_table_insert(flows->source_of_flow, &source->flow, source);
	source->period = period_at(own->frames_per_second);
	source->frame_limit = own->frame_count ?: UINT64_MAX;
	source->priorities = raw_template_priorities(&source->template, settings->dscp_to_priority,
	                                             &source->cycle);
	for (uint8_t priority = 0; priority <= PRIORITY_UNPAUSABLE; priority++)
		if (memchr(source->priorities, priority, source->cycle))
			add_subflow(source, priority);
	if (own->nic != NO_INDEX)
		nic_port_want_next_hop(port, own->nic, &own->towards);
}

void raw_flows_set_phase(struct raw_flows *flows, uint32_t flow, time_ps phase)
{
	source_of(flows, flow)->phase = phase;
}

static void source_rewind(struct source *source, time_ps at)
{
	const struct raw_flow_settings *settings = source->template.settings;

	at += time_min(settings->delay, TIME_NEVER - at);
	at += time_min(source->phase, TIME_NEVER - at);
	source->end = at + time_min(settings->duration, TIME_NEVER - at);
	for (struct subflow *subflow = source->subflows;
	     subflow < source->subflows + source->subflow_count; subflow++) {
		subflow->due = fine_time_at(at);
		subflow->index = subflow->cycle_at = 0;
		for (uint32_t i = 0; i < settings->field_count; i++)
			subflow->positions[i] = 0;
	}
}

/* All that is left of the flow comes later by the length of the pause. */
static void source_resume(struct source *source, time_ps at)
{
	time_ps pause = time_max(at, source->paused_at) - source->paused_at;

	source->end = source->paused_end + time_min(pause, TIME_NEVER - source->paused_end);
	source->paused_end = 0;
	for (uint32_t i = 0; i < source->subflow_count; i++)
		source->subflows[i].due += (fine_time)pause << 32;
}

bool raw_flows_start(struct raw_flows *flows, uint32_t flow, time_ps at)
{
	const struct raw_flow_settings *settings = &flows->settings[flow];
	struct source *source = source_of(flows, flow);

	if (!source)
		return true;
	if (settings->nic != NO_INDEX) {
		const struct mac_addr *next_hop =
			nic_port_next_hop(source->port, settings->nic, &settings->towards);

		if (!next_hop)
			return false;
		memcpy(source->template.head, next_hop, sizeof(*next_hop));
	}
	if (source->paused_end)
		source_resume(source, at);
	else
		source_rewind(source, at);
	for (struct subflow *subflow = source->subflows;
	     subflow < source->subflows + source->subflow_count; subflow++) {
		subflow->sender.due = subflow_seek(subflow);
		nic_port_wake(source->port, &subflow->sender);
	}
	return true;
}

void raw_flows_stop(struct raw_flows *flows, uint32_t flow)
{
	struct source *source = source_of(flows, flow);

	if (!source)
		return;
	source->end = source->paused_end = 0;
	for (struct subflow *subflow = source->subflows;
	     subflow < source->subflows + source->subflow_count; subflow++) {
		subflow->sender.due = TIME_NEVER;
		nic_port_wake(source->port, &subflow->sender);
	}
}

void raw_flows_reset(struct raw_flows *flows, uint32_t flow, time_ps last_sent)
{
	struct source *source = source_of(flows, flow);

	if (source)
		source->frames_tx = source->paused_end = 0;
	for (guint i = 0; i < flows->sinks->len; i++)
		raw_sink_reset(flows->sinks->pdata[i], flow, last_sent);
}

/* A flow with a duration runs to its end, even if a pause holds it or its last frame has left. */
static bool is_running(const struct source *source, time_ps now)
{
	if (!source || now >= source->end)
		return false;
	for (uint32_t i = 0; i < source->subflow_count; i++)
		if (source->subflows[i].index < source->frame_limit)
			return true;
	return false;
}

void raw_flows_pause(struct raw_flows *flows, uint32_t flow, time_ps now)
{
	struct source *source = source_of(flows, flow);

	if (!is_running(source, now))
		return;

	time_ps end = source->end;

	raw_flows_stop(flows, flow);
	source->paused_at = now;
	source->paused_end = end;
}

void raw_flows_add_counters(const struct raw_flows *flows, time_ps now,
                            struct raw_flow_counters *totals)
{
	for (guint i = 0; i < flows->sources->len; i++) {
		const struct source *source = flows->sources->pdata[i];
		struct raw_flow_counters *total = &totals[source->flow];

		total->frames_tx += source->frames_tx;
		total->bytes_tx += source->frames_tx * frame_counted_bytes(source->template.length);
		total->last_tx = source->last_tx;
		total->running |= is_running(source, now);
	}
	for (guint i = 0; i < flows->sinks->len; i++)
		raw_sink_add_counters(flows->sinks->pdata[i], totals);
}

time_ps raw_flows_next_end(const struct raw_flows *flows, time_ps now)
{
	time_ps end = TIME_NEVER;

	for (guint i = 0; i < flows->sources->len; i++) {
		const struct source *source = flows->sources->pdata[i];

		if (is_running(source, now))
			end = time_min(end, source->end);
	}
	return end;
}
