/* SPDX-License-Identifier: BSD-3-Clause */

#include "nic/raw/emit.h"

#include <glib.h>

#include "base/compiler.h"
#include "nic/port.h"
#include "nic/raw/schedule.h"

/* A subflow that waited for the line makes up for it, to the longer of these. */
#define MAX_LAG PS_PER_MS
#define MAX_LAG_BYTES (UINT64_C(2) << 20)

/*
 * Put off the schedule of a subflow that has fallen too far behind. Time lost to a PFC pause is
 * never made up, so no burst follows the pause.
 */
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
struct emit_limits {
	time_ps start, until;
	byte_time line;
	uint8_t *const *buffers;
	struct frame *frames;
	unsigned room;
};

/* Returns how many frames it placed. Unless `plain` is given, the caller writes their bytes. */
__attribute__((always_inline)) static inline unsigned
place_regular(struct subflow *subflow, struct emit_limits at, const struct raw_plain_frame *plain)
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
	at.room = (unsigned)MIN(at.room, source->send_limit - subflow->index);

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

/* Likewise. It stops at a frame of another priority, so that the numbers are consecutive. */
static inline unsigned place_irregular(struct subflow *subflow, struct emit_limits at)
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

VECTOR_CLONES unsigned raw_subflow_emit(struct sender *sender, time_ps start, time_ps until,
                                        byte_time line, uint8_t *const *buffers,
                                        struct frame *frames, unsigned room)
{
	struct subflow *subflow = CONTAINER_OF(sender, struct subflow, sender);
	struct raw_source *source = subflow->source;
	struct emit_limits at = {start, time_min(until, source->end), line, buffers, frames, room};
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
