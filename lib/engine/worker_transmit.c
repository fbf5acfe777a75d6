/* SPDX-License-Identifier: BSD-3-Clause */
/* From a lane's NICs to the device, at the line's rate. */

#include "base/compiler.h"
#include "engine/worker.h"

/* With nothing due for this long, a lane has run out of work rather than caught up. */
#define OUT_OF_WORK PS_PER_MS

static unsigned offer(struct lane *lane, unsigned class, struct rte_mbuf **buffers, unsigned count)
{
	const struct device *device = lane->port->device;

	if (likely(lane->poller < device->pollers))
		return rte_eth_tx_burst(lane->device_id,
		                        (uint16_t)(lane->poller * device->tx_classes + class),
		                        buffers, (uint16_t)count);
	return rte_ring_enqueue_burst(lane->port->relays[class], (void **)buffers, count, NULL);
}

static void set_blocked(struct lane *lane, unsigned class, bool blocked)
{
	uint8_t priorities =
		lane->port->device->tx_classes == 1 ? UINT8_MAX : (uint8_t)(1U << class);

	lane->blocked = blocked ? lane->blocked | priorities : lane->blocked & (uint8_t)~priorities;
	if (lane->nic)
		nic_port_set_blocked(lane->nic, lane->blocked);
}

/* A short burst is back-pressure: the rest wait, and hold up their priority. */
static void send_class(struct lane *lane, unsigned class, struct rte_mbuf **buffers, unsigned count)
{
	struct backlog *backlog = &lane->unsent[class];
	unsigned taken = backlog->count ? 0 : offer(lane, class, buffers, count);

	if (likely(taken))
		backlog->since = 0;
	if (likely(taken == count))
		return;
	if (!backlog->since)
		backlog->since = lane->worker->now;
	while (taken < count)
		backlog->buffers[backlog->count++] = buffers[taken++];
	set_blocked(lane, class, true);
}

static unsigned retry_class(struct lane *lane, unsigned class)
{
	struct backlog *backlog = &lane->unsent[class];
	unsigned taken = offer(lane, class, backlog->buffers, backlog->count);

	backlog->count -= taken;
	if (taken)
		backlog->since = backlog->count ? lane->worker->now : 0;
	memmove(backlog->buffers, backlog->buffers + taken,
	        backlog->count * sizeof(struct rte_mbuf *));
	/* QPs then time out and say so, where they would have waited for ever. */
	if (backlog->count && lane->worker->now - backlog->since > STALL_LIMIT) {
		lane_drop(lane, backlog->buffers, backlog->count, DROP_TX_STALLED);
		backlog->count = 0;
	}
	if (!backlog->count)
		set_blocked(lane, class, false);
	return taken;
}

static unsigned retry_backlogs(struct lane *lane)
{
	const struct device *device = lane->port->device;
	unsigned moved = 0;

	for (unsigned class = 0; class < device->tx_classes; class ++)
		if (lane->unsent[class].count)
			moved += retry_class(lane, class);
	/* Waiting for a device is not lateness, unless that device is rocemu's own receiver. */
	if (!device->cable_peer)
		lane->due = time_max(lane->due, lane->worker->now);
	return moved;
}

static unsigned forward_relays(struct lane *lane)
{
	struct rte_mbuf *buffers[BURST];
	unsigned moved = 0;

	for (unsigned class = 0; class < lane->port->device->tx_classes; class ++) {
		if (lane->unsent[class].count)
			continue;

		/* Half a burst, so that the lane's own frames get a turn on a full device. */
		unsigned count = rte_ring_sc_dequeue_burst(lane->port->relays[class],
		                                           (void **)buffers, BURST / 2, NULL);

		if (count)
			send_class(lane, class, buffers, count);
		moved += count;
	}
	return moved;
}

static void send_by_priority(struct lane *lane, unsigned count)
{
	struct worker *worker = lane->worker;

	for (unsigned first = 0, end = 1; first < count; first = end++) {
		while (end < count &&
		       worker->frames[end].priority == worker->frames[first].priority)
			end++;
		send_class(lane, worker->frames[first].priority, worker->spares + first,
		           end - first);
	}
}

