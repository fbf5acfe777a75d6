/* SPDX-License-Identifier: BSD-3-Clause */
/* From a device's queues, or from another worker, to a lane's NICs. */

#include "engine/worker.h"

#define NIC_CLOCK_PERIOD (50 * PS_PER_MS)

/* A pause frame came at some time since the lane last found nothing waiting. */
static void note_pause(struct lane *lane)
{
	struct wall_port *port = lane->port;

	lane->pauses_seen = nic_port_pauses_received(lane->nic);
	if (port->steering) {
		for (unsigned priority = 0; priority < PRIORITIES; priority++)
			atomic_store_explicit(&port->paused_until[priority],
			                      nic_port_paused_until(lane->nic, priority),
			                      memory_order_relaxed);
		lane->pause_changes_seen =
			atomic_fetch_add_explicit(&port->pause_changes, 1, memory_order_release) +
			1;
	}
	delay_stats_add(&lane->counters.pause_reaction,
	                worker_read_clock(lane->worker) - lane->drained_at);
}

/* Tie the NIC's clock to the worker's, at the rate between this reading and the last. */
static void read_nic_clock(struct lane *lane)
{
	struct time_scale *clock = &lane->nic_clock;
	uint64_t ticks;

	if (rte_eth_read_clock(lane->device_id, &ticks) != 0 || ticks == clock->ticks)
		return;

	time_ps now = worker_read_clock(lane->worker);

	*clock = (struct time_scale){
		ticks, now,
		clock->ticks ? time_scale_slope(now - clock->time, ticks - clock->ticks) : 0};
}

static void apply_timestamps(struct lane *lane, struct rte_mbuf *const *buffers,
                             struct frame *frames, unsigned count)
{
	const struct device *device = lane->port->device;

	for (unsigned i = 0; i < count; i++) {
		const uint64_t *ticks =
			RTE_MBUF_DYNFIELD(buffers[i], device->timestamp_offset, uint64_t *);
		time_ps stamp = time_scale_at(&lane->nic_clock, *ticks);

		if (buffers[i]->ol_flags & device->timestamp_flag &&
		    stamp_is_credible(stamp, frames[i].time)) {
			frames[i].time =
				time_min(frames[i].time, time_max(stamp, lane->last_arrival));
			lane->counters.stamped++;
		}
		lane->last_arrival = frames[i].time;
	}
}

static void deliver(struct lane *lane, struct rte_mbuf **buffers, unsigned count)
{
	struct worker *worker = lane->worker;
	struct frame *frames = worker->frames;
	struct rte_mempool *pool = buffers[0]->pool;
	time_ps now = worker_read_clock(worker);
	bool alike = true;

	if (unlikely(lane->down)) {
		lane_drop(lane, buffers, count, DROP_PORT_DOWN);
		return;
	}
	for (unsigned i = 0; i < count; i++) {
		const struct rte_mbuf *buffer = buffers[i];

		buffer_view(buffer, now, &frames[i]);
		rte_prefetch0(frames[i].data);
		rte_prefetch0(frames[i].data + frames[i].length - 1);
		if (unlikely(buffer->pool != pool || buffer->nb_segs != 1 ||
		             !RTE_MBUF_DIRECT(buffer)))
			alike = false;
	}
	if (lane->nic_clock.ps_per_tick)
		apply_timestamps(lane, buffers, frames, count);
	if (unlikely(lane->taps_received))
		lane_tap(lane, buffers, count, true);
	nic_port_receive(lane->nic, frames, count, TIME_NEVER);
	if (unlikely(nic_port_pauses_received(lane->nic) != lane->pauses_seen))
		note_pause(lane);
	lane->counters.frames_rx += count;
	lane->counters.last_rx = now;
	/* These are fit for their pool as they are. mlx5's multi-packet queues give other kinds. */
	if (likely(alike))
		rte_mempool_put_bulk(pool, (void **)buffers, count);
	else
		rte_pktmbuf_free_bulk(buffers, count);
}

