/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/dpdk/worker.h"

#include <signal.h>
#include <sys/prctl.h>

#include <rte_lcore.h>

#define CAPTURE_QUEUE_BYTES (32 << 20)

/* A worker with no core of its own sleeps when it has been idle, and wakes early for a deadline. */
#define IDLE_BEFORE_NAP (200 * PS_PER_US)
#define LONGEST_NAP (500 * PS_PER_US)
#define WAKE_MARGIN (100 * PS_PER_US)

struct wakeup *control_wakeup(void)
{
	static struct wakeup wakeup;

	return &wakeup;
}

static void put_record(struct record_sink *sink, const struct record *record)
{
	struct worker *worker = (struct worker *)sink;
	size_t room = record_queue_room(&worker->records);
	struct record *copy;

	sink->is_backed_up = room < RECORD_QUEUE_BYTES / 8 * 7;
	if (record_may_be_lost(record) && room < RECORD_QUEUE_BYTES / 4) {
		worker->counters.records_lost++;
		return;
	}
	while (!(copy = record_queue_reserve(&worker->records, sizeof(*copy))))
		if (atomic_load(&worker->stopping))
			return;
	*copy = *record;
	record_queue_commit(&worker->records);
	if (record_is_urgent(record))
		wakeup_signal(control_wakeup());
}

struct worker *worker_new(const struct port_host *host, uint32_t index)
{
	struct worker *worker = g_aligned_alloc0(1, sizeof(*worker), RTE_CACHE_LINE_SIZE);

	worker->sink.put = put_record;
	worker->index = index;
	worker->core = host->cores->workers[index];
	worker->pool = host->send_pools[index];
	worker->pattern = host->pattern;
	worker->spent = BURST;
	record_queue_init(&worker->records, RECORD_QUEUE_BYTES);
	record_queue_init(&worker->captured, CAPTURE_QUEUE_BYTES);
	return worker;
}

struct port_share *worker_add_share(struct worker *worker, struct dpdk_port *port, uint16_t poller)
{
	struct port_share *share = g_aligned_alloc0(1, sizeof(*share), RTE_CACHE_LINE_SIZE);

	share->worker = worker;
	share->port = port;
	share->device_id = port->device->id;
	share->poller = poller;
	share->due = TIME_NEVER;
	worker->shares = g_renew(struct port_share *, worker->shares, worker->share_count + 1);
	worker->shares[worker->share_count++] = port->shares[worker->index] = share;
	return share;
}

static unsigned run_round(struct worker *worker)
{
	unsigned moved = 0;

	shard_advance(worker->shard, worker->now);
	/*
	 * A port receives first, so that after a stall no timer fires for an answer that is here.
	 * It sends at once, while its QPs and the buffers that it has freed are in the cache.
	 */
	for (uint32_t i = 0; i < worker->share_count; i++) {
		moved += share_receive(worker->shares[i]);
		moved += share_transmit(worker->shares[i]);
	}
	return moved;
}

static bool run_call(struct worker *worker)
{
	worker_fn *call = atomic_load_explicit(&worker->call, memory_order_acquire);

	if (likely(!call))
		return false;
	call(worker, worker->call_argument);
	atomic_store_explicit(&worker->call, NULL, memory_order_release);
	wakeup_signal(control_wakeup());
	return true;
}

static void nap(struct worker *worker, time_ps idle)
{
	time_ps deadline = shard_deadline(worker->shard);

	for (uint32_t i = 0; i < worker->share_count; i++)
		if (!worker->shares[i]->blocked)
			deadline = time_min(deadline, worker->shares[i]->due);
	if (deadline <= worker->now + WAKE_MARGIN)
		return;
	wakeup_wait(&worker->wakeup, time_min(time_min(idle / 8, LONGEST_NAP),
	                                      deadline - worker->now - WAKE_MARGIN));
	worker_read_clock(worker);
}

static void count_round(struct worker_counters *counters, time_ps began, time_ps ended, bool busy)
{
	counters->longest_round = time_max(counters->longest_round, ended - began);
	if (!busy)
		return;
	if (!counters->busy)
		counters->busy_from = began;
	counters->busy += ended - began;
	counters->busy_until = ended;
}

static void poll_until_stopped(struct worker *worker)
{
	time_ps active_at = worker_read_clock(worker);

	for (uint32_t i = 0; i < worker->share_count; i++)
		worker->shares[i]->drained_at = active_at;
	while (!atomic_load_explicit(&worker->stopping, memory_order_relaxed)) {
		time_ps began = worker->now;
		bool busy = run_round(worker), called = run_call(worker);

		worker_read_clock(worker);
		count_round(&worker->counters, began, worker->now, busy);
		if (busy || called)
			active_at = worker->now;
		else if (worker->core.cpu < 0 && worker->now - active_at > IDLE_BEFORE_NAP)
			nap(worker, worker->now - active_at);
	}
}

