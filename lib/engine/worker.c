/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/worker.h"

#include <signal.h>
#include <sys/prctl.h>

#include <rte_lcore.h>

#define RECORD_SPOOL_BYTES (16 << 20)
#define TAP_SPOOL_BYTES (32 << 20)

/* A worker with no core of its own sleeps when it has been idle, and wakes early for a deadline. */
#define IDLE_BEFORE_NAP (200 * PS_PER_US)
#define LONGEST_NAP (500 * PS_PER_US)
#define WAKE_MARGIN (100 * PS_PER_US)

static void put_record(struct record_sink *sink, const struct record *record)
{
	struct worker *worker = (struct worker *)sink;
	bool vital = record->kind <= RECORD_QP_FAILED;
	struct record *copy;

	if (!vital && spool_room(&worker->records) < RECORD_SPOOL_BYTES / 4) {
		worker->counters.records_lost++;
		return;
	}
	while (!(copy = spool_reserve(&worker->records, sizeof(*copy))))
		if (atomic_load(&worker->stopping))
			return;
	*copy = *record;
	spool_commit(&worker->records);
	if (vital)
		bell_ring(control_bell());
}

struct worker *worker_new(const struct port_host *host, uint32_t index)
{
	struct worker *worker = g_aligned_alloc0(1, sizeof(*worker), RTE_CACHE_LINE_SIZE);

	worker->sink.put = put_record;
	worker->index = index;
	worker->core = host->cores->workers[index];
	worker->pool = host->send_pools[index];
	worker->spent = BURST;
	spool_init(&worker->records, RECORD_SPOOL_BYTES);
	spool_init(&worker->taps, TAP_SPOOL_BYTES);
	return worker;
}

struct lane *worker_add_lane(struct worker *worker, struct wall_port *port, uint16_t poller)
{
	struct lane *lane = g_aligned_alloc0(1, sizeof(*lane), RTE_CACHE_LINE_SIZE);

	lane->worker = worker;
	lane->port = port;
	lane->device_id = port->device->id;
	lane->poller = poller;
	lane->due = TIME_NEVER;
	worker->lanes = g_renew(struct lane *, worker->lanes, worker->lane_count + 1);
	worker->lanes[worker->lane_count++] = port->lanes[worker->index] = lane;
	return lane;
}

static unsigned run_round(struct worker *worker)
{
	unsigned moved = 0;

	/* Receive first, so that after a stall no timer fires for an answer that is here. */
	for (uint32_t i = 0; i < worker->lane_count; i++)
		moved += lane_receive(worker->lanes[i]);
	station_advance(worker->station, worker->now);
	for (uint32_t i = 0; i < worker->lane_count; i++)
		moved += lane_transmit(worker->lanes[i]);
	return moved;
}

static bool run_errand(struct worker *worker)
{
	worker_fn *errand = atomic_load_explicit(&worker->errand, memory_order_acquire);

	if (likely(!errand))
		return false;
	errand(worker, worker->errand_argument);
	atomic_store_explicit(&worker->errand, NULL, memory_order_release);
	bell_ring(control_bell());
	return true;
}

static void nap(struct worker *worker, time_ps idle)
{
	time_ps deadline = station_deadline(worker->station);

	for (uint32_t i = 0; i < worker->lane_count; i++)
		if (!worker->lanes[i]->blocked)
			deadline = time_min(deadline, worker->lanes[i]->due);
	if (deadline <= worker->now + WAKE_MARGIN)
		return;
	bell_wait(&worker->bell,
	          time_min(time_min(idle / 8, LONGEST_NAP), deadline - worker->now - WAKE_MARGIN));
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

	for (uint32_t i = 0; i < worker->lane_count; i++)
		worker->lanes[i]->drained_at = active_at;
	while (!atomic_load_explicit(&worker->stopping, memory_order_relaxed)) {
		time_ps began = worker->now;
		bool busy = run_round(worker), called = run_errand(worker);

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

bool worker_start(struct worker *worker, struct station *station, const struct time_scale *scale,
                  GError **error)
{
	worker->station = station;
	worker->scale = *scale;
	for (uint32_t i = 0; i < worker->lane_count; i++)
		worker->lanes[i]->nic = station_port(station, worker->lanes[i]->port->index);

	worker->started = start_thread_without_signals(&worker->thread, run_thread, worker, error);
	return worker->started;
}

void worker_send_errand(struct worker *worker, worker_fn *fn, void *argument)
{
	worker->errand_argument = argument;
	atomic_store_explicit(&worker->errand, fn, memory_order_release);
	bell_ring(&worker->bell);
}

void worker_stop(struct worker *worker)
{
	atomic_store(&worker->stopping, true);
	bell_ring(&worker->bell);
	if (worker->started)
		pthread_join(worker->thread, NULL);
}

static void lane_free(struct lane *lane)
{
	for (unsigned i = 0; i < PRIORITIES; i++)
		rte_pktmbuf_free_bulk(lane->unsent[i].buffers, lane->unsent[i].count);
	rte_pktmbuf_free_bulk(lane->unhanded.buffers, lane->unhanded.count);
	buffer_ring_free(lane->inbox);
	g_aligned_free(lane);
}

void worker_free(struct worker *worker)
{
	for (uint32_t i = 0; i < worker->lane_count; i++)
		lane_free(worker->lanes[i]);
	rte_pktmbuf_free_bulk(worker->spares + worker->spent, BURST - worker->spent);
	spool_clear(&worker->records);
	spool_clear(&worker->taps);
	g_free(worker->lanes);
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

void lane_tap(struct lane *lane, struct rte_mbuf *const *buffers, unsigned count, bool received)
{
	struct worker *worker = lane->worker;

	for (unsigned i = 0; i < count; i++) {
		uint16_t length = buffers[i]->data_len;
		struct tapped_frame *copy = spool_reserve(&worker->taps, sizeof(*copy) + length);

		if (!copy) {
			worker->counters.taps_lost++;
			continue;
		}
		*copy = (struct tapped_frame){worker->now, lane->port->index, length, received};
		memcpy(copy->bytes, rte_pktmbuf_mtod(buffers[i], void *), length);
		spool_commit(&worker->taps);
	}
}

void lane_drop(struct lane *lane, struct rte_mbuf **buffers, unsigned count,
               enum drop_reason reason)
{
	lane->counters.drops[reason] += count;
	rte_pktmbuf_free_bulk(buffers, count);
}
