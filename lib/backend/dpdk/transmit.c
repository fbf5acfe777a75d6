/* SPDX-License-Identifier: BSD-3-Clause */
/* From a share's NICs to the device, at the line's rate. */

#include "backend/dpdk/worker.h"
#include "base/compiler.h"
#include "nic/nic.h"

/* With nothing due for this long, a share has run out of work rather than caught up. */
#define OUT_OF_WORK PS_PER_MS

static unsigned offer(struct port_share *share, unsigned class, struct rte_mbuf **buffers,
                      unsigned count)
{
	const struct device *device = share->port->device;

	if (likely(share->poller < device->pollers))
		return rte_eth_tx_burst(share->device_id,
		                        (uint16_t)(share->poller * device->tx_classes + class),
		                        buffers, (uint16_t)count);
	return rte_ring_enqueue_burst(share->port->relays[class], (void **)buffers, count, NULL);
}

void share_set_carrier(struct port_share *share, bool present)
{
	time_ps now = share->worker->now;

	share->lacks_carrier = !present;
	/* The wait for a link is neither lateness nor a stalled device. */
	share->due = time_max(share->due, now);
	for (unsigned class = 0; class < PRIORITIES; class ++)
		if (share->unsent[class].count)
			share->unsent[class].since = now;
	if (share->nic)
		nic_port_set_carrier(share->nic, present, now);
}

static void set_blocked(struct port_share *share, unsigned class, bool blocked)
{
	uint8_t priorities =
		share->port->device->tx_classes == 1 ? UINT8_MAX : (uint8_t)(1U << class);

	share->blocked =
		blocked ? share->blocked | priorities : share->blocked & (uint8_t)~priorities;
	if (share->nic)
		nic_port_set_blocked(share->nic, share->blocked);
}

/* A short burst is back-pressure: the rest wait, and hold up their priority. */
static void send_class(struct port_share *share, unsigned class, struct rte_mbuf **buffers,
                       unsigned count)
{
	struct backlog *backlog = &share->unsent[class];
	unsigned taken = backlog->count ? 0 : offer(share, class, buffers, count);

	if (likely(taken))
		backlog->since = 0;
	if (likely(taken == count))
		return;
	if (!backlog->since)
		backlog->since = share->worker->now;
	while (taken < count)
		backlog->buffers[backlog->count++] = buffers[taken++];
	set_blocked(share, class, true);
}

static unsigned retry_class(struct port_share *share, unsigned class)
{
	struct backlog *backlog = &share->unsent[class];
	unsigned taken = offer(share, class, backlog->buffers, backlog->count);

	backlog->count -= taken;
	if (taken)
		backlog->since = backlog->count ? share->worker->now : 0;
	memmove(backlog->buffers, backlog->buffers + taken,
	        backlog->count * sizeof(struct rte_mbuf *));
	/* QPs then time out and say so, where they would have waited for ever. */
	if (backlog->count && !share->lacks_carrier &&
	    share->worker->now - backlog->since > STALL_LIMIT) {
		share_drop(share, backlog->buffers, backlog->count, DROP_TX_STALLED);
		backlog->count = 0;
	}
	if (!backlog->count)
		set_blocked(share, class, false);
	return taken;
}

static unsigned retry_backlogs(struct port_share *share)
{
	const struct device *device = share->port->device;
	unsigned moved = 0;

	for (unsigned class = 0; class < device->tx_classes; class ++)
		if (share->unsent[class].count)
			moved += retry_class(share, class);
	/* Waiting for a device is not lateness, unless that device is rocemu's own receiver. */
	if (!device->cable_peer)
		share->due = time_max(share->due, share->worker->now);
	return moved;
}

static unsigned forward_relays(struct port_share *share)
{
	struct rte_mbuf *buffers[BURST];
	unsigned moved = 0;

	for (unsigned class = 0; class < share->port->device->tx_classes; class ++) {
		if (share->unsent[class].count)
			continue;

		/* Half a burst, so that the share's own frames get a turn on a full device. */
		unsigned count = rte_ring_sc_dequeue_burst(share->port->relays[class],
		                                           (void **)buffers, BURST / 2, NULL);

		if (count)
			send_class(share, class, buffers, count);
		moved += count;
	}
	return moved;
}

static void send_by_priority(struct port_share *share, unsigned count)
{
	struct worker *worker = share->worker;

	for (unsigned first = 0, end = 1; first < count; first = end++) {
		while (end < count &&
		       worker->frames[end].priority == worker->frames[first].priority)
			end++;
		send_class(share, worker->frames[first].priority, worker->spares + first,
		           end - first);
	}
}

/* Done as late as may be, so that the pool hands back what has just been freed and is in cache. */
static bool replace_spares(struct worker *worker)
{
	const size_t count = worker->spent;

	if (unlikely(rte_mempool_get_bulk(worker->pool, (void **)worker->spares, worker->spent) !=
	             0))
		return false;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		const struct rte_mbuf *buffer = worker->spares[i];
		uint8_t *data = rte_pktmbuf_mtod(buffer, uint8_t *);

		/* Its next frame is likely to end where its last did. */
		prefetch_to_write(data);
		prefetch_to_write(data + buffer->data_len - 1);
		worker->spare_data[i] = data;
	}
	worker->spent = 0;
	return true;
}