static unsigned drop_bad_checksums(struct lane *lane, struct rte_mbuf **buffers, unsigned count)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < count; i++) {
		if (unlikely((buffers[i]->ol_flags & RTE_MBUF_F_RX_IP_CKSUM_MASK) ==
		             RTE_MBUF_F_RX_IP_CKSUM_BAD))
			lane_drop(lane, &buffers[i], 1, DROP_MALFORMED);
		else
			buffers[kept++] = buffers[i];
	}
	return kept;
}

/* Pass frames to one owner. What its inbox has no room for joins the lane's backlog. */
static void hand_to(struct lane *lane, struct lane *owner, struct rte_mbuf **buffers,
                    unsigned count)
{
	struct backlog *backlog = &lane->unhanded;

	if (owner == lane) {
		deliver(lane, buffers, count);
		return;
	}

	unsigned taken = rte_ring_enqueue_burst(owner->inbox, (void **)buffers, count, NULL);

	lane->counters.handed_off += taken;
	if (taken)
		backlog->since = lane->worker->now;
	while (taken < count)
		backlog->buffers[backlog->count++] = buffers[taken++];
}

/* Sort a burst by owner, keeping each owner's frames in order. It overwrites `buffers`. */
static void steer(struct lane *lane, struct rte_mbuf **buffers, unsigned count)
{
	struct rte_mbuf *batch[BURST];
	uint8_t owners[BURST];

	for (unsigned i = 0; i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod(buffers[i], void *));
	for (unsigned i = 0; i < count; i++) {
		struct frame frame;

		buffer_view(buffers[i], 0, &frame);
		owners[i] = (uint8_t)steering_owner(lane->port->steering, &frame);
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
		hand_to(lane, lane->port->lanes[owner], batch, batched);
		count = left;
	}
}

static void retry_hand_off(struct lane *lane)
{
	struct backlog *backlog = &lane->unhanded;
	struct rte_mbuf *buffers[BURST];
	unsigned count = backlog->count;

	memcpy(buffers, backlog->buffers, count * sizeof(struct rte_mbuf *));
	backlog->count = 0;
	steer(lane, buffers, count);
	if (lane->worker->now - backlog->since > STALL_LIMIT) {
		lane_drop(lane, backlog->buffers, backlog->count, DROP_HAND_OFF);
		backlog->count = 0;
	}
}

static unsigned drain_queue(struct lane *lane, uint16_t queue)
{
	const struct device *device = lane->port->device;
	struct rte_mbuf *buffers[BURST];
	unsigned total = 0, count = BURST;

	/* While an owner has no room, frames are safest where they are. */
	while (count == BURST && total < device->settings->descriptors && !lane->unhanded.count) {
		unsigned sound = count = rte_eth_rx_burst(lane->device_id, queue, buffers, BURST);

		total += count;
		if (device->checks_ip_checksum)
			sound = drop_bad_checksums(lane, buffers, count);
		if (!sound)
			continue;
		if (lane->port->steering)
			steer(lane, buffers, sound);
		else
			deliver(lane, buffers, sound);
	}
	return total;
}

static unsigned drain_inbox(struct lane *lane)
{
	struct rte_mbuf *buffers[BURST];
	unsigned total = 0, count;

	while (total < HAND_OFF_SLOTS &&
	       (count = rte_ring_sc_dequeue_burst(lane->inbox, (void **)buffers, BURST, NULL))) {
		deliver(lane, buffers, count);
		total += count;
	}
	return total;
}

unsigned lane_receive(struct lane *lane)
{
	const struct device *device = lane->port->device;
	unsigned total = 0;

	if (device->timestamp_offset >= 0 &&
	    lane->worker->now - lane->nic_clock.time > NIC_CLOCK_PERIOD)
		read_nic_clock(lane);
	if (lane->inbox)
		total += drain_inbox(lane);
	if (unlikely(lane->unhanded.count))
		retry_hand_off(lane);
	else
		lane->unhanded.since = lane->worker->now;
	if (lane->poller < device->pollers)
		for (uint16_t queue = lane->poller; queue < device->rx_queues;
		     queue += device->pollers)
			total += drain_queue(lane, queue);
	if (total < device->settings->descriptors)
		lane->drained_at = lane->worker->now;
	return total;
}
