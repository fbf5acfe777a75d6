/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a port sends next. A burst is only a short cut: it ends wherever a decision for each frame
 * could differ, so how the caller divides time and room makes no difference.
 */

#include "nic/activity.h"
#include "nic/impairment.h"
#include "nic/pause.h"
#include "nic/port.h"
#include "nic/qp_call.h"

void nic_port_set_blocked(struct nic_port *port, uint8_t priorities)
{
	if (port->arbiter.blocked == priorities)
		return;
	port->arbiter.blocked = priorities;
	arbiter_update_stopped(port, port->wall_time);
}

static inline time_ps next_event(const struct nic_port *port)
{
	return time_min(time_min(heap_earliest(&port->arbiter.waiting),
	                         heap_earliest(&port->arbiter.timers)),
	                port->pauses.next_change);
}

static void run_events(struct nic_port *port, time_ps now)
{
	struct arbiter *arbiter = &port->arbiter;

	if (port->pauses.next_change <= now) {
		pauses_advance(port, now);
		arbiter_update_stopped(port, now);
	}
	while (heap_earliest(&arbiter->timers) <= now) {
		struct nic_qp *qp =
			CONTAINER_OF(heap_pop(&arbiter->timers), struct nic_qp, timer_slot);
		uint32_t timeouts = timeouts_counted(qp->qp.counters);

		qp_enter(qp);
		qp->qp.transport->time_out(&qp->qp, now);
		if (timeouts_counted(qp->qp.counters) != timeouts) {
			activity_time_out(qp, now);
			arbiter->has_retried = true;
		}
		qp_leave(port, qp, now);
	}
	while (heap_earliest(&arbiter->waiting) <= now)
		arbiter_make_ready(arbiter, CONTAINER_OF(heap_pop(&arbiter->waiting), struct sender,
		                                         heap_slot));
}

/* Congestion news goes first, and an ACK before the NAK that may follow it. */
static inline enum reply next_reply(const struct arbiter *arbiter)
{
	static const enum reply order[] = {REPLY_CNP, REPLY_ACK, REPLY_NAK};

	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		const struct reply_queue *queue = &arbiter->replies[order[i]];

		if (queue->head && !(arbiter->stopped >> queue->priority & 1))
			return order[i];
	}
	return REPLY_KINDS;
}

static void send_reply(struct nic_port *port, enum reply reply, struct burst *burst)
{
	const struct reply_queue *queue = &port->arbiter.replies[reply];
	struct nic_qp *qp = qp_table_at(&port->qps, queue->head);
	unsigned first = burst->count;
	time_ps start = burst->at;

	arbiter_unqueue_reply(port, qp, reply);
	burst->priority = queue->priority;
	if (qp->qp.transport->emit_reply(&qp->qp, reply, burst))
		arbiter_queue_reply(port, qp, reply);
	if (G_UNLIKELY(qp->impairments) && burst->count > first) {
		impairments_filter_sent(qp, burst, start);
		arbiter_update_qp(port, qp, burst->at);
	}
	port->arbiter.line_free = burst->at;
}

static void send_other(struct sender *sender, struct burst *burst)
{
	struct frame *frames = burst->frames + burst->count;
	unsigned count =
		sender->emit(sender, burst->at, burst->until, burst->line,
	                     burst->buffers + burst->count, frames, burst->room - burst->count);

	for (unsigned i = 0; i < count; i++) {
		frames[i].priority = burst->priority;
		burst->bytes += frame_counted_bytes(frames[i].length);
	}
	burst->count += count;
	if (count)
		burst->at = frames[count - 1].time;
}

static void send_urgent(struct nic_port *port, struct burst *burst)
{
	struct sender *sender = sender_of(port->arbiter.urgent.next);
	unsigned first = burst->count;

	list_remove(&sender->link);
	burst->priority = PRIORITIES - 1;
	burst->room = first + 1;
	if (sender->due <= burst->at)
		send_other(sender, burst);
	if (burst->count > first)
		pauses_count_sent(port, &burst->frames[first]);
	port->arbiter.line_free = burst->at;
	arbiter_schedule(&port->arbiter, sender);
}

