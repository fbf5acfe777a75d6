/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A poll core. It runs one shard, and has a share to each port that the shard uses or that it
 * polls for others:
 *
 *   receive queues --> steering --> own NICs --> send queues, or the relay to a poller
 *                         |            ^
 *                         +--> another share's inbox
 */

#include <pthread.h>

#include "metrics/record.h"
#include "port/host.h"
#include "port/record_queue.h"
#include "port/steering.h"
#include "port/wakeup.h"
#include "shard/shard.h"

#define RECORD_QUEUE_BYTES (16 << 20)

/* How long frames wait for a device or a core that takes none, before they are dropped. */
#define STALL_LIMIT (2 * PS_PER_S)

/* A port of the plan: what the shares to it share. */
struct dpdk_port {
	uint32_t index;
	struct device *device; /* NULL if it belongs to another process */
	byte_time rate;        /* 0: unshaped */
	time_ps catch_up;
	bool sends_feedback; /* so its frames may be folded */

	/* The control thread's own. */
	bool down; /* it was set so */
	struct link_status link;
	uint64_t link_losses; /* times that it went down by itself */

	struct port_share *shares[MAX_WORKERS];
	struct port_counters counted_before; /* by the device, under earlier plans */

	/* The rest is for a port with several shares. */
	struct steering *steering;
	uint32_t lead;                       /* the worker that takes pause frames and raw flows */
	struct rte_ring *relays[PRIORITIES]; /* from workers with no queues to the first poller */
	_Atomic time_ps line_free;
	_Atomic time_ps paused_until[PRIORITIES];
	atomic_uint pause_changes;
};

/* Frames that could not be passed on yet. */
struct backlog {
	unsigned count;
	time_ps since; /* when any last moved; in `unsent`, 0 if the last offer was taken whole */
	struct rte_mbuf *buffers[2 * BURST];
};

struct share_counters {
	uint64_t frames_tx, frames_rx, handed_off;
	uint64_t stamped; /* arrivals whose time came from the NIC */
	uint64_t drops[DROP_REASON_COUNT];
	time_ps first_tx, last_tx, last_rx;
	time_ps shortfall; /* line time that went unused because the worker was late */
	struct delay_stats pause_reaction;
};

struct port_share {
	struct worker *worker;
	struct dpdk_port *port;
	struct nic_port *nic; /* NULL if it only polls for others */
	uint16_t device_id;
	uint16_t poller; /* at least device->pollers if it has no queues */
	bool down, lacks_carrier, captures_sent, captures_received;

	time_ps due; /* when its NICs next had work, as of the last round */
	uint8_t blocked;
	unsigned pause_changes_seen;
	struct backlog unsent[PRIORITIES];

	struct rte_ring *inbox;
	struct backlog unhanded;
	time_ps drained_at; /* when it last had nothing waiting to be received */
	time_ps last_arrival;
	uint64_t pauses_seen;
	struct time_scale nic_clock;

	struct share_counters counters;
};

/* What a capture queue holds. */
struct captured_frame {
	time_ps time;
	uint32_t port;
	uint16_t length;
	bool received;
	uint8_t bytes[];
};

struct worker_counters {
	time_ps busy, busy_from, busy_until; /* in rounds that moved frames */
	time_ps longest_round;
	uint64_t records_lost, captured_frames_lost;
};

typedef void worker_fn(struct worker *worker, void *argument);

struct worker {
	struct record_sink sink;
	uint32_t index;
	struct poll_core core;
	struct shard *shard;
	struct port_share **shares;
	uint32_t share_count;
	struct time_scale scale;
	time_ps now;
	struct worker_counters counters;

	/* Buffers to build frames in. The first `spent` have been sent, and not yet replaced. */
	struct rte_mempool *pool;
	const uint8_t *pattern;
	unsigned spent;
	struct rte_mbuf *spares[BURST];
	uint8_t *spare_data[BURST];
	struct frame frames[BURST];

	struct record_queue records, captured;
	struct wakeup wakeup;
	pthread_t thread;
	bool started;
	_Atomic(worker_fn *) call; /* cleared when it has been run */
	void *call_argument;
	atomic_bool stopping;
};

/* A change of scale could otherwise set it back a little. */
static inline time_ps worker_read_clock(struct worker *worker)
{
	return worker->now = time_max(worker->now, tsc_now(&worker->scale));
}

/* What the control thread sleeps on. */
struct wakeup *control_wakeup(void);

/* Signals are left to the threads of the program's own. */
bool start_thread_without_signals(pthread_t *thread, void *(*run)(void *), void *argument,
                                  GError **error);

struct worker *worker_new(const struct port_host *host, uint32_t index);
struct port_share *worker_add_share(struct worker *worker, struct dpdk_port *port, uint16_t poller);
bool worker_start(struct worker *worker, struct shard *shard, const struct time_scale *scale,
                  GError **error);

/* Have the worker run `fn` between two rounds; it then wakes the control thread. */
void worker_send_call(struct worker *worker, worker_fn *fn, void *argument);

/* Stop them all before any is freed, since they fill one another's inboxes. */
void worker_stop(struct worker *worker);
void worker_free(struct worker *worker);

/* A ring of buffers with one reader, and its end, which frees what it holds. */
struct rte_ring *buffer_ring_new(void);
void buffer_ring_free(struct rte_ring *ring);

/* One round of a share's work in each direction. They return the frames that moved. */
unsigned share_receive(struct port_share *share);
unsigned share_transmit(struct port_share *share);

/* While the device has no link, the share's NICs hold their frames. */
void share_set_carrier(struct port_share *share, bool present);

void share_capture(struct port_share *share, struct rte_mbuf *const *buffers, unsigned count,
                   bool received);
void share_drop(struct port_share *share, struct rte_mbuf **buffers, unsigned count,
                enum drop_reason reason);
