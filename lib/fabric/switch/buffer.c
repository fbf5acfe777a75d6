/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/buffer.h"

#include <math.h>

#include "fabric/switch/overflow.h"
#include "fabric/switch/trim.h"

static uint64_t unused_bytes(const struct fabric_switch *sw)
{
	return sw->buffer_bytes - sw->used[0] - sw->used[1];
}

static bool within(uint64_t bytes, double alpha, uint64_t unused)
{
	return (double)(int64_t)bytes <= alpha * (double)(int64_t)unused;
}

static uint64_t most_held_by_arriving_port(const struct fabric_switch *sw)
{
	uint64_t most = 0;
	uint32_t index;

	FOR_EACH_INDEX (index, &sw->arriving)
		FOR_EACH_PRIORITY (priority, sw->ports[index].lossless)
			most = MAX(most, sw->ports[index].shared_used[priority]);
	return most;
}

/* No port holds more than all do together, which mostly saves looking at them. */
static bool ports_stay_within(const struct fabric_switch *sw, uint64_t arriving, uint64_t unused)
{
	double alpha = sw->settings->pfc.alpha;

	return within(sw->used[1] + arriving, alpha, unused) ||
	       within(most_held_by_arriving_port(sw) + arriving, alpha, unused);
}

bool buffer_is_ample(const struct fabric_switch *sw, const struct demand *demand)
{
	uint64_t unused = unused_bytes(sw), arriving = demand->bytes[0] + demand->bytes[1];

	if (arriving > unused)
		return false;
	unused -= arriving;

	/* Lossless frames from one port can share a queue with lossy ones from another. */
	uint64_t longest_queue = sw->buffer_bytes - unused;

	return ports_stay_within(sw, demand->most_ingress, unused) &&
	       (!demand->bytes[0] || within(longest_queue, sw->settings->queue_alpha, unused));
}

static bool has_room(const struct fabric_switch *sw, uint64_t held, uint32_t bytes, double alpha)
{
	return bytes <= unused_bytes(sw) && within(held + bytes, alpha, unused_bytes(sw));
}

static bool admit_to_headroom(struct fabric_switch *sw, uint32_t ingress, const struct frame *frame,
                              uint32_t bytes)
{
	struct switch_port *port = &sw->ports[ingress];
	uint64_t *used = &port->pause.headroom_used[frame->priority];
	bool fits = *used + bytes <= port->headroom_bytes;

	if (fits) {
		*used += bytes;
		port->peak_headroom_bytes = MAX(port->peak_headroom_bytes, *used);
	}
	/* Only a departure ends a pause, so there must be something to depart. */
	if (*used || port->shared_used[frame->priority])
		pfc_start_pausing(port, frame->priority, frame->time);
	if (!fits)
		switch_drop(sw, ingress, frame, DROP_HEADROOM);
	return fits;
}

/* A queue may be over a limit that has fallen. A frame can then still take another's place. */
G_GNUC_NO_INLINE static bool admit_to_full_queue(struct fabric_switch *sw, uint32_t ingress,
                                                 const struct frame *frame, uint32_t bytes)
{
	double alpha = sw->settings->queue_alpha, unused = (double)unused_bytes(sw);
	double held = (double)sw->ports[frame->port].queues[frame->priority].bytes;
	double excess = fmax((held + bytes - alpha * unused) / (1 + alpha), bytes - unused);
	uint32_t freed = overflow_make_room(
		sw, ingress, frame, (uint32_t)CLAMP(ceil(excess), 1, bytes), OVERFLOW_BUFFER);

	if (!freed) {
		overflow_reject(sw, ingress, frame->port, frame);
		return false;
	}
	buffer_charge(sw, &sw->ports[ingress], frame, (int64_t)bytes - freed);
	return true;
}

/* Whether the frame may stay whole, its queue being short enough or another having made way. */
G_GNUC_NO_INLINE static bool passes_trim_depth(struct fabric_switch *sw, uint32_t ingress,
                                               const struct frame *frame, uint32_t bytes)
{
	const struct switch_port *egress = &sw->ports[frame->port];
	uint64_t held = egress->queues[frame->priority].bytes, depth = trim_depth(sw, egress);

	if (held < depth || !trim_applies(sw, frame))
		return true;

	uint32_t freed = overflow_make_room(
		sw, ingress, frame, (uint32_t)MIN(held - depth + 1, bytes), OVERFLOW_TRIM_DEPTH);

	if (!freed)
		overflow_reject(sw, ingress, frame->port, frame);
	buffer_charge(sw, &sw->ports[ingress], frame, -(int64_t)freed);
	return freed;
}

bool buffer_admit(struct fabric_switch *sw, uint32_t ingress, const struct frame *frame)
{
	struct switch_port *port = &sw->ports[ingress];
	uint32_t bytes = frame_counted_bytes(frame->length);
	unsigned priority = frame->priority;

	if (frame->flags & FRAME_LOSSLESS) {
		if (port->pause.pausing & 1U << priority ||
		    !has_room(sw, port->shared_used[priority], bytes, sw->settings->pfc.alpha))
			return admit_to_headroom(sw, ingress, frame, bytes);
	} else if (G_UNLIKELY(sw->trims_by_depth) &&
	           !passes_trim_depth(sw, ingress, frame, bytes)) {
		return false;
	} else if (!has_room(sw, sw->ports[frame->port].queues[priority].bytes, bytes,
	                     sw->settings->queue_alpha)) {
		return admit_to_full_queue(sw, ingress, frame, bytes);
	}
	buffer_charge(sw, port, frame, bytes);
	return true;
}

void buffer_release(struct fabric_switch *sw, const struct frame *frame, time_ps now)
{
	struct switch_port *port = &sw->ports[frame->port];
	uint64_t bytes = frame_counted_bytes(frame->length);
	unsigned priority = frame->priority;

	if (!(frame->flags & FRAME_LOSSLESS) || !(port->pause.pausing & 1U << priority)) {
		buffer_charge(sw, port, frame, -(int64_t)bytes);
		return;
	}

	uint64_t *headroom = &port->pause.headroom_used[priority];
	uint64_t from_headroom = MIN(bytes, *headroom);

	*headroom -= from_headroom;
	buffer_charge(sw, port, frame, -(int64_t)(bytes - from_headroom));

	uint64_t shared = port->shared_used[priority];

	if (!*headroom && (!shared || within(shared + sw->xon_offset_bytes, sw->settings->pfc.alpha,
	                                     unused_bytes(sw))))
		pfc_stop_pausing(port, priority, now);
}