/* Done as late as may be, so that the pool hands back what has just been freed and is in cache. */
static bool replace_spares(struct worker *worker)
{
	if (unlikely(rte_mempool_get_bulk(worker->pool, (void **)worker->spares, worker->spent) !=
	             0))
		return false;
	for (unsigned i = 0; i < worker->spent; i++) {
		worker->spare_data[i] = rte_pktmbuf_mtod(worker->spares[i], uint8_t *);
		/* Its next frame is likely to end where its last did. */
		prefetch_to_write(worker->spare_data[i]);
		prefetch_to_write(worker->spare_data[i] + worker->spares[i]->data_len - 1);
	}
	worker->spent = 0;
	return true;
}

/* How many frames there is a place for. Sending waits for a capture, so that it has no holes. */
static unsigned room_to_send(struct lane *lane)
{
	struct worker *worker = lane->worker;
	unsigned room = BURST;

	if (unlikely(lane->blocked))
		for (unsigned class = 0; class < PRIORITIES; class ++)
			room = MIN(room, RTE_DIM(lane->unsent[class].buffers) -
			                         lane->unsent[class].count);
	if (unlikely(lane->taps_sent) && spool_room(&worker->taps) < worker->taps.size / 2)
		return 0;
	return !worker->spent || replace_spares(worker) ? room : 0;
}

static void follow_other_lanes(struct lane *lane)
{
	struct wall_port *port = lane->port;
	unsigned changes = atomic_load_explicit(&port->pause_changes, memory_order_acquire);
	time_ps line_free = atomic_load_explicit(&port->line_free, memory_order_relaxed);

	if (line_free > nic_port_line_free(lane->nic)) {
		nic_port_set_line_free(lane->nic, line_free);
		lane->due = time_max(lane->due, line_free);
	}
	if (likely(changes == lane->pause_changes_seen))
		return;
	lane->pause_changes_seen = changes;
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		nic_port_set_paused_until(
			lane->nic, priority,
			atomic_load_explicit(&port->paused_until[priority], memory_order_relaxed));
}

/* Only the frames' own time is claimed, which leaves the gaps of a paced QP to other workers. */
static void claim_line(struct wall_port *port, time_ps from, const struct frame *frames,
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

static void send_frames(struct lane *lane, unsigned count)
{
	struct worker *worker = lane->worker;

	for (unsigned i = 0; i < count; i++)
		buffer_complete(worker->spares[i], &worker->frames[i]);
	worker->spent = count;
	if (unlikely(lane->down)) {
		lane_drop(lane, worker->spares, count, DROP_PORT_DOWN);
		return;
	}
	if (unlikely(lane->taps_sent))
		lane_tap(lane, worker->spares, count, false);
	if (!lane->counters.frames_tx)
		lane->counters.first_tx = worker->now;
	lane->counters.frames_tx += count;
	lane->counters.last_tx = worker->now;
	if (lane->port->device->tx_classes == 1)
		send_class(lane, 0, worker->spares, count);
	else
		send_by_priority(lane, count);
}

/*
 * The line's time goes on from when the NICs last had work due, so a late round loses nothing, up
 * to the port's catch-up limit. What lies beyond that, or is still owed when work ends, is lost.
 */
static unsigned build_and_send(struct lane *lane, unsigned room)
{
	struct worker *worker = lane->worker;
	struct wall_port *port = lane->port;
	time_ps now = worker->now, wanted = time_min(lane->due, now);
	time_ps from = now - time_min(now - wanted, port->catch_up);
	unsigned count = nic_port_transmit(lane->nic, from, now + 1, worker->spare_data,
	                                   worker->frames, room);
	time_ps deadline = nic_port_deadline(lane->nic);
	time_ps reached = time_max(from, nic_port_line_free(lane->nic));

	lane->due = time_max(deadline, count == room ? reached : now);
	if (!count)
		return 0;
	lane->counters.shortfall += from - wanted;
	if (deadline > now + OUT_OF_WORK && reached < now)
		lane->counters.shortfall += now - reached;
	if (port->steering && port->rate)
		claim_line(port, from, worker->frames, count);
	send_frames(lane, count);
	return count;
}

unsigned lane_transmit(struct lane *lane)
{
	unsigned moved = unlikely(lane->blocked) ? retry_backlogs(lane) : 0;

	if (lane->poller == 0 && lane->port->relays[0])
		moved += forward_relays(lane);
	if (!lane->nic)
		return moved;
	if (lane->port->steering)
		follow_other_lanes(lane);

	time_ps deadline = nic_port_deadline(lane->nic);

	if (deadline > lane->worker->now) {
		if (!lane->blocked)
			lane->due = deadline;
		return moved;
	}

	unsigned room = room_to_send(lane);

	return moved + (room ? build_and_send(lane, room) : 0);
}
