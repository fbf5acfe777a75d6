/* SPDX-License-Identifier: BSD-3-Clause */
/* From a device's queues, or from another worker, to a share's NICs. */

#include "backend/dpdk/worker.h"
#include "base/compiler.h"

#define NIC_CLOCK_PERIOD (50 * PS_PER_MS)

/* A pause frame came at some time since the share last found nothing waiting. */
static void note_pause(struct port_share *share)
{
	struct dpdk_port *port = share->port;

	share->pauses_seen = nic_port_pauses_received(share->nic);
	if (port->steering) {
		for (unsigned priority = 0; priority < PRIORITIES; priority++)
			atomic_store_explicit(&port->paused_until[priority],
			                      nic_port_paused_until(share->nic, priority),
			                      memory_order_relaxed);
		share->pause_changes_seen =
			atomic_fetch_add_explicit(&port->pause_changes, 1, memory_order_release) +
			1;
	}
	delay_stats_add(&share->counters.pause_reaction,
	                worker_read_clock(share->worker) - share->drained_at);
}

/* Tie the NIC's clock to the worker's, at the rate between this reading and the last. */
static void read_nic_clock(struct port_share *share)
{
	struct time_scale *clock = &share->nic_clock;
	uint64_t ticks;

	if (rte_eth_read_clock(share->device_id, &ticks) != 0 || ticks == clock->ticks)
		return;

	time_ps now = worker_read_clock(share->worker);

	*clock = (struct time_scale){
		ticks, now,
		clock->ticks ? time_scale_slope(now - clock->time, ticks - clock->ticks) : 0};
}

static void apply_timestamps(struct port_share *share, struct rte_mbuf *const *buffers,
                             struct frame *frames, unsigned count)
{
	const struct device *device = share->port->device;

	for (unsigned i = 0; i < count; i++) {
		const uint64_t *ticks =
			RTE_MBUF_DYNFIELD(buffers[i], device->timestamp_offset, uint64_t *);
		time_ps stamp = time_scale_at(&share->nic_clock, *ticks);

		if (buffers[i]->ol_flags & device->timestamp_flag &&
		    stamp_is_credible(stamp, frames[i].time)) {
			frames[i].time =
				time_min(frames[i].time, time_max(stamp, share->last_arrival));
			share->counters.stamped++;
		}
		share->last_arrival = frames[i].time;
	}
}

/* A ring hands over buffers that were sent from. They are in the cache, so they are sent next. */
static unsigned recycle(struct worker *worker, struct rte_mbuf *const *buffers, unsigned count)
{
	const size_t taken = MIN(count, worker->spent), first = worker->spent - taken;

	memcpy(worker->spares + first, buffers, taken * sizeof(struct rte_mbuf *));
	for (size_t i = 0; i < taken; i++)
		worker->spare_data[first + i] = worker->frames[i].data;
	worker->spent = (unsigned)first;
	return (unsigned)taken;
}

static void deliver(struct port_share *share, struct rte_mbuf **buffers, unsigned count)
{
	struct worker *worker = share->worker;
	struct frame *frames = worker->frames;
	struct rte_mempool *pool = buffers[0]->pool;
	time_ps now = worker_read_clock(worker);
	uint64_t flags = 0;
	uintptr_t other_pools = 0;

	if (unlikely(share->down)) {
		share_drop(share, buffers, count, DROP_PORT_DOWN);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct rte_mbuf *buffer = buffers[i];
		struct frame *frame = &frames[i];

		flags |= buffer->ol_flags;
		other_pools |= (uintptr_t)buffer->pool ^ (uintptr_t)pool;
		buffer_view(buffer, now, frame);
		/* To write, as a ring's buffers are sent again from this core. */
		prefetch_to_write(frame->data);
		prefetch_to_write(frame->data + frame->length - 1);
	}
	if (share->nic_clock.ps_per_tick)
		apply_timestamps(share, buffers, frames, count);
	if (unlikely(share->captures_received))
		share_capture(share, buffers, count, true);
	nic_port_receive(share->nic, frames, count, TIME_NEVER);
	if (unlikely(nic_port_pauses_received(share->nic) != share->pauses_seen))
		note_pause(share);
	share->counters.frames_rx += count;
	share->counters.last_rx = now;
	/* These are fit for their pool as they are. mlx5's multi-packet queues give other kinds. */
	if (unlikely(other_pools || flags & (RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL))) {
		rte_pktmbuf_free_bulk(buffers, count);
		return;
	}

	unsigned kept = pool == worker->pool ? recycle(worker, buffers, count) : 0;

	if (kept < count)
		rte_mempool_put_bulk(pool, (void **)buffers + kept, count - kept);
}

