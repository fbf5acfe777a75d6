/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/port_state.h"

static void enqueue(struct sender_queue *queue, struct sender *sender)
{
	sender->is_ready = true;
	sender->next = NULL;
	*(queue->head ? &queue->tail->next : &queue->head) = sender;
	queue->tail = sender;
}

static struct sender *dequeue(struct sender_queue *queue)
{
	struct sender *sender = queue->head;

	queue->head = sender->next;
	sender->is_ready = false;
	return sender;
}

void nic_port_add_sender(struct nic_port *port, struct sender *sender)
{
	heap_reserve(&port->arbiter.waiting);
	sender->is_ready = false;
	sender->heap_slot = 0;
}

static inline void schedule(struct arbiter *arbiter, struct sender *sender)
{
	if (sender->is_ready)
		return;
	if (sender->due != TIME_NEVER && sender->due > arbiter->clock) {
		heap_set(&arbiter->waiting, &sender->heap_slot, sender->due);
		return;
	}
	if (sender->heap_slot)
		heap_remove(&arbiter->waiting, &sender->heap_slot);
	if (sender->due != TIME_NEVER)
		enqueue(sender->priority == PRIORITY_UNPAUSABLE ? &arbiter->urgent
		                                                : &arbiter->ready,
		        sender);
}

void nic_port_wake(struct nic_port *port, struct sender *sender)
{
	schedule(&port->arbiter, sender);
}

static inline void queue_reply(struct arbiter *arbiter, struct nic_qp *qp, enum reply reply)
{
	struct reply_queue *queue = &arbiter->replies[reply];

	if (!qp_owes(&qp->qp, reply) || qp->replies_queued >> reply & 1)
		return;
	qp->replies_queued |= 1U << reply;
	qp->next_reply[reply] = 0;
	*(queue->head ? &queue->tail->next_reply[reply] : &queue->head) = qp->place;
	queue->tail = qp;
}

void nic_qp_update(struct nic_qp *qp, time_ps now)
{
	struct arbiter *arbiter = &qp->port->arbiter;
	time_ps timer = qp->qp.requester.timer;

	if (G_UNLIKELY(qp->qp.failure && !qp->failure_reported)) {
		qp->failure_reported = true;
		qp->port->events->qp_failed(qp->port->events, qp->index, qp->qp.failure, now);
	}
	if (!nic_qp_is_ready(qp))
		return;
	for (enum reply reply = 0; reply < REPLY_KINDS; reply++)
		queue_reply(arbiter, qp, reply);
	/* Progress only moves a timer later, so its entry can wait to be found stale. */
	if (timer != TIME_NEVER && !qp->timer_slot)
		heap_set(&arbiter->timers, &qp->timer_slot, timer);
	qp->sender.due = qp->impairments && impairments_have_frames(qp) ? 0 : qp_due(&qp->qp);
	schedule(arbiter, &qp->sender);
}

void arbiter_restop(struct nic_port *port)
{
	struct arbiter *arbiter = &port->arbiter;

	arbiter->stopped = port->link_down ? UINT8_MAX : port->pauses.paused | arbiter->blocked;
	for (unsigned priority = 0; priority < PRIORITIES; priority++) {
		struct sender_queue *parked = &arbiter->parked[priority], *ready = &arbiter->ready;

		if (!parked->head || arbiter->stopped >> priority & 1)
			continue;
		*(ready->head ? &ready->tail->next : &ready->head) = parked->head;
		ready->tail = parked->tail;
		parked->head = NULL;
	}
}