/* The next in line was itself fetched a turn ago, so reading it costs no miss. */
static void prefetch_turns(const struct nic_port *port)
{
	const struct list_link *ready = &port->arbiter.ready, *next = ready->next->next;

	if (next == ready || sender_of(next)->emit)
		return;

	const struct qp *qp = &CONTAINER_OF(next, struct nic_qp, sender.link)->qp;

	prefetch(&qp->counters->source);
	prefetch(&qp->counters->rare);
	if (qp->transport->prefetch)
		qp->transport->prefetch(qp, true);
	if (next->next != ready)
		prefetch_bytes(sender_of(next->next), port->qps.hot_bytes);
}

static void send_turn(struct nic_port *port, struct burst *burst)
{
	struct arbiter *arbiter = &port->arbiter;
	struct sender *sender = sender_of(arbiter->ready.next);
	unsigned first = burst->count;

	if (arbiter->stopped >> sender->priority & 1) {
		arbiter_park(arbiter, sender, burst->at);
		return;
	}
	burst->priority = sender->priority;
	if (sender->link.next != &arbiter->ready)
		burst->room = MIN(burst->room, first + arbiter->turn_frames - arbiter->turn_used);
	if (sender->due > burst->at) {
		/* It was put off while it stood in line. */
	} else if (sender->emit) {
		send_other(sender, burst);
	} else {
		struct nic_qp *qp = CONTAINER_OF(sender, struct nic_qp, sender);

		if (qp->impairments)
			impairments_emit(qp, burst);
		else
			qp_emit(&qp->qp, burst);
		arbiter->last_sender = qp;
		if (G_UNLIKELY(qp->qp.counters->rare) && qp->qp.counters->rare->source.frames_retx)
			arbiter->has_retried = true;
		arbiter_update_qp(port, qp, burst->at);
	}
	arbiter->line_free = burst->at;
	/* A lone sender may have taken several turns in one burst. */
	arbiter->turn_used = (arbiter->turn_used + burst->count - first) % arbiter->turn_frames;
	if (sender->due <= burst->at && (arbiter->turn_used || burst->count == first))
		return;
	arbiter->turn_used = 0;
	list_remove(&sender->link);
	arbiter_schedule(arbiter, sender);
}

unsigned nic_port_transmit(struct nic_port *port, time_ps now, time_ps until,
                           uint8_t *const *buffers, struct frame *frames, unsigned room)
{
	struct arbiter *arbiter = &port->arbiter;
	struct burst burst = {.buffers = buffers,
	                      .frames = frames,
	                      .at = time_max(now, arbiter->line_free),
	                      .line = arbiter->line,
	                      .handed_over = port->wall_time};

	while (burst.count < room && burst.at < until) {
		time_ps event = next_event(port);

		if (event <= burst.at) {
			run_events(port, burst.at);
			continue;
		}

		enum reply reply = next_reply(arbiter);
		unsigned first = burst.count;

		burst.room = room;
		burst.until = time_min(until, event);
		burst.bytes = 0;
		if (!list_is_empty(&arbiter->urgent) && !port->cannot_send) {
			send_urgent(port, &burst);
			continue;
		}
		if (reply != REPLY_KINDS) {
			send_reply(port, reply, &burst);
		} else if (!list_is_empty(&arbiter->ready)) {
			if (qp_table_is_large(&port->qps))
				prefetch_turns(port);
			send_turn(port, &burst);
		} else {
			burst.at = event;
			continue;
		}
		port->counters.priority[burst.priority].frames_tx += burst.count - first;
		port->counters.priority[burst.priority].bytes_tx += burst.bytes;
	}
	return burst.count;
}

time_ps nic_port_deadline(const struct nic_port *port)
{
	const struct arbiter *arbiter = &port->arbiter;

	if (!list_is_empty(&arbiter->ready) ||
	    (!list_is_empty(&arbiter->urgent) && !port->cannot_send) ||
	    next_reply(arbiter) != REPLY_KINDS)
		return arbiter->line_free;
	return time_max(next_event(port), arbiter->line_free);
}

bool nic_port_has_retried(const struct nic_port *port)
{
	return port->arbiter.has_retried;
}

time_ps nic_port_line_free(const struct nic_port *port)
{
	return port->arbiter.line_free;
}

void nic_port_set_line_free(struct nic_port *port, time_ps at)
{
	port->arbiter.line_free = at;
}