static unsigned drop_bad_checksums(struct port_share *share, struct rte_mbuf **buffers,
                                   unsigned count)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < count; i++) {
		if (unlikely(buffer_has_bad_ip_checksum(buffers[i])))
			share_drop(share, &buffers[i], 1, DROP_MALFORMED);
		else
			buffers[kept++] = buffers[i];
	}
	return kept;
}

/* Pass frames to one owner. What its inbox has no room for joins the share's backlog. */
static void hand_to(struct port_share *share, struct port_share *owner, struct rte_mbuf **buffers,
                    unsigned count)
{
	struct backlog *backlog = &share->unhanded;

	if (owner == share) {
		deliver(share, buffers, count);
		return;
	}

	unsigned taken = rte_ring_enqueue_burst(owner->inbox, (void **)buffers, count, NULL);

	share->counters.handed_off += taken;
	if (taken)
		backlog->since = share->worker->now;
	while (taken < count)
		backlog->buffers[backlog->count++] = buffers[taken++];
}

/* Sort a burst by owner, keeping each owner's frames in order. It overwrites `buffers`. */
static void steer(struct port_share *share, struct rte_mbuf **buffers, unsigned count)
{
	struct rte_mbuf *batch[BURST];
	uint8_t owners[BURST];

	for (unsigned i = 0; i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod(buffers[i], void *));
	for (unsigned i = 0; i < count; i++) {
		struct frame frame;

		buffer_view(buffers[i], 0, &frame);
		owners[i] = (uint8_t)steering_owner(share->port->steering, &frame);
	}
	while (count) {
		unsigned owner = owners[0], batched = 0, left = 0;

		for (unsigned i = 0; i < count; i++) {
			if (owners[i] == owner) {
				batch[batched++] = buffers[i];
			} else {
				owners[left] = owners[i];
				buffers[left++] = buffers[i];
			}
		}
		hand_to(share, share->port->shares[owner], batch, batched);
		count = left;
	}
}

static void retry_hand_off(struct port_share *share)
{
	struct backlog *backlog = &share->unhanded;
	struct rte_mbuf *buffers[BURST];
	unsigned count = backlog->count;

	memcpy(buffers, backlog->buffers, count * sizeof(struct rte_mbuf *));
	backlog->count = 0;
	steer(share, buffers, count);
	if (share->worker->now - backlog->since > STALL_LIMIT) {
		share_drop(share, backlog->buffers, backlog->count, DROP_HAND_OFF);
		backlog->count = 0;
	}
}

static unsigned drain_queue(struct port_share *share, uint16_t queue)
{
	const struct device *device = share->port->device;
	struct rte_mbuf *buffers[BURST];
	unsigned total = 0, count = BURST;

	/* While an owner has no room, frames are safest where they are. */
	while (count == BURST && total < device->settings->descriptors && !share->unhanded.count) {
		unsigned sound = count = rte_eth_rx_burst(share->device_id, queue, buffers, BURST);

		total += count;
		if (device->may_chain) {
			sound = device_join_chains(buffers, count);
			share->counters.drops[DROP_TOO_LONG] += count - sound;
		}
		if (device->checks_ip_checksum)
			sound = drop_bad_checksums(share, buffers, sound);
		if (!sound)
			continue;
		if (share->port->steering)
			steer(share, buffers, sound);
		else
			deliver(share, buffers, sound);
	}
	return total;
}

static unsigned drain_inbox(struct port_share *share)
{
	struct rte_mbuf *buffers[BURST];
	unsigned total = 0, count;

	while (total < HAND_OFF_SLOTS &&
	       (count = rte_ring_sc_dequeue_burst(share->inbox, (void **)buffers, BURST, NULL))) {
		deliver(share, buffers, count);
		total += count;
	}
	return total;
}

unsigned share_receive(struct port_share *share)
{
	const struct device *device = share->port->device;
	unsigned total = 0;

	if (device->timestamp_offset >= 0 &&
	    share->worker->now - share->nic_clock.time > NIC_CLOCK_PERIOD)
		read_nic_clock(share);
	if (share->inbox)
		total += drain_inbox(share);
	if (unlikely(share->unhanded.count))
		retry_hand_off(share);
	else
		share->unhanded.since = share->worker->now;
	if (share->poller < device->pollers)
		for (uint16_t queue = share->poller; queue < device->rx_queues;
		     queue += device->pollers)
			total += drain_queue(share, queue);
	if (total < device->settings->descriptors)
		share->drained_at = share->worker->now;
	return total;
}
