/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/live/monitor.h"

#include <pthread.h>

#define SHORTEST_PERIOD_US 500000
#define LONGEST_PERIOD_US 5000000
/* So that reading the counters of a large plan takes at most 1% of the time. */
#define PERIOD_PER_READING 100

struct live_monitor {
	void (*show)(const struct live_sample *sample);
	struct live_sample totals;
	GHashTable *port_numbers; /* by name, from 1 */
	gint64 began_us, due_us;

	pthread_mutex_t lock; /* held to change `latest`, and by other threads to take it */
	const struct live_sample *latest;
};

static const struct live_sample beginning;

static const struct live_sample *sample_since(struct live_monitor *monitor,
                                              const struct live_sample *earlier)
{
	monitor->totals.elapsed_s =
		(double)(g_get_monotonic_time() - monitor->began_us) / G_USEC_PER_SEC;
	return live_sample_with_rates(&monitor->totals, earlier);
}

struct live_monitor *live_monitor_new(void (*show)(const struct live_sample *sample))
{
	struct live_monitor *monitor = g_new(struct live_monitor, 1);

	*monitor = (struct live_monitor){.show = show,
	                                 .totals.progress = NAN,
	                                 .port_numbers = g_hash_table_new(g_str_hash, g_str_equal),
	                                 .began_us = g_get_monotonic_time(),
	                                 .lock = PTHREAD_MUTEX_INITIALIZER};
	monitor->latest = live_monitor_overall(monitor);
	return monitor;
}

void live_monitor_free(struct live_monitor *monitor)
{
	if (!monitor)
		return;
	live_sample_unref(monitor->latest);
	g_hash_table_unref(monitor->port_numbers);
	live_sample_clear(&monitor->totals);
	g_free(monitor);
}

static struct live_port *port_named(struct live_monitor *monitor, const char *name)
{
	struct live_sample *totals = &monitor->totals;
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(monitor->port_numbers, name));

	if (!number) {
		number = ++totals->port_count;
		totals->ports = g_renew(struct live_port, totals->ports, number);
		totals->ports[number - 1] = (struct live_port){.name = g_strdup(name)};
		g_hash_table_insert(monitor->port_numbers, totals->ports[number - 1].name,
		                    GUINT_TO_POINTER(number));
	}
	return &totals->ports[number - 1];
}

void live_monitor_add_port(struct live_monitor *monitor, const char *name, bool link_up,
                           const struct port_counters *growth)
{
	struct live_port *port = port_named(monitor, name);
	struct live_totals *totals = &port->totals;

	port->link_up = link_up;
	totals->frames_tx += growth->frames_tx;
	totals->frames_rx += growth->frames_rx;
	totals->bytes_tx += growth->bytes_tx;
	totals->bytes_rx += growth->bytes_rx;
	totals->pause_frames_tx += growth->pause_frames_tx;
	totals->pause_frames_rx += growth->pause_frames_rx;
	totals->ecn_ce_rx += growth->ecn_ce_rx;
	for (unsigned priority = 0; priority < LIVE_PRIORITIES; priority++)
		totals->paused_s[priority] += (double)growth->priority[priority].paused / PS_PER_S;
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
		totals->drops += growth->drops[reason];
		monitor->totals.drops[LIVE_AT_PORTS][reason] += growth->drops[reason];
	}
}

void live_monitor_add_time(struct live_monitor *monitor, time_ps passed, bool is_virtual)
{
	monitor->totals.testbed_s += (double)passed / PS_PER_S;
	monitor->totals.is_virtual = is_virtual;
}

void live_monitor_add_fabric_drops(struct live_monitor *monitor, const uint64_t *growth)
{
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		monitor->totals.drops[LIVE_IN_FABRIC][reason] += growth[reason];
}

bool live_monitor_is_due(const struct live_monitor *monitor)
{
	return g_get_monotonic_time() >= monitor->due_us;
}

static void set_latest(struct live_monitor *monitor, const struct live_sample *sample)
{
	const struct live_sample *replaced = monitor->latest;

	pthread_mutex_lock(&monitor->lock);
	monitor->latest = sample;
	pthread_mutex_unlock(&monitor->lock);
	live_sample_unref(replaced);
}

void live_monitor_publish(struct live_monitor *monitor, double progress, gint64 reading_us)
{
	monitor->totals.progress = progress;
	set_latest(monitor, sample_since(monitor, monitor->latest));
	if (monitor->show)
		monitor->show(monitor->latest);
	monitor->due_us = g_get_monotonic_time() + CLAMP(reading_us * PERIOD_PER_READING,
	                                                 SHORTEST_PERIOD_US, LONGEST_PERIOD_US);
}

void live_monitor_reset(struct live_monitor *monitor)
{
	g_hash_table_remove_all(monitor->port_numbers);
	live_sample_clear(&monitor->totals);
	monitor->totals.progress = NAN;
	monitor->due_us = 0;
	set_latest(monitor, live_monitor_overall(monitor));
}

const struct live_sample *live_monitor_latest(struct live_monitor *monitor)
{
	pthread_mutex_lock(&monitor->lock);

	const struct live_sample *sample = live_sample_ref(monitor->latest);

	pthread_mutex_unlock(&monitor->lock);
	return sample;
}

const struct live_sample *live_monitor_overall(struct live_monitor *monitor)
{
	return sample_since(monitor, &beginning);
}