void nic_port_set_blocked(struct nic_port *port, uint8_t priorities)
{
	if (port->arbiter.blocked == priorities)
		return;
	port->arbiter.blocked = priorities;
	arbiter_restop(port);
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

	if (port->pauses.next_change <= now)
		pauses_advance(port, now);
	while (heap_earliest(&arbiter->timers) <= now) {
		struct nic_qp *qp =
			CONTAINER_OF(heap_pop(&arbiter->timers), struct nic_qp, timer_slot);

		if (qp->qp.requester.timer <= now)
			qp_time_out(&qp->qp, now);
		nic_qp_update(qp, now);
	}
	while (heap_earliest(&arbiter->waiting) <= now)
		schedule(arbiter,
		         CONTAINER_OF(heap_pop(&arbiter->waiting), struct sender, heap_slot));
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
	struct arbiter *arbiter = &port->arbiter;
	struct reply_queue *queue = &arbiter->replies[reply];
	struct nic_qp *qp = qp_table_at(&port->qps, queue->head);

	queue->head = qp->next_reply[reply];
	qp->replies_queued &= ~(1U << reply);
	burst->priority = queue->priority;
	if (!qp_owes(&qp->qp, reply))
		return;
	if (qp->impairments)
		impairments_emit_reply(qp, reply, burst);
	else
		qp_emit_reply(&qp->qp, reply, burst);
	queue_reply(arbiter, qp, reply);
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
	struct sender *sender = dequeue(&port->arbiter.urgent);
	unsigned first = burst->count;

	burst->priority = PRIORITIES - 1;
	burst->room = first + 1;
	if (sender->due <= burst->at)
		send_other(sender, burst);
	if (burst->count > first)
		pauses_count_sent(port, &burst->frames[first]);
	schedule(&port->arbiter, sender);
}

/* The next in line was itself fetched a turn ago, so reading it costs no miss. */
static void prefetch_turns(const struct sender *next)
{
	if (!next || next->emit)
		return;

	const struct qp *qp = &CONTAINER_OF(next, struct nic_qp, sender)->qp;

	prefetch_bytes(&qp->counters->source, offsetof(struct qp_source_counters, messages_sent));
	prefetch(qp->requester.cursor);
	if (next->next)
		prefetch_bytes(next->next, offsetof(struct nic_qp, cc_state));
}

static void send_turn(struct arbiter *arbiter, struct burst *burst)
{
	struct sender *sender = arbiter->ready.head;
	unsigned first = burst->count;

	if (arbiter->stopped >> sender->priority & 1) {
		enqueue(&arbiter->parked[sender->priority], dequeue(&arbiter->ready));
		arbiter->turn_used = 0;
		return;
	}
	burst->priority = sender->priority;
	if (sender->next)
		burst->room = MIN(burst->room, first + TURN_FRAMES - arbiter->turn_used);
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
		nic_qp_update(qp, burst->at);
	}
	arbiter->turn_used += burst->count - first;
	if (sender->due <= burst->at && arbiter->turn_used < TURN_FRAMES)
		return;
	arbiter->turn_used = 0;
	arbiter->clock = burst->at;
	schedule(arbiter, dequeue(&arbiter->ready));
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

		arbiter->clock = burst.at;
		if (event <= burst.at) {
			run_events(port, burst.at);
			continue;
		}

		enum reply reply = next_reply(arbiter);
		unsigned first = burst.count;

		burst.room = room;
		burst.until = time_min(until, event);
		burst.bytes = 0;
		if (arbiter->urgent.head && !port->link_down) {
			send_urgent(port, &burst);
			arbiter->line_free = burst.at;
			continue;
		}
		if (reply != REPLY_KINDS) {
			send_reply(port, reply, &burst);
		} else if (arbiter->ready.head) {
			if (qp_table_is_large(&port->qps))
				prefetch_turns(arbiter->ready.head->next);
			send_turn(arbiter, &burst);
		} else {
			burst.at = event;
			continue;
		}
		arbiter->line_free = burst.at;
		port->counters.priority[burst.priority].frames_tx += burst.count - first;
		port->counters.priority[burst.priority].bytes_tx += burst.bytes;
	}
	return burst.count;
}

time_ps nic_port_deadline(const struct nic_port *port)
{
	const struct arbiter *arbiter = &port->arbiter;

	if (arbiter->ready.head || (arbiter->urgent.head && !port->link_down) ||
	    next_reply(arbiter) != REPLY_KINDS)
		return arbiter->line_free;
	return time_max(next_event(port), arbiter->line_free);
}

time_ps nic_port_line_free(const struct nic_port *port)
{
	return port->arbiter.line_free;
}

void nic_port_set_line_free(struct nic_port *port, time_ps at)
{
	port->arbiter.line_free = at;
}