static void *run_thread(void *argument)
{
	struct worker *worker = argument;
	g_autofree char *name = g_strdup_printf("rocemu-poll%u", worker->index);

	pthread_setname_np(pthread_self(), name);
	prctl(PR_SET_TIMERSLACK, 1);
	poll_core_enter(&worker->core);
	/* This gives the thread its caches in the pools, which work without them if it fails. */
	rte_thread_register();
	poll_until_stopped(worker);
	rte_thread_unregister();
	return NULL;
}

bool start_thread_without_signals(pthread_t *thread, void *(*run)(void *), void *argument,
                                  GError **error)
{
	sigset_t blocked, before;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);

	int status = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return status == 0 || run_error(error, "cannot start a thread: %s", g_strerror(status));
}

bool worker_start(struct worker *worker, struct shard *shard, const struct time_scale *scale,
                  GError **error)
{
	worker->shard = shard;
	worker->scale = *scale;
	for (uint32_t i = 0; i < worker->share_count; i++) {
		struct port_share *share = worker->shares[i];
		const struct device *device = share->port->device;

		share->nic = shard_port(shard, share->port->index);
		/* With this reading and its own first, it can use stamps from the start. */
		share->nic_clock =
			(struct time_scale){.ticks = device->opened_ticks,
		                            .time = time_scale_at(scale, device->opened_tsc)};
	}

	worker->started = start_thread_without_signals(&worker->thread, run_thread, worker, error);
	return worker->started;
}

void worker_send_call(struct worker *worker, worker_fn *fn, void *argument)
{
	worker->call_argument = argument;
	atomic_store_explicit(&worker->call, fn, memory_order_release);
	wakeup_signal(&worker->wakeup);
}

void worker_stop(struct worker *worker)
{
	atomic_store(&worker->stopping, true);
	wakeup_signal(&worker->wakeup);
	if (worker->started)
		pthread_join(worker->thread, NULL);
}

static void share_free(struct port_share *share)
{
	for (unsigned i = 0; i < PRIORITIES; i++)
		rte_pktmbuf_free_bulk(share->unsent[i].buffers, share->unsent[i].count);
	rte_pktmbuf_free_bulk(share->unhanded.buffers, share->unhanded.count);
	buffer_ring_free(share->inbox);
	g_aligned_free(share);
}

void worker_free(struct worker *worker)
{
	for (uint32_t i = 0; i < worker->share_count; i++)
		share_free(worker->shares[i]);
	rte_pktmbuf_free_bulk(worker->spares + worker->spent, BURST - worker->spent);
	record_queue_clear(&worker->records);
	record_queue_clear(&worker->captured);
	g_free(worker->shares);
	g_aligned_free(worker);
}

struct rte_ring *buffer_ring_new(void)
{
	struct rte_ring *ring = g_aligned_alloc(1, (size_t)rte_ring_get_memsize(HAND_OFF_SLOTS),
	                                        RTE_CACHE_LINE_SIZE);

	rte_ring_init(ring, "hand-off", HAND_OFF_SLOTS, RING_F_SC_DEQ);
	return ring;
}

void buffer_ring_free(struct rte_ring *ring)
{
	void *buffer;

	while (ring && rte_ring_dequeue(ring, &buffer) == 0)
		rte_pktmbuf_free(buffer);
	g_aligned_free(ring);
}

void share_capture(struct port_share *share, struct rte_mbuf *const *buffers, unsigned count,
                   bool received)
{
	struct worker *worker = share->worker;

	for (unsigned i = 0; i < count; i++) {
		uint16_t length = buffers[i]->data_len;
		struct captured_frame *copy =
			record_queue_reserve(&worker->captured, sizeof(*copy) + length);

		if (!copy) {
			worker->counters.captured_frames_lost++;
			continue;
		}
		*copy = (struct captured_frame){worker->now, share->port->index, length, received};
		memcpy(copy->bytes, rte_pktmbuf_mtod(buffers[i], void *), length);
		record_queue_commit(&worker->captured);
	}
}

void share_drop(struct port_share *share, struct rte_mbuf **buffers, unsigned count,
                enum drop_reason reason)
{
	share->counters.drops[reason] += count;
	rte_pktmbuf_free_bulk(buffers, count);
}
