/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Frame k of a flow is due k periods after its start. A flow has a subflow for each priority that
 * its frames have, so that a pause holds back only that priority's frames.
 */

#include "nic/raw_source.h"

#include <float.h>

#include <glib.h>

#include "base/index.h"
#include "nic/port.h"
#include "nic/raw_frame.h"
#include "nic/raw_priority.h"
#include "nic/sender.h"

/* A subflow that waited for the line makes up for it, to the longer of these. */
#define MAX_LAG PS_PER_MS
#define MAX_LAG_BYTES (UINT64_C(2) << 20)

/* Picoseconds with 32 fractional bits, so that no rate drifts. */
typedef uint128 fine_time;

struct subflow {
	struct sender sender;
	struct raw_source *source;
	fine_time due;
	uint64_t index;    /* of its next frame, among all the flow's */
	uint32_t cycle_at; /* the same, in source->priorities */
};

struct sent_count {
	uint64_t frames, bytes;
};

struct raw_source {
	const struct raw_flow_settings *settings;
	struct nic_port *port;
	struct sent_count sent;
	struct sent_count *sent_in_cycle; /* of the metric tags; NULL without any */
	time_ps last_tx;                  /* of any start */
	uint32_t flow;
	bool is_regular;       /* its frames have one size, one priority and one period */
	fine_time period;      /* from one frame of the port's turns to the next, on average */
	fine_time byte_period; /* the same for each byte, if the period follows the size; else 0 */
	fine_time line_byte;
	uint32_t steady_bytes; /* the size by which all frames are timed; 0 if each is by its own */
	time_ps phase;
	uint64_t frame_limit;
	time_ps begin, end;            /* the latter is 0 when stopped or paused */
	time_ps paused_at, paused_end; /* the latter is 0 unless paused */
	uint8_t *priorities;
	uint32_t cycle;
	uint32_t subflow_count;
	struct raw_template template;
	struct raw_load load;
	struct subflow subflows[];
};

#define FOR_EACH_SUBFLOW(subflow, source)                  \
	for (struct subflow *subflow = (source)->subflows; \
	     subflow < (source)->subflows + (source)->subflow_count; subflow++)

static fine_time fine_time_at(time_ps time)
{
	/* The half makes whole_time() round to the nearest. */
	return (fine_time)time << 32 | UINT32_C(1) << 31;
}

/* Never too short, which would fit one frame too many into a duration. */
static fine_time period_at(double per_second)
{
	double period = PS_PER_S / per_second * (1 + DBL_EPSILON);

	return (fine_time)(MIN(period, 0x1p64) * 0x1p32) + 1;
}

static time_ps whole_time(fine_time time)
{
	return time >> 96 ? TIME_NEVER : (time_ps)(time >> 32);
}

/* `frame` counts the frames of all the port's turns. */
static inline uint32_t size_of(const struct raw_source *source, uint64_t frame)
{
	return raw_size_of_frame(&source->load, source->flow, frame);
}

/* From the start of that frame, which has `bytes`, to the start of the one `count` later. */
static inline fine_time time_of_frames(const struct raw_source *source, uint64_t frame,
                                       uint64_t count, uint32_t bytes)
{
	const struct raw_flow_settings *settings = source->settings;
	fine_time period = source->byte_period
	                           ? source->byte_period * (bytes + source->load.overhead)
	                           : source->period;

	if (!settings->burst_frames)
		return count * period;

	uint64_t gaps = (frame % settings->burst_frames + count) / settings->burst_frames;

	return (count - gaps) * period +
	       gaps * (source->line_byte * ((source->steady_bytes ?: bytes) + PREAMBLE_BYTES) +
	               ((fine_time)settings->burst_gap << 32));
}

/* Move on by one frame, and return the size of the one passed. */
static inline uint32_t subflow_step(struct subflow *subflow)
{
	const struct raw_source *source = subflow->source;
	struct raw_turn turn = source->settings->on_port;
	uint64_t frame = raw_turn_frame(turn, subflow->index++);
	uint32_t bytes = size_of(source, frame);

	subflow->due += time_of_frames(source, frame, turn.others + 1, bytes);
	if (++subflow->cycle_at == source->cycle)
		subflow->cycle_at = 0;
	return bytes;
}

