/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The frames whose SACKs or NACKs wait for the line. */

#include <stdbool.h>

#include <glib.h>

#include "roce/mrc/headers.h"

#define MIN_TRIGGERS 8
#define MAX_TRIGGERS 1024

struct reply_trigger {
	struct entropy entropy;
	uint32_t psn; /* or a probe's identifier */
	uint16_t timestamp;
	uint16_t trimmed_udp_bytes;
	uint8_t nack_reason;
	bool retransmitted, marked, is_probe;
};

/* It grows in a few steps, as most QPs never have more than one. */
struct trigger_queue {
	struct reply_trigger *ring;
	uint16_t size, first, count;
};

static inline struct reply_trigger *trigger_at(const struct trigger_queue *queue, unsigned index)
{
	return &queue->ring[(queue->first + index) & (queue->size - 1U)];
}

/* If the queue is full, the trigger takes the place of the last. */
static inline void trigger_queue_put(struct trigger_queue *queue, struct reply_trigger trigger)
{
	if (G_UNLIKELY(queue->count == queue->size && queue->size < MAX_TRIGGERS)) {
		const struct trigger_queue old = *queue;

		queue->size = (uint16_t)MAX(2 * old.size, MIN_TRIGGERS);
		queue->ring = g_new(struct reply_trigger, queue->size);
		queue->first = 0;
		for (unsigned i = 0; i < old.count; i++)
			queue->ring[i] = *trigger_at(&old, i);
		g_free(old.ring);
	}
	queue->count += queue->count < queue->size;
	*trigger_at(queue, queue->count - 1U) = trigger;
}

static inline struct reply_trigger trigger_queue_take(struct trigger_queue *queue)
{
	struct reply_trigger trigger = *trigger_at(queue, 0);

	queue->first++;
	queue->count--;
	return trigger;
}
