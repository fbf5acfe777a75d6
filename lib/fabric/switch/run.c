/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A window is run in one of two ways, with the same result. If no threshold of the buffer or of
 * trimming can be crossed, no pause is about and no frame is routed by load, ports do not affect
 * one another, and each egress is served by itself. Otherwise all events take place in time order:
 * arrivals first, then by port.
 */

#include "fabric/switch/adaptive.h"
#include "fabric/switch/buffer.h"
#include "fabric/switch/prefetch.h"
#include "fabric/switch/trim.h"

/* The ordered path numbers its event sources: each port's arrivals, then each port's egress. */
static uint32_t egress_source(const struct fabric_switch *sw, uint32_t port)
{
	return sw->port_count + port;
}

static time_ps next_port_event(const struct switch_port *port)
{
	return time_min(port->pause.timer, egress_next_start(port));
}

/* Take note of a change to the port's queues or pause state. */
static void update_sets(struct fabric_switch *sw, uint32_t index)
{
	struct switch_port *port = &sw->ports[index];
	struct pause_state *pause = &port->pause;
	bool in_pfc = pause->pausing | pause->pending | pause->paused | pause->storm;

	sw->ports_in_pfc += (uint32_t)in_pfc - pause->in_pfc;
	pause->in_pfc = in_pfc;
	if (!in_pfc)
		pause->timer = TIME_NEVER;
	if (in_pfc || port->backlog)
		index_set_add(&sw->active, index);
	else
		index_set_remove(&sw->active, index);
}

static void reschedule(struct fabric_switch *sw, uint32_t index)
{
	update_sets(sw, index);
	event_heap_set(&sw->events, egress_source(sw, index), next_port_event(&sw->ports[index]));
}

/* Queue the frame, and those after it that go the same way. Returns the first that does not. */
static inline const struct frame *enqueue(struct fabric_switch *sw, uint32_t ingress,
                                          const struct frame *frame, const struct frame *end)
{
	const struct frame *first = frame;
	struct switch_port *port = &sw->ports[frame->port];
	struct frame_queue *queue = &port->queues[frame->priority].frames;
	unsigned bit = 1U << frame->priority;

	if (!(port->backlog & bit)) {
		port->backlog |= bit;
		port->was_used |= bit;
		index_set_add(&sw->active, frame->port);
	} else if (port->queues[frame->priority].arrived < frame_queue_length(queue) &&
	           queue->tail[-1].time > frame->time) {
		port->unsorted |= bit;
	}
	if (G_UNLIKELY(queue->end - queue->tail < end - frame))
		frame_queue_make_room(queue, sw->store, (size_t)(end - frame));

	struct frame *queued = queue->tail;

	do {
		*queued = *frame++;
		queued++->port = (uint16_t)ingress;
	} while (frame < end && frames_go_alike(frame, first));
	queue->tail = queued;
	return frame;
}

static void release(struct fabric_switch *sw, const struct frame *frame, time_ps now)
{
	buffer_release(sw, frame, now);
	if (sw->ports[frame->port].pause.pending)
		reschedule(sw, frame->port);
}

static void discard_queue(struct fabric_switch *sw, uint32_t index, unsigned priority,
                          enum drop_reason reason, time_ps now)
{
	struct switch_port *port = &sw->ports[index];
	struct egress_queue *queue = &port->queues[priority];

	port->backlog &= ~(1U << priority);
	for (struct frame *frame = queue->frames.head; frame < queue->frames.tail; frame++) {
		frame->time = now;
		release(sw, frame, now);
		switch_drop(sw, index, frame, reason);
	}
	sw->depths.discarded += queue->arrived;
	frame_queue_pop(&queue->frames, queue->arrived);
	queue->arrived = 0;
	queue->bytes = 0;
}

