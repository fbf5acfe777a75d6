/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/mpi/messenger.h"

#include <sched.h>

#include "backend/dpdk/backend.h"
#include "backend/mpi/exchange.h"

/* Open MPI's launcher kills the survivors two seconds after a death, and results come first. */
#define SILENCE_US 1300000
#define FIRST_MESSAGE_US 60000000
#define PROBE_PERIOD_US 100000
/* The first of a burst wakes the leader, so that the later ones are quick. */
#define PROBES_IN_BURST 4
#define ALERT_US 200
#define NAP_US 200

struct peer {
	/* Counted only while this thread runs, so that its own stalls blame no one. */
	gint64 timeout_left_us;
	atomic_bool lost;
};

static struct {
	uint32_t process, size;
	pthread_t thread;
	bool joined;
	GError *refusal;
	atomic_bool ready, leaving;
	struct wakeup wakeup;
	struct peer *peers;
	unsigned probes_left;

	pthread_mutex_t lock; /* over the rest */
	GQueue inbox, outbox; /* of struct message, whose `from` is the addressee in the outbox */
	struct clock_probe quickest;
} messenger = {.size = 1, .lock = PTHREAD_MUTEX_INITIALIZER};

static void push(GQueue *queue, struct message *message)
{
	pthread_mutex_lock(&messenger.lock);
	g_queue_push_tail(queue, message);
	pthread_mutex_unlock(&messenger.lock);
}

static struct message *pop(GQueue *queue)
{
	pthread_mutex_lock(&messenger.lock);

	struct message *message = g_queue_pop_head(queue);

	pthread_mutex_unlock(&messenger.lock);
	return message;
}

static void send_probe(uint32_t to, enum message_kind kind, struct clock_probe probe)
{
	GByteArray *bytes = message_begin(kind);

	MESSAGE_PUT(bytes, struct clock_probe, probe);
	mpi_send(to, bytes);
}

static void probe_leader(void)
{
	messenger.probes_left--;
	send_probe(0, MESSAGE_PROBE, (struct clock_probe){.asked = rte_rdtsc_precise()});
}

static void take_probe(struct message *message)
{
	struct clock_probe probe = MESSAGE_TAKE(message, struct clock_probe),
			   *best = &messenger.quickest;

	if (message->kind == MESSAGE_PROBE) {
		probe.leader_ticks = rte_rdtsc_precise();
		send_probe(message->from, MESSAGE_PROBE_ANSWER, probe);
		return;
	}
	probe.answered = rte_rdtsc_precise();
	pthread_mutex_lock(&messenger.lock);
	if (!best->answered || probe.answered - probe.asked < best->answered - best->asked)
		*best = probe;
	pthread_mutex_unlock(&messenger.lock);
	if (messenger.probes_left)
		probe_leader();
}

/* One that was given up gets no answer, so that it stops too if it is only late. */
static void on_piece(uint32_t from, GByteArray *bytes)
{
	g_autoptr(message_t) message = bytes ? message_open(bytes, from) : NULL;

	messenger.peers[from].timeout_left_us = SILENCE_US;
	if (!message || message->kind == MESSAGE_HEARTBEAT || !messenger_is_alive(from, NULL))
		return;
	if (message->kind == MESSAGE_PROBE || message->kind == MESSAGE_PROBE_ANSWER) {
		take_probe(message);
		return;
	}
	push(&messenger.inbox, g_steal_pointer(&message));
	wakeup_signal(control_wakeup());
}

/* Returns whether an answer may follow at once. */
static bool exchange(void)
{
	bool busy = false;

	for (struct message *message; (message = pop(&messenger.outbox)); g_free(message)) {
		mpi_send(message->from, message->bytes);
		busy = true;
	}
	return mpi_poll(on_piece) || busy;
}

/* The leader cannot just answer probes: they may be waiting behind a long message. */
static void send_heartbeats(void)
{
	if (messenger.process != 0) {
		messenger.probes_left = PROBES_IN_BURST;
		probe_leader();
		return;
	}
	for (uint32_t i = 1; i < messenger.size; i++)
		if (messenger_is_alive(i, NULL))
			mpi_send(i, message_begin(MESSAGE_HEARTBEAT));
}

