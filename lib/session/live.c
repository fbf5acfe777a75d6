/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the counters of ports and of the built-in fabric, for the live view. */

#include "fabric/fabric.h"
#include "report/live/monitor.h"
#include "session/session.h"
#include "session/state.h"

struct live_reader {
	/* Its own, since the session makes decisions by what its snapshot last held. */
	struct snapshot *snapshot;

	/* What the monitor has been given. */
	time_ps time;
	uint64_t fabric_drops[DROP_REASON_COUNT];
	struct port_counters ports[];
};

/* Replaces each counter by its growth. One that a device set back waits until it has caught up. */
static void take_growth(uint64_t *counters, uint64_t *given, size_t bytes)
{
	for (size_t i = 0; i < bytes / sizeof(uint64_t); i++) {
		counters[i] -= MIN(counters[i], given[i]);
		given[i] += counters[i];
	}
}

static void read_fabric(struct session *session)
{
	struct backend *backend = session->backend;
	uint64_t drops[DROP_REASON_COUNT] = {0};

	fabric_add_drops(backend->ops->fabric(backend), drops);
	take_growth(drops, session->live->fabric_drops, sizeof(drops));
	live_monitor_add_fabric_drops(session->options.monitor, drops);
}

static void read_counters(struct session *session)
{
	struct live_monitor *monitor = session->options.monitor;
	struct live_reader *reader = session->live;
	struct snapshot *snapshot = reader->snapshot;

	backend_command(session->backend, &(struct shard_command){.kind = COMMAND_REPORT},
	                snapshot);
	for (uint32_t port = 0; port < session->plan->port_count; port++) {
		struct port_counters growth = snapshot->ports[port];

		take_growth((uint64_t *)&growth, (uint64_t *)&reader->ports[port], sizeof(growth));
		live_monitor_add_port(monitor, session->plan->ports[port].name,
		                      session->snapshot->link_up[port], &growth);
	}
	live_monitor_add_time(monitor, snapshot->time - reader->time, !session->backend->wall);
	reader->time = snapshot->time;
	if (session->backend->ops->fabric)
		read_fabric(session);
}

void live_reader_tick(struct session *session)
{
	struct live_monitor *monitor = session->options.monitor;

	if (!monitor || session->broken)
		return;
	if (!session->live) {
		session->live = g_malloc0(sizeof(struct live_reader) +
		                          session->plan->port_count * sizeof(struct port_counters));
		session->live->snapshot = snapshot_new(&session->qp_map, false);
	}
	if (!live_monitor_is_due(monitor))
		return;

	gint64 began_us = g_get_monotonic_time();

	read_counters(session);

	gint64 reading_us = g_get_monotonic_time() - began_us;

	live_monitor_publish(monitor, session_progress_by(session, session->live->snapshot),
	                     reading_us);
}

void live_reader_end(struct session *session)
{
	if (!session->live)
		return;
	/* A server's counters begin again with each config, as OTG's do. */
	if (session->options.is_served)
		live_monitor_reset(session->options.monitor);
	else if (!session->broken || !session->backend->is_clustered)
		read_counters(session);
	snapshot_free(session->live->snapshot);
	g_clear_pointer(&session->live, g_free);
}