G_GNUC_NO_INLINE static void offer(struct fabric_switch *sw, uint32_t ingress,
                                   const struct frame *frame)
{
	struct switch_port *egress = &sw->ports[frame->port];

	if (egress->pause.storm & 1U << frame->priority) {
		switch_drop(sw, frame->port, frame, DROP_WATCHDOG);
		return;
	}
	if (buffer_admit(sw, ingress, frame)) {
		struct egress_queue *queue = &egress->queues[frame->priority];

		enqueue(sw, ingress, frame, frame + 1);
		depth_counts_add(&sw->depths, queue->bytes);
		queue->bytes += frame_counted_bytes(frame->length);
		egress->peak_queue_bytes = MAX(egress->peak_queue_bytes, queue->bytes);
		if (!queue->arrived++)
			reschedule(sw, frame->port);
	}
	if (sw->ports[ingress].pause.pending)
		reschedule(sw, ingress);
}

/* A trimmed frame joins its new queue now, and may displace others in its turn. */
G_GNUC_NO_INLINE static void offer_trimmed(struct fabric_switch *sw, uint16_t egress, time_ps now)
{
	while (!frame_queue_is_empty(&sw->to_trim)) {
		struct frame frame = *sw->to_trim.head;
		uint32_t ingress = frame.port;

		frame_queue_pop(&sw->to_trim, 1);
		frame.port = egress;
		frame.time = now;
		if (trim_frame(sw, &frame))
			offer(sw, ingress, &frame);
		else
			switch_drop(sw, egress, &frame, DROP_NO_MBUF);
	}
	reschedule(sw, egress);
}

static inline void admit(struct fabric_switch *sw, uint32_t ingress, struct frame *frame)
{
	if (G_UNLIKELY(frame->flags & FRAME_UNDECIDED) && !adaptive_route(sw, ingress, frame))
		return;
	offer(sw, ingress, frame);
	if (G_UNLIKELY(!frame_queue_is_empty(&sw->to_trim)))
		offer_trimmed(sw, frame->port, frame->time);
}

/* The first switch makes a copy for each test port, so no frame can go round a loop. */
static void flood(struct fabric_switch *sw, uint32_t ingress, const struct frame *frame)
{
	const struct topology *topology = sw->common->topology;
	uint32_t source = topology->nodes[sw->node].ports[ingress].peer;

	for (uint32_t host = 0; host < topology->host_count; host++) {
		struct frame copy = *frame;

		if (host == source && !(frame->flags & FRAME_FLOOD_BACK))
			continue;
		if (!sw->hooks.allocate(sw->hooks.context, &copy)) {
			switch_drop(sw, ingress, frame, DROP_NO_MBUF);
			return;
		}
		memcpy(copy.data, frame->data, frame->stored);
		copy.flags &= ~(FRAME_FLOOD | FRAME_FLOOD_BACK);
		copy.port = switch_forward_copy(sw, ingress, &copy, host);
		if (copy.port != NO_PORT)
			admit(sw, ingress, &copy);
	}
	switch_release(sw, frame);
}

static void schedule_arrival(struct fabric_switch *sw, uint32_t index)
{
	const struct switch_port *port = &sw->ports[index];

	event_heap_set(&sw->events, index, port->due ? port->in.head->time : TIME_NEVER);
}

static void run_arrival(struct fabric_switch *sw, uint32_t index, time_ps until)
{
	struct switch_port *port = &sw->ports[index];
	struct frame *frame = port->in.head;

	frame_queue_pop(&port->in, 1);
	port->due--;
	if (frame->flags & FRAME_PAUSE) {
		pfc_receive(sw, index, frame);
		reschedule(sw, index);
	} else if (frame->flags & FRAME_FLOOD) {
		flood(sw, index, frame);
		switch_forward(sw, index, until, &(struct demand){0});
	} else if (frame->port != NO_PORT) {
		admit(sw, index, frame);
	}
	schedule_arrival(sw, index);
}

static void run_egress(struct fabric_switch *sw, uint32_t index, time_ps now)
{
	struct switch_port *port = &sw->ports[index];

	if (port->pause.timer <= now) {
		FOR_EACH_PRIORITY (priority, pfc_run_timers(sw, port, now) & port->backlog)
			discard_queue(sw, index, priority, DROP_WATCHDOG, now);
	} else if (port->pause.pending) {
		pfc_send(sw, index, now);
	} else {
		struct frame frame = egress_send_one(sw, index, now);

		release(sw, &frame, now);
	}
	reschedule(sw, index);
}