/* How many frames there is a place for. Sending waits for a capture, so that it has no holes. */
static unsigned room_to_send(struct port_share *share)
{
	struct worker *worker = share->worker;
	unsigned room = BURST;

	if (unlikely(share->blocked))
		for (unsigned class = 0; class < PRIORITIES; class ++)
			room = MIN(room, RTE_DIM(share->unsent[class].buffers) -
			                         share->unsent[class].count);
	if (unlikely(share->captures_sent) &&
	    record_queue_room(&worker->captured) < worker->captured.size / 2)
		return 0;
	return !worker->spent || replace_spares(worker) ? room : 0;
}

static void follow_other_shares(struct port_share *share)
{
	struct dpdk_port *port = share->port;
	unsigned changes = atomic_load_explicit(&port->pause_changes, memory_order_acquire);
	time_ps line_free = atomic_load_explicit(&port->line_free, memory_order_relaxed);

	if (line_free > nic_port_line_free(share->nic)) {
		nic_port_set_line_free(share->nic, line_free);
		share->due = time_max(share->due, line_free);
	}
	if (likely(changes == share->pause_changes_seen))
		return;
	share->pause_changes_seen = changes;
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		nic_port_set_paused_until(
			share->nic, priority,
			atomic_load_explicit(&port->paused_until[priority], memory_order_relaxed));
}

/* Only the frames' own time is claimed, which leaves the gaps of a paced QP to other workers. */
static void claim_line(struct dpdk_port *port, time_ps from, const struct frame *frames,
                       unsigned count)
{
	time_ps line_free = atomic_load_explicit(&port->line_free, memory_order_relaxed);
	uint64_t bytes = 0;

	for (unsigned i = 0; i < count; i++)
		bytes += frame_wire_bytes(frames[i].length);
	while (!atomic_compare_exchange_weak(&port->line_free, &line_free,
	                                     time_max(line_free, from) +
	                                             time_for_bytes(port->rate, bytes)))
		continue;
}

static void send_frames(struct port_share *share, unsigned count)
{
	struct worker *worker = share->worker;

	if (unlikely(share->port->sends_feedback))
		for (unsigned i = 0; i < count; i++)
			buffer_complete_folded(worker->spares[i], &worker->frames[i],
			                       worker->pattern);
	else
		buffers_complete(worker->spares, worker->frames, count, worker->pattern);
	worker->spent = count;
	if (unlikely(share->down)) {
		share_drop(share, worker->spares, count, DROP_PORT_DOWN);
		return;
	}
	if (unlikely(share->captures_sent))
		share_capture(share, worker->spares, count, false);
	if (!share->counters.frames_tx)
		share->counters.first_tx = worker->now;
	share->counters.frames_tx += count;
	share->counters.last_tx = worker->now;
	if (share->port->device->tx_classes == 1)
		send_class(share, 0, worker->spares, count);
	else
		send_by_priority(share, count);
}

/*
 * The line's time goes on from when the NICs last had work due, so a late round loses nothing, up
 * to the port's catch-up limit. What lies beyond that, or is still owed when work ends, is lost.
 */
static unsigned build_and_send(struct port_share *share, unsigned room)
{
	struct worker *worker = share->worker;
	struct dpdk_port *port = share->port;
	time_ps now = worker->now, wanted = time_min(share->due, now);
	time_ps from = now - time_min(now - wanted, port->catch_up);
	unsigned count = nic_port_transmit(share->nic, from, now + 1, worker->spare_data,
	                                   worker->frames, room);
	time_ps deadline = nic_port_deadline(share->nic);
	time_ps reached = time_max(from, nic_port_line_free(share->nic));

	share->due = time_max(deadline, count == room ? reached : now);
	if (!count)
		return 0;
	share->counters.shortfall += from - wanted;
	if (deadline > now + OUT_OF_WORK && reached < now)
		share->counters.shortfall += now - reached;
	if (port->steering && port->rate)
		claim_line(port, from, worker->frames, count);
	send_frames(share, count);
	return count;
}

unsigned share_transmit(struct port_share *share)
{
	unsigned moved = unlikely(share->blocked) ? retry_backlogs(share) : 0;

	if (share->poller == 0 && share->port->relays[0])
		moved += forward_relays(share);
	if (!share->nic)
		return moved;
	if (share->port->steering)
		follow_other_shares(share);

	time_ps deadline = nic_port_deadline(share->nic);

	if (deadline > share->worker->now) {
		if (!share->blocked)
			share->due = deadline;
		return moved;
	}

	unsigned room = room_to_send(share);

	nic_port_set_wall_time(share->nic, share->worker->now);
	return moved + (room ? build_and_send(share, room) : 0);
}
