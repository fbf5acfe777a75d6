/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/buffer.h"
#include "fabric/switch/telemetry.h"
#include "fabric/switch/trim.h"

/* What a weight of 1 lets a queue send in a round. */
#define DWRR_QUANTUM_BYTES 1024

/* The most frames for which room is made on the link before it is known how many will leave. */
#define LIKELY_FRAMES 24

time_ps egress_next_start(const struct switch_port *port)
{
	time_ps ready = port->pause.pending ? 0 : TIME_NEVER;

	FOR_EACH_PRIORITY (priority, port->backlog & ~port->pause.paused)
		ready = time_min(ready, port->queues[priority].frames.head->time);
	return time_max(ready, port->line_free);
}

static inline void count_arrivals(struct fabric_switch *sw, struct switch_port *port,
                                  struct egress_queue *queue, time_ps now)
{
	const struct frame *frame = queue->frames.head + queue->arrived;
	uint64_t bytes = queue->bytes;

	for (; frame < queue->frames.tail && frame->time <= now; frame++) {
		depth_counts_add(&sw->depths, bytes);
		bytes += frame_counted_bytes(frame->length);
	}
	queue->arrived = (uint32_t)(frame - queue->frames.head);
	queue->bytes = bytes;
	port->peak_queue_bytes = MAX(port->peak_queue_bytes, bytes);
}

/* Deficit weighted round robin (Shreedhar and Varghese), among two or more queues. */
static unsigned pick_weighted(const struct scheduler_settings *settings, struct switch_port *port,
                              unsigned ready)
{
	for (;;) {
		struct egress_queue *queue = &port->queues[port->turn];

		if (ready & 1U << port->turn) {
			int32_t bytes = (int32_t)frame_counted_bytes(queue->frames.head->length);

			if (queue->deficit >= bytes) {
				queue->deficit -= bytes;
				return port->turn;
			}
		} else {
			queue->deficit = 0;
		}
		port->turn = (port->turn + 1) % PRIORITIES;
		port->queues[port->turn].deficit +=
			settings->weights[port->turn] * DWRR_QUANTUM_BYTES;
	}
}

static unsigned pick_queue(struct fabric_switch *sw, struct switch_port *port, time_ps now)
{
	unsigned ready = 0;

	FOR_EACH_PRIORITY (priority, port->backlog & ~port->pause.paused) {
		count_arrivals(sw, port, &port->queues[priority], now);
		if (port->queues[priority].arrived)
			ready |= 1U << priority;
	}

	unsigned strict = ready & sw->settings->scheduler.strict;

	if (strict)
		return g_bit_storage(strict) - 1;
	if (ready & (ready - 1))
		return pick_weighted(&sw->settings->scheduler, port, ready);
	return (unsigned)__builtin_ctz(ready);
}

/* RED on what the queue still holds as the frame leaves it, which is more than kmin. */
static void mark(struct fabric_switch *sw, struct switch_port *port, struct frame *frame,
                 uint64_t depth)
{
	const struct ecn_curve *curve = &port->ecn;
	struct packet packet;

	if (!(sw->settings->ecn.priorities & 1U << frame->priority))
		return;
	if (depth <= curve->kmax_bytes &&
	    random_unit(&port->egress_random) * (double)(curve->kmax_bytes - curve->kmin_bytes) >=
	            curve->pmax * (double)(depth - curve->kmin_bytes))
		return;
	if (!switch_parse(sw, frame, &packet))
		return;

	unsigned code = packet.traffic_class & ECN_CE;

	if (code == ECN_NOT_ECT || code == ECN_CE || !switch_make_writable(sw, frame))
		return;
	ip_set_traffic_class(frame->data + packet.l3, packet.traffic_class | ECN_CE);
	port->events[frame->priority].ecn_marks++;
}

/* One test of the depth keeps both marking and telemetry off the usual path. */
static inline void inspect(struct fabric_switch *sw, struct switch_port *port, struct frame *frame,
                           uint64_t depth, uint64_t uncounted)
{
	if (G_LIKELY(depth < port->inspected_from))
		return;
	if (G_UNLIKELY(sw->has_telemetry)) {
		telemetry_add(sw, port, frame, depth, uncounted);
		if (depth <= port->ecn.kmin_bytes)
			return;
	}
	mark(sw, port, frame, depth);
}

/* Send the first frame of the queue. Its view stays valid until the next frame is queued. */
static inline const struct frame *dequeue(struct fabric_switch *sw, struct switch_port *port,
                                          unsigned priority, time_ps now)
{
	struct egress_queue *queue = &port->queues[priority];
	const struct frame *frame = queue->frames.head;
	struct frame *sent = port_transmit(sw, port, frame, now);
	uint32_t bytes = frame_counted_bytes(frame->length);

	queue->arrived--;
	queue->bytes -= bytes;
	queue->frames_tx++;
	queue->bytes_tx += bytes;
	port->frames_tx++;
	port->bytes_tx += bytes;
	inspect(sw, port, sent, queue->bytes, 0);
	frame_queue_pop(&queue->frames, 1);
	if (frame_queue_is_empty(&queue->frames))
		port->backlog &= ~(1U << priority);
	return frame;
}

