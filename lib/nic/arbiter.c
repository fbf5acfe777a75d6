/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/arbiter.h"

#include "nic/activity.h"
#include "nic/impairment.h"
#include "nic/qp_table.h"

void arbiter_init(struct nic_port *port)
{
	const struct roce_settings *roce = &port->settings->roce;
	struct arbiter *arbiter = &port->arbiter;

	arbiter->replies[REPLY_ACK].priority = priority_of_class(port, roce->ack_class);
	arbiter->replies[REPLY_NAK].priority = priority_of_class(port, roce->nak_class);
	arbiter->replies[REPLY_CNP].priority = priority_of_class(port, roce->cnp_class);
	arbiter->turn_frames = port->settings->turn_frames ?: TURN_FRAMES;
	list_init(&arbiter->ready);
	list_init(&arbiter->urgent);
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		list_init(&arbiter->parked[priority]);
}

void arbiter_clear(struct arbiter *arbiter)
{
	heap_clear(&arbiter->waiting);
	heap_clear(&arbiter->timers);
}

void nic_port_add_sender(struct nic_port *port, struct sender *sender)
{
	heap_reserve(&port->arbiter.waiting);
	sender->link.next = NULL;
	sender->heap_slot = 0;
}

void nic_port_wake(struct nic_port *port, struct sender *sender)
{
	arbiter_schedule(&port->arbiter, sender);
}

void arbiter_add_qp(struct nic_port *port, struct nic_qp *qp)
{
	qp->sender.due = TIME_NEVER;
	qp->sender.priority = priority_of_class(port, qp->qp.data_class);
	nic_port_add_sender(port, &qp->sender);
	heap_reserve(&port->arbiter.timers);
}

void arbiter_remove_qp(struct nic_port *port, struct nic_qp *qp)
{
	struct arbiter *arbiter = &port->arbiter;

	if (arbiter->ready.next == &qp->sender.link)
		arbiter->turn_used = 0;
	if (arbiter->last_sender == qp)
		arbiter->last_sender = NULL;
	if (qp->sender.link.next)
		list_remove(&qp->sender.link);
	for (enum reply reply = 0; reply < REPLY_KINDS; reply++)
		if (qp->replies_queued >> reply & 1)
			arbiter_unqueue_reply(port, qp, reply);
	heap_release(&arbiter->waiting, &qp->sender.heap_slot);
	heap_release(&arbiter->timers, &qp->timer_slot);
}

static inline uint32_t *link_at(const struct nic_port *port, uint32_t place, enum reply reply)
{
	return &qp_table_at(&port->qps, place)->next_to_reply[reply];
}

void arbiter_queue_reply(struct nic_port *port, struct nic_qp *qp, enum reply reply)
{
	struct reply_queue *queue = &port->arbiter.replies[reply];

	if (qp->replies_queued >> reply & 1)
		return;
	qp->replies_queued |= 1U << reply;
	qp->next_to_reply[reply] = 0;
	*(queue->head ? link_at(port, queue->tail, reply) : &queue->head) = qp->place;
	queue->tail = qp->place;
}

/* It is the head, unless the QP ends with a reply unsent. */
void arbiter_unqueue_reply(struct nic_port *port, struct nic_qp *qp, enum reply reply)
{
	struct reply_queue *queue = &port->arbiter.replies[reply];
	uint32_t *link = &queue->head, previous = 0;

	while (G_UNLIKELY(*link != qp->place)) {
		previous = *link;
		link = link_at(port, previous, reply);
	}
	*link = qp->next_to_reply[reply];
	if (!*link)
		queue->tail = previous;
	qp->replies_queued &= ~(1U << reply);
}

static void note_activity(const struct arbiter *arbiter, struct nic_qp *qp,
                          const struct qp_deadlines *deadlines, time_ps now)
{
	/* An arrival does not cut short the frame that is leaving. */
	if (arbiter->last_sender == qp)
		now = time_max(now, arbiter->line_free);
	activity_set(qp,
	             deadlines->activity == QP_READY
	                     ? activity_with_frames(qp, deadlines->send, now)
	                     : deadlines->activity,
	             now);
}

static inline void queue_qp(struct nic_port *port, struct nic_qp *qp, time_ps now)
{
	const struct transport_ops *transport = qp->qp.transport;
	struct qp_deadlines deadlines = qp_deadlines(&qp->qp);
	struct heap *timers = &port->arbiter.timers;

	for (unsigned replies = deadlines.replies & ~qp->replies_queued; replies;
	     replies &= replies - 1)
		arbiter_queue_reply(port, qp, (enum reply)__builtin_ctz(replies));
	/* An entry that has become too early can wait to be found so. */
	if (qp->timer_slot ? transport->timer_may_shorten &&
	                             deadlines.timer < timers->entries[qp->timer_slot].at
	                   : deadlines.timer != TIME_NEVER)
		heap_set(timers, &qp->timer_slot, deadlines.timer);
	if (!activity_stays_ready(qp, &deadlines))
		note_activity(&port->arbiter, qp, &deadlines, now);
	qp->sender.due = qp->impairments && impairments_have_frames(qp) ? 0 : deadlines.send;
	arbiter_schedule(&port->arbiter, &qp->sender);
}

/* Flattened, so that the deadlines stay in registers. */
__attribute__((flatten)) void arbiter_update_qp(struct nic_port *port, struct nic_qp *qp,
                                                time_ps now)
{
	if (G_LIKELY(nic_qp_is_ready(qp)))
		queue_qp(port, qp, now);
	if (G_UNLIKELY(qp->qp.failure && !qp->failure_reported)) {
		qp->failure_reported = true;
		port->events->qp_failed(port->events, qp->index, qp->qp.failure, now);
	}
}

static void set_parked(struct sender *sender, bool parked, time_ps now)
{
	if (sender->emit)
		return;

	struct nic_qp *qp = CONTAINER_OF(sender, struct nic_qp, sender);

	qp->parked = parked;
	if (qp->activity == QP_READY || qp->activity == QP_PAUSED ||
	    activity_ends_when_due(qp->activity))
		activity_set(qp, activity_with_frames(qp, sender->due, now), now);
}

void arbiter_park(struct arbiter *arbiter, struct sender *sender, time_ps now)
{
	list_remove(&sender->link);
	list_append(&arbiter->parked[sender->priority], &sender->link);
	arbiter->turn_used = 0;
	set_parked(sender, true, now);
}

static void unpark_all(struct nic_port *port, struct list_link *parked, time_ps now)
{
	for (struct list_link *link = parked->next; link != parked; link = link->next)
		set_parked(sender_of(link), false, now);
	list_append_all(&port->arbiter.ready, parked);
	if (port->watcher)
		port->watcher->sender_woke(port->watcher, NULL, 0, now);
}

void arbiter_update_stopped(struct nic_port *port, time_ps now)
{
	struct arbiter *arbiter = &port->arbiter;

	arbiter->stopped = port->cannot_send ? UINT8_MAX : port->pauses.paused | arbiter->blocked;
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		if (!(arbiter->stopped >> priority & 1) &&
		    !list_is_empty(&arbiter->parked[priority]))
			unpark_all(port, &arbiter->parked[priority], now);
}
