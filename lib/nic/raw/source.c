/* SPDX-License-Identifier: BSD-3-Clause */

#include "nic/raw/source.h"

#include <float.h>

#include <glib.h>

#include "base/index.h"
#include "nic/raw/emit.h"
#include "nic/raw/priority.h"
#include "nic/raw/schedule.h"

#define FOR_EACH_SUBFLOW(subflow, source)                  \
	for (struct subflow *subflow = (source)->subflows; \
	     subflow < (source)->subflows + (source)->subflow_count; subflow++)

/* Never too short, which would fit one frame too many into a duration. */
static fine_time period_at(double per_second)
{
	double period = PS_PER_S / per_second * (1 + DBL_EPSILON);

	return (fine_time)(MIN(period, 0x1p64) * 0x1p32) + 1;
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
	source->send_limit = source->frame_limit = frame_limit_of(settings);
	source->priorities = priorities;
	source->cycle = cycle;
	if (settings->breakdown)
		source->sent_in_cycle = g_new0(struct sent_count, settings->breakdown->cycle);
	for (; used; used &= used - 1) {
		struct subflow *subflow = &source->subflows[source->subflow_count++];

		subflow->sender = (struct sender){.emit = raw_subflow_emit,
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

/* TIME_NEVER if the sum would pass it. */
static time_ps later_by(time_ps time, time_ps span)
{
	return time + time_min(span, TIME_NEVER - time);
}

static void rewind_to(struct raw_source *source, time_ps at)
{
	const struct raw_flow_settings *settings = source->settings;

	at = later_by(later_by(at, settings->delay), source->phase);
	source->begin = at;
	source->end = later_by(at, settings->duration);
	FOR_EACH_SUBFLOW (subflow, source) {
		subflow->due = fine_time_at(at) + time_of_frames(source, 0, settings->on_port.place,
		                                                 source_frame_bytes(source, 0));
		subflow->index = subflow->cycle_at = 0;
	}
}

/* All that is left of the flow comes later by the length of the pause. */
static void resume_at(struct raw_source *source, time_ps at)
{
	time_ps pause = time_max(at, source->paused_at) - source->paused_at;

	source->begin = later_by(source->begin, pause);
	source->end = later_by(source->paused_end, pause);
	source->paused_end = 0;
	FOR_EACH_SUBFLOW (subflow, source)
		subflow->due += (fine_time)pause << 32;
}

static void reschedule(struct raw_source *source)
{
	FOR_EACH_SUBFLOW (subflow, source) {
		subflow->sender.due = subflow_seek(subflow);
		nic_port_wake(source->port, &subflow->sender);
	}
}

void raw_source_hold(struct raw_source *source, uint64_t frames)
{
	uint64_t next = MIN(source->subflows->index, source->frame_limit);

	source->send_limit = next + MIN(frames, source->frame_limit - next);
	reschedule(source);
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
		time += time_of_frames(source, first, 1, source_frame_bytes(source, first));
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
bool raw_source_is_running(const struct raw_source *source, time_ps now)
{
	for (uint32_t i = 0; now < source->end && i < source->subflow_count; i++)
		if (source->subflows[i].index < source->frame_limit)
			return true;
	return false;
}

void raw_source_pause(struct raw_source *source, time_ps now)
{
	time_ps end = source->end;

	if (!raw_source_is_running(source, now))
		return;
	raw_source_stop(source);
	source->paused_at = now;
	source->paused_end = end;
}

time_ps raw_source_end(const struct raw_source *source, time_ps now)
{
	return raw_source_is_running(source, now) ? source->end : TIME_NEVER;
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
	totals[source->flow].running |= raw_source_is_running(source, now);
	for (uint32_t i = 0; breakdown && i < breakdown->cycle; i++)
		add_sent(&buckets[breakdown->first_bucket + (i << breakdown->egress_bits)],
		         &source->sent_in_cycle[i]);
}