/* The leader listens for every follower, and each of those for the leader. */
static void count_silence(gint64 passed_us)
{
	uint32_t first = messenger.process == 0, end = messenger.process == 0 ? messenger.size : 1;

	for (struct peer *peer = messenger.peers + first; peer < messenger.peers + end; peer++) {
		peer->timeout_left_us -= MIN(passed_us, PROBE_PERIOD_US);
		if (peer->timeout_left_us < 0 && !atomic_exchange(&peer->lost, true))
			wakeup_signal(control_wakeup());
	}
}

static void carry_messages(void)
{
	gint64 before = g_get_monotonic_time(), probe_at = 0, alert_until = 0;

	while (!atomic_load(&messenger.leaving)) {
		gint64 now = g_get_monotonic_time();

		if (now >= probe_at) {
			send_heartbeats();
			probe_at = now + PROBE_PERIOD_US;
			alert_until = now + ALERT_US;
		}
		if (exchange())
			alert_until = now + ALERT_US;
		count_silence(now - before);
		before = now;
		if (now >= alert_until)
			wakeup_wait(&messenger.wakeup, NAP_US * PS_PER_US);
	}
	exchange();
}

static bool any_is_lost(void)
{
	for (uint32_t i = 0; i < messenger.size; i++)
		if (atomic_load(&messenger.peers[i].lost))
			return true;
	return false;
}

static void *run_thread(void *unused G_GNUC_UNUSED)
{
	bool started = mpi_start(&messenger.process, &messenger.size, &messenger.refusal);

	pthread_setname_np(pthread_self(), "rocemu-mpi");
	messenger.peers = g_new0(struct peer, messenger.size);
	for (uint32_t i = 0; i < messenger.size; i++)
		messenger.peers[i].timeout_left_us = FIRST_MESSAGE_US;
	atomic_store(&messenger.ready, true);
	wakeup_signal(control_wakeup());
	if (!started)
		return NULL;
	carry_messages();
	if (!any_is_lost())
		mpi_finish();
	return NULL;
}

static bool is_one_of_several(void)
{
	const char *size = g_getenv("OMPI_COMM_WORLD_SIZE") ?: g_getenv("PMI_SIZE");

	return size && g_ascii_strtoull(size, NULL, 10) > 1;
}

bool cluster_join(GError **error)
{
	if (!is_one_of_several())
		return true;
	if (!start_thread_without_signals(&messenger.thread, run_thread, NULL, error))
		return false;
	messenger.joined = true;
	while (!atomic_load(&messenger.ready))
		wakeup_wait(control_wakeup(), PS_PER_S);
	if (!messenger.refusal)
		return true;
	g_propagate_error(error, messenger.refusal);
	return false;
}

void cluster_leave(void)
{
	if (!messenger.joined)
		return;
	for (uint32_t i = 1; messenger.process == 0 && i < messenger.size; i++)
		messenger_send(i, message_begin(MESSAGE_LEAVE));
	atomic_store(&messenger.leaving, true);
	pthread_join(messenger.thread, NULL);
	g_queue_clear_full(&messenger.inbox, (GDestroyNotify)message_free);
	g_free(messenger.peers);
}

uint32_t cluster_process(void)
{
	return messenger.process;
}

uint32_t cluster_size(void)
{
	return messenger.size;
}

void messenger_follow_affinity(void)
{
	cpu_set_t cpus;

	if (messenger.joined && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		pthread_setaffinity_np(messenger.thread, sizeof(cpus), &cpus);
}

void messenger_send(uint32_t to, GByteArray *bytes)
{
	if (atomic_load(&messenger.peers[to].lost)) {
		g_byte_array_unref(bytes);
		return;
	}
	push(&messenger.outbox, message_open(bytes, to));
	wakeup_signal(&messenger.wakeup);
}

struct message *messenger_receive(void)
{
	return pop(&messenger.inbox);
}

bool messenger_is_alive(uint32_t process, GError **error)
{
	return !atomic_load(&messenger.peers[process].lost) ||
	       run_error(error, "process %u was lost: nothing came from it for %.1f s", process,
	                 SILENCE_US / 1e6);
}

bool messenger_take_probe(struct clock_probe *probe)
{
	pthread_mutex_lock(&messenger.lock);
	*probe = messenger.quickest;
	messenger.quickest = (struct clock_probe){0};
	pthread_mutex_unlock(&messenger.lock);
	return probe->answered;
}
