/* SPDX-License-Identifier: BSD-3-Clause */
/* How a shard takes frames from its test ports, and sends on them. */

#include "fabric/fabric.h"
#include "fabric/network.h"

unsigned fabric_arrivals(struct fabric *fabric, uint32_t port, time_ps until,
                         const struct frame **frames)
{
	const struct frame_queue *inbox = &fabric->hosts[port].inbox;
	/* Usually all have arrived, or all but one. */
	bool most = frame_queue_length(inbox) > 1 && inbox->tail[-2].time < until;
	const struct frame *end = most ? inbox->tail - 1 : inbox->head;

	while (end < inbox->tail && end->time < until)
		end++;
	*frames = inbox->head;
	return (unsigned)(end - inbox->head);
}

void fabric_consume(struct fabric *fabric, uint32_t port, unsigned count)
{
	struct host *host = &fabric->hosts[port];

	if (!count)
		return;
	pool_put(&host->worker->pool, host->inbox.head, count);
	frame_queue_consume(&host->inbox, &host->worker->store, count);
}

unsigned fabric_reserve(struct fabric *fabric, uint32_t port, uint8_t *const **buffers,
                        struct frame **frames)
{
	struct host *host = &fabric->hosts[port];
	struct frame_queue *out = host->cable.out;
	struct pool *pool = &host->worker->pool;

	if (out->end - out->tail < LEAST_BURST)
		frame_queue_make_room(out, &host->worker->store, USUAL_BURST);
	if (G_UNLIKELY(pool_available(pool) < MOST_BURST))
		pool_refill(pool);
	*buffers = pool->top;
	*frames = out->tail;
	return (unsigned)MIN(out->end - out->tail, MOST_BURST);
}

void fabric_send(struct fabric *fabric, uint32_t port, unsigned count)
{
	struct host *host = &fabric->hosts[port];
	struct frame_queue *out = host->cable.out;
	bool was_empty = frame_queue_is_empty(out);
	time_ps delay = host->delay;

	if (!count)
		return;
	for (unsigned i = 0; i < count; i++)
		out->tail[i].time += delay;
	host->worker->pool.top += count;
	if (G_UNLIKELY(host->impaired))
		count = direct_link_carry(&host->direct, out->tail, count, &host->worker->pool);
	out->tail += count;
	if (was_empty && count)
		notify_receiver(host->worker, &host->cable);
}