/* Pass over the frames of other subflows, and return when the next of this one is due. */
static inline time_ps subflow_seek(struct subflow *subflow)
{
	const struct raw_source *source = subflow->source;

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
static bool slips_at_each_frame(const struct subflow *subflow, fine_time period, time_ps start,
                                time_ps wire_time)
{
	uint8_t priority = subflow->sender.priority;

	return whole_time(period) < wire_time ||
	       (priority != PRIORITY_UNPAUSABLE &&
	        nic_port_paused_until(subflow->source->port, priority) > start);
}

/* What a call of emit() may fill. */
struct opening {
	time_ps start, until;
	byte_time line;
	uint8_t *const *buffers;
	struct frame *frames;
	unsigned room;
};

/* Both return how many frames they placed, and leave their bytes to the caller unless `plain`. */
__attribute__((always_inline)) static inline unsigned
place_regular(struct subflow *subflow, struct opening at, const struct raw_plain_frame *plain)
{
	const struct raw_source *source = subflow->source;
	const uint16_t length = source->template.plain.length,
		       stored = source->template.plain.stored;
	const time_ps wire_time = time_for_bytes(at.line, frame_wire_bytes(length));
	const fine_time period = source->period * (source->settings->on_port.others + 1);
	const uint32_t flow = source->flow, first = (uint32_t)subflow->index;
	unsigned count = 0;

	if (at.start > subflow->sender.due)
		subflow_slip(subflow, at.start, at.line);
	if (slips_at_each_frame(subflow, period, at.start, wire_time))
		at.room = 1;
	at.room = (unsigned)MIN(at.room, source->frame_limit - subflow->index);

	fine_time next = subflow->due;

	for (; count < at.room && next >> 32 <= at.start && at.start < at.until; count++) {
		at.start += wire_time;
		next += period;
		if (plain)
			raw_plain_write(plain, &(struct raw_tag){flow, first + count, at.start},
			                at.buffers[count]);
		at.frames[count] = (struct frame){.data = at.buffers[count],
		                                  .time = at.start,
		                                  .length = length,
		                                  .stored = stored};
	}
	subflow->due = next;
	subflow->index += count;
	return count;
}

/* It stops at a frame of another priority, so that those placed have consecutive numbers. */
static inline unsigned place_irregular(struct subflow *subflow, struct opening at)
{
	const uint64_t first = subflow->index;
	time_ps due = subflow->sender.due;
	unsigned count = 0;

	while (count < at.room && due <= at.start && at.start < at.until &&
	       subflow->index == first + count) {
		if (at.start > due)
			subflow_slip(subflow, at.start, at.line);

		uint16_t length = (uint16_t)(subflow_step(subflow) - FCS_BYTES);

		at.start += time_for_bytes(at.line, frame_wire_bytes(length));
		at.frames[count] = (struct frame){
			.data = at.buffers[count],
			.time = at.start,
			.length = length,
			.stored = raw_template_stored(&subflow->source->template, length)};
		count++;
		due = subflow_seek(subflow);
	}
	return count;
}

static inline void count_sent(struct raw_source *source, uint64_t first, const struct frame *frames,
                              unsigned count)
{
	source->sent.frames += count;
	source->last_tx = frames[count - 1].time;
	if (source->is_regular)
		source->sent.bytes += (uint64_t)count * frame_counted_bytes(frames->length);
	for (unsigned i = 0; !source->is_regular && i < count; i++)
		source->sent.bytes += frame_counted_bytes(frames[i].length);
	for (unsigned i = 0; source->sent_in_cycle && i < count; i++) {
		struct sent_count *sent =
			&source->sent_in_cycle[(first + i) % source->settings->breakdown->cycle];

		sent->frames++;
		sent->bytes += frame_counted_bytes(frames[i].length);
	}
}

VECTOR_CLONES static unsigned subflow_emit(struct sender *sender, time_ps start, time_ps until,
                                           byte_time line, uint8_t *const *buffers,
                                           struct frame *frames, unsigned room)
{
	struct subflow *subflow = CONTAINER_OF(sender, struct subflow, sender);
	struct raw_source *source = subflow->source;
	struct opening at = {start, time_min(until, source->end), line, buffers, frames, room};
	const uint64_t first = subflow->index;
	unsigned count;

	if (source->is_regular && source->template.is_plain) {
		/* A local copy, which the compiler need not reload after each store to a buffer. */
		const struct raw_plain_frame plain = source->template.plain;

		count = place_regular(subflow, at, &plain);
	} else {
		at.room = MIN(room, RAW_WRITE_MAX_FRAMES);
		count = source->is_regular ? place_regular(subflow, at, NULL)
		                           : place_irregular(subflow, at);
		raw_template_write(&source->template, source->flow, first, frames, count);
	}
	if (count) {
		count_sent(source, first, frames, count);
		start = source->last_tx;
	}

	time_ps due = subflow_seek(subflow);

	sender->due = start < source->end ? due : TIME_NEVER;
	return count;
}

static void take_load(struct raw_source *source, const struct raw_load *load,
                      const struct payload *payload)
{
	const struct raw_flow_settings *settings = source->settings;
	bool is_fixed = load->kind == RAW_SIZE_FIXED;

	source->load = *load;
	/* A pair that timed frames by their own sizes would get out of turn. */
	source->steady_bytes = is_fixed                   ? load->frame_bytes
	                       : settings->on_port.others ? (uint32_t)load->mean_bytes
	                                                  : 0;
	source->period = period_at(load->frames_per_second);
	source->byte_period =
		!source->steady_bytes && load->keeps_bit_rate
			? period_at(load->frames_per_second * (load->mean_bytes + load->overhead))
			: 0;
	source->is_regular = is_fixed && !settings->burst_frames && source->subflow_count == 1;
	raw_template_init(&source->template, settings, load, payload);
}

/* The pair's share of the frames that its port sends. */
static uint64_t frame_limit_of(const struct raw_flow_settings *settings)
{
	struct raw_turn turn = settings->on_port;

	if (!settings->frame_count)
		return UINT64_MAX;
	return (settings->frame_count + turn.others - turn.place) / (turn.others + 1);
}

struct raw_source *raw_source_new(const struct raw_flow_settings *settings, uint32_t flow,
                                  struct nic_port *port,
                                  const struct nic_port_settings *port_settings)
{
	uint32_t cycle, used = 0;
	uint8_t *priorities =
		raw_flow_priorities(settings, port_settings->dscp_to_priority, &cycle);

	for (uint32_t i = 0; i < cycle; i++)
		used |= 1U << priorities[i];

	struct raw_source *source = g_malloc0(sizeof(*source) + (size_t)__builtin_popcount(used) *
	                                                                sizeof(struct subflow));

	source->settings = settings;
	source->port = port;
	source->flow = flow;
	source->line_byte = period_at(port_settings->line_rate_bps / 8);
	source->frame_limit = frame_limit_of(settings);
	source->priorities = priorities;
	source->cycle = cycle;
	if (settings->breakdown)
		source->sent_in_cycle = g_new0(struct sent_count, settings->breakdown->cycle);
	for (; used; used &= used - 1) {
		struct subflow *subflow = &source->subflows[source->subflow_count++];

		subflow->sender = (struct sender){.emit = subflow_emit,
		                                  .due = TIME_NEVER,
		                                  .priority = (uint8_t)__builtin_ctz(used)};
		subflow->source = source;
		nic_port_add_sender(port, &subflow->sender);
	}
	take_load(source, &settings->load, port_settings->roce.payload);
	if (settings->nic != NO_INDEX)
		nic_port_want_next_hop(port, settings->nic, &settings->towards);
	return source;
}

void raw_source_free(struct raw_source *source)
{
	g_free(source->sent_in_cycle);
	g_free(source->priorities);
	g_free(source);
}

void raw_source_set_phase(struct raw_source *source, time_ps phase)
{
	source->phase = phase;
}

static void rewind_to(struct raw_source *source, time_ps at)
{
	const struct raw_flow_settings *settings = source->settings;

	at += time_min(settings->delay, TIME_NEVER - at);
	at += time_min(source->phase, TIME_NEVER - at);
	source->begin = at;
	source->end = at + time_min(settings->duration, TIME_NEVER - at);
	FOR_EACH_SUBFLOW(subflow, source)
	{
		subflow->due = fine_time_at(at) + time_of_frames(source, 0, settings->on_port.place,
		                                                 size_of(source, 0));
		subflow->index = subflow->cycle_at = 0;
	}
}

/* All that is left of the flow comes later by the length of the pause. */
static void resume_at(struct raw_source *source, time_ps at)
{
	time_ps pause = time_max(at, source->paused_at) - source->paused_at;

	source->begin += time_min(pause, TIME_NEVER - source->begin);
	source->end = source->paused_end + time_min(pause, TIME_NEVER - source->paused_end);
	source->paused_end = 0;
	FOR_EACH_SUBFLOW(subflow, source)
	subflow->due += (fine_time)pause << 32;
}

static void reschedule(struct raw_source *source)
{
	FOR_EACH_SUBFLOW(subflow, source)
	{
		subflow->sender.due = subflow_seek(subflow);
		nic_port_wake(source->port, &subflow->sender);
	}
}

static bool take_next_hop(struct raw_source *source)
{
	const struct raw_flow_settings *settings = source->settings;

	if (settings->nic == NO_INDEX)
		return true;

	const struct mac_addr *next_hop =
		nic_port_next_hop(source->port, settings->nic, &settings->towards);

	if (next_hop)
		raw_template_set_destination(&source->template, next_hop);
	return next_hop;
}

bool raw_source_start(struct raw_source *source, time_ps at)
{
	if (!take_next_hop(source))
		return false;
	if (source->paused_end)
		resume_at(source, at);
	else
		rewind_to(source, at);
	reschedule(source);
	return true;
}

void raw_source_stop(struct raw_source *source)
{
	source->end = source->paused_end = 0;
	reschedule(source);
}

/* From the start of the port's frame `first` to that of `end`. */
static fine_time time_between(const struct raw_source *source, uint64_t first, uint64_t end)
{
	fine_time time = 0;

	if (source->steady_bytes)
		return time_of_frames(source, first, end - first, source->steady_bytes);
	for (; first < end; first++)
		time += time_of_frames(source, first, 1, size_of(source, first));
	return time;
}

/* The port's first frame that is due no sooner than `from`, on the way to the subflow's own. */
static uint64_t frame_due_next(const struct subflow *subflow, uint64_t own, fine_time from)
{
	const struct raw_source *source = subflow->source;
	/* It is never further ahead than one round of the turns and priorities. */
	uint64_t low = own - MIN(own, raw_turn_frame(source->settings->on_port, source->cycle)),
		 high = own;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (time_between(source, middle, own) <= subflow->due - from)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* All subflows and pairs change their timing at the same frame, and so stay in step. */
void raw_source_set_load(struct raw_source *source, const struct raw_load *load, time_ps now)
{
	const struct raw_flow_settings *settings = source->settings;
	double slowing = source->load.frames_per_second / load->frames_per_second;
	fine_time from =
		fine_time_at(time_max(source->paused_end ? source->paused_at : now, source->begin));
	uint64_t own[PRIORITIES], next[PRIORITIES];

	for (uint32_t i = 0; i < source->subflow_count; i++) {
		struct subflow *subflow = &source->subflows[i];

		next[i] = own[i] = raw_turn_frame(settings->on_port, subflow->index);
		if (subflow->due < from)
			continue;
		next[i] = frame_due_next(subflow, own[i], from);
		subflow->due -= time_between(source, next[i], own[i]);
		/* The wait for it changes with the rate, unless it is a burst's gap. */
		if (!settings->burst_frames || next[i] % settings->burst_frames)
			subflow->due =
				from +
				(fine_time)MIN((double)(subflow->due - from) * slowing, 0x1p96);
	}
	take_load(source, load, source->template.payload);
	take_next_hop(source);
	for (uint32_t i = 0; i < source->subflow_count; i++)
		source->subflows[i].due += time_between(source, next[i], own[i]);
	if (now < source->end)
		reschedule(source);
}

void raw_source_reset(struct raw_source *source)
{
	source->sent = (struct sent_count){0};
	source->paused_end = 0;
	if (source->sent_in_cycle)
		memset(source->sent_in_cycle, 0,
		       source->settings->breakdown->cycle * sizeof(struct sent_count));
}

/* A flow with a duration runs to its end, even if a pause holds it or its last frame has left. */
static bool is_running(const struct raw_source *source, time_ps now)
{
	for (uint32_t i = 0; now < source->end && i < source->subflow_count; i++)
		if (source->subflows[i].index < source->frame_limit)
			return true;
	return false;
}

void raw_source_pause(struct raw_source *source, time_ps now)
{
	time_ps end = source->end;

	if (!is_running(source, now))
		return;
	raw_source_stop(source);
	source->paused_at = now;
	source->paused_end = end;
}

time_ps raw_source_end(const struct raw_source *source, time_ps now)
{
	return is_running(source, now) ? source->end : TIME_NEVER;
}

static void add_sent(struct raw_flow_counters *total, const struct sent_count *sent)
{
	total->frames_tx += sent->frames;
	total->bytes_tx += sent->bytes;
}

void raw_source_add_counters(const struct raw_source *source, time_ps now,
                             struct raw_flow_counters *totals, struct raw_flow_counters *buckets)
{
	const struct raw_breakdown *breakdown = source->settings->breakdown;

	add_sent(&totals[source->flow], &source->sent);
	totals[source->flow].last_tx = source->last_tx;
	totals[source->flow].running |= is_running(source, now);
	for (uint32_t i = 0; breakdown && i < breakdown->cycle; i++)
		add_sent(&buckets[breakdown->first_bucket + (i << breakdown->egress_bits)],
		         &source->sent_in_cycle[i]);
}
