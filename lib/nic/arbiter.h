/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The queues in which senders and replies wait for the line. */

#include "nic/port_state.h"

void arbiter_init(struct nic_port *port);
void arbiter_clear(struct arbiter *arbiter);

void arbiter_add_qp(struct nic_port *port, struct nic_qp *qp);
void arbiter_remove_qp(struct nic_port *port, struct nic_qp *qp);

/*
 * Queue the QP for what its transport now waits for, and report its failure. The owner may end a QP
 * that failed, so nothing may use the QP after this.
 */
void arbiter_update_qp(struct nic_port *port, struct nic_qp *qp, time_ps now);

void arbiter_queue_reply(struct nic_port *port, struct nic_qp *qp, enum reply reply);
void arbiter_unqueue_reply(struct nic_port *port, struct nic_qp *qp, enum reply reply);

/* For the first in line, whose priority is stopped. */
void arbiter_park(struct arbiter *arbiter, struct sender *sender, time_ps now);

/* Call after `paused`, `blocked` or `cannot_send` changes. */
void arbiter_update_stopped(struct nic_port *port, time_ps now);

static inline struct sender *sender_of(const struct list_link *link)
{
	return CONTAINER_OF(link, struct sender, link);
}

static inline void arbiter_make_ready(struct arbiter *arbiter, struct sender *sender)
{
	list_append(sender->priority == PRIORITY_UNPAUSABLE ? &arbiter->urgent : &arbiter->ready,
	            &sender->link);
}

/*
 * Being due is judged by the end of the last frame, the only clock here that does not depend on
 * when the port was last called.
 */
static inline void arbiter_schedule(struct arbiter *arbiter, struct sender *sender)
{
	if (sender->link.next)
		return;
	if (sender->due != TIME_NEVER && sender->due > arbiter->line_free) {
		heap_set(&arbiter->waiting, &sender->heap_slot, sender->due);
		return;
	}
	if (sender->heap_slot)
		heap_remove(&arbiter->waiting, &sender->heap_slot);
	if (sender->due != TIME_NEVER)
		arbiter_make_ready(arbiter, sender);
}