/* Egress events stay in the heap from one such run to the next, so waiting ports cost nothing. */
static time_ps run_in_order(struct fabric_switch *sw, time_ps until)
{
	uint32_t index;

	FOR_EACH_INDEX (index, &sw->arriving)
		schedule_arrival(sw, index);
	if (!sw->ran_in_order)
		FOR_EACH_INDEX (index, &sw->active)
			reschedule(sw, index);
	sw->ran_in_order = true;
	while (event_heap_time(&sw->events) < until) {
		struct event event = sw->events.events[0];

		if (event.source < sw->port_count)
			run_arrival(sw, event.source, until);
		else
			run_egress(sw, event.source - sw->port_count, event.time);
	}
	return event_heap_time(&sw->events);
}

static time_ps run_by_port(struct fabric_switch *sw, time_ps until)
{
	time_ps next = TIME_NEVER;
	uint32_t index;

	if (G_UNLIKELY(sw->events.count))
		event_heap_empty(&sw->events);
	sw->ran_in_order = false;
	FOR_EACH_INDEX (index, &sw->arriving) {
		struct switch_port *port = &sw->ports[index];
		const struct frame *frame = port->in.head, *end = frame + port->due;

		while (frame < end) {
			const struct frame *first = frame++;

			if (G_UNLIKELY(first->port == NO_PORT))
				continue;
			frame = enqueue(sw, index, first, end);
			buffer_charge(sw, port, first,
			              (frame - first) * frame_counted_bytes(first->length));
		}
		frame_queue_consume(&port->in, sw->store, port->due);
	}
	if (sw->among_others)
		switch_prefetch_links(sw);
	FOR_EACH_INDEX (index, &sw->active) {
		next = time_min(next, egress_send_until(sw, index, until));
		if (!sw->ports[index].backlog)
			index_set_remove(&sw->active, index);
	}
	return next;
}

static time_ps run_until(struct fabric_switch *sw, time_ps until)
{
	struct demand demand = {0};
	uint32_t index;

	if (sw->among_others)
		switch_prefetch(sw);
	FOR_EACH_INDEX (index, &sw->arriving)
		switch_forward(sw, index, until, &demand);

	bool by_port = !sw->ports_in_pfc && !demand.special && buffer_is_ample(sw, &demand) &&
	               (!sw->trims_by_depth || !demand.bytes[0] || trim_is_out_of_reach(sw));
	time_ps next = by_port ? run_by_port(sw, until) : run_in_order(sw, until);

	FOR_EACH_INDEX (index, &sw->arriving) {
		if (frame_queue_is_empty(&sw->ports[index].in))
			index_set_remove(&sw->arriving, index);
		else
			next = time_min(next, sw->ports[index].in.head->time);
	}
	sw->now = until;
	return next;
}

/* A run pauses for each sample of the loads, so that none depends on where windows end. */
time_ps switch_run(struct fabric_switch *sw, time_ps until)
{
	for (;;) {
		time_ps next = run_until(sw, time_min(until, sw->next_sample));

		if (G_LIKELY(sw->now == until))
			return next;
		adaptive_sample(sw, time_min(next, until - 1));
	}
}

void switch_set_down(struct fabric_switch *sw, uint32_t index, bool down, time_ps now)
{
	struct switch_port *port = &sw->ports[index];

	/* An idle switch is behind with its samples, which must not see the change. */
	adaptive_sample(sw, now);
	port->down = down;
	switch_set_loss(sw, index, port->link_loss);
	if (!down)
		return;
	pfc_forget_pauses(port, now);
	FOR_EACH_PRIORITY (priority, port->backlog)
		discard_queue(sw, index, priority, DROP_LINK_DOWN, now);
	reschedule(sw, index);
}

void switch_review_watchdog(struct fabric_switch *sw, uint32_t index, time_ps now)
{
	struct pause_state *pause = &sw->ports[index].pause;

	if (!pause->in_pfc)
		return;
	if (!sw->settings->pfc.watchdog_detect)
		pause->storm = 0;
	pause->timer = now; /* to work out the new deadlines */
	reschedule(sw, index);
}

void switch_hold(struct fabric_switch *sw, uint32_t port, time_ps until)
{
	sw->ports[port].line_free = time_max(sw->ports[port].line_free, until);
	reschedule(sw, port);
}