struct frame egress_send_one(struct fabric_switch *sw, uint32_t index, time_ps now)
{
	struct switch_port *port = &sw->ports[index];

	index_set_add(&sw->sent, index);
	return *dequeue(sw, port, pick_queue(sw, port, now), now);
}

/*
 * The usual case: no other queue has a frame before `until`. What dequeue() does for each frame,
 * this does once for a run of like ones.
 */
static void send_from_one_queue(struct fabric_switch *sw, struct switch_port *port,
                                unsigned priority, time_ps start, time_ps until)
{
	struct egress_queue *queue = &port->queues[priority];
	struct frame_queue *out = port->out;
	const struct frame *frame = queue->frames.head, *tail = queue->frames.tail;
	const struct frame *to_come = frame + queue->arrived;
	uint64_t depth = queue->bytes, peak = port->peak_queue_bytes;
	time_ps delay = port->delay;

	while (start < until) {
		const struct frame *first = frame;
		uint32_t bytes = frame_counted_bytes(first->length);
		time_ps duration = time_for_bytes(port->rate, frame_wire_bytes(first->length)), end;

		if (out->tail == out->end ||
		    out->end - out->start < MIN(tail - frame, LIKELY_FRAMES))
			frame_queue_make_room(out, sw->store,
			                      (size_t)MIN(tail - frame, LIKELY_FRAMES));

		const struct frame *last = frame + MIN(tail - frame, out->end - out->tail) - 1;
		struct frame *sent = out->tail;

		for (;;) {
			if (to_come == frame) { /* it found the queue empty */
				to_come++;
				depth = bytes;
			}
			for (; to_come < tail && to_come->time <= start; to_come++) {
				depth_counts_add(&sw->depths, depth);
				depth += frame_counted_bytes(to_come->length);
			}
			peak = MAX(peak, depth);
			depth -= bytes;
			end = start + duration;
			*sent = *frame;
			sent->time = end + delay;
			inspect(sw, port, sent++, depth, (uint64_t)(frame + 1 - first));
			if (frame++ == last)
				break;
			start = time_max(end, frame->time);
			if (start >= until || !frames_go_alike(frame, first))
				break;
		}

		uint64_t count = (uint64_t)(frame - first);

		start = frame < tail ? time_max(end, frame->time) : TIME_NEVER;
		out->tail = sent;
		port->line_free = end;
		port->busy += count * duration;
		queue->frames_tx += count;
		queue->bytes_tx += count * bytes;
		port->frames_tx += count;
		port->bytes_tx += count * bytes;
		buffer_charge(sw, &sw->ports[first->port], first, -(int64_t)(count * bytes));
	}
	port->peak_queue_bytes = peak;
	queue->bytes = depth;
	queue->arrived = (uint32_t)(to_come - frame);
	frame_queue_consume(&queue->frames, sw->store, (size_t)(frame - queue->frames.head));
	if (frame == tail)
		port->backlog &= ~(1U << priority);
}

/* The queue whose first frame comes first, and when that and the first of any other queue come. */
struct earliest {
	unsigned priority;
	time_ps time, next_time;
};

static inline struct earliest find_earliest(const struct switch_port *port)
{
	struct earliest found = {0, TIME_NEVER, TIME_NEVER};

	FOR_EACH_PRIORITY (priority, port->backlog) {
		time_ps time = port->queues[priority].frames.head->time;

		if (time < found.time)
			found = (struct earliest){priority, time, found.time};
		else
			found.next_time = time_min(found.next_time, time);
	}
	return found;
}

time_ps egress_send_until(struct fabric_switch *sw, uint32_t index, time_ps until)
{
	struct switch_port *port = &sw->ports[index];

	FOR_EACH_PRIORITY (priority, port->unsorted) {
		struct egress_queue *queue = &port->queues[priority];

		frame_queue_sort(&queue->frames, queue->frames.head + queue->arrived);
	}
	port->unsorted = 0;
	while (port->backlog) {
		struct earliest earliest = find_earliest(port);
		time_ps start = time_max(port->line_free, earliest.time);

		if (start >= until) {
			FOR_EACH_PRIORITY (priority, port->backlog)
				count_arrivals(sw, port, &port->queues[priority], until);
			return start;
		}
		index_set_add(&sw->sent, index);
		if (start < earliest.next_time) {
			send_from_one_queue(sw, port, earliest.priority, start,
			                    time_min(until, earliest.next_time));
			continue;
		}

		const struct frame *frame = dequeue(sw, port, pick_queue(sw, port, start), start);

		buffer_charge(sw, &sw->ports[frame->port], frame,
		              -(int64_t)frame_counted_bytes(frame->length));
	}
	return TIME_NEVER;
}
