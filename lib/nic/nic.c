/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/nic.h"

#include "nic/arbiter.h"
#include "nic/impairment.h"
#include "nic/neighbours.h"
#include "nic/pause.h"
#include "nic/qp_table.h"
#include "nic/receive_buffer.h"
#include "nic/skippable.h"

struct nic_port *nic_port_new(const struct nic_port_settings *settings, bool unshaped,
                              struct nic_events *events)
{
	struct nic_port *port = g_aligned_alloc0(1, sizeof(*port), CACHE_LINE);

	port->settings = settings;
	port->events = events;
	port->arbiter.line = unshaped ? 0 : byte_time_at(settings->line_rate_bps);
	port->nic_by_index = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, g_free);
	port->nic_by_ip = g_hash_table_new(ip_key_hash, ip_key_equal);
	port->profiles = g_ptr_array_new_with_free_func(g_free);
	arbiter_init(port);
	pauses_init(port);
	receive_buffer_init(port);
	neighbours_init(port);
	return port;
}

void nic_port_free(struct nic_port *port)
{
	for (uint32_t i = 0; port->qps.count && i <= port->qps.entry_mask; i++) {
		uint32_t place = port->qps.entries[i].place;

		if (place) {
			impairments_free(qp_table_at(&port->qps, place));
			qp_clear(&qp_table_at(&port->qps, place)->qp);
		}
	}
	qp_table_clear(&port->qps);
	neighbours_clear(port);
	arbiter_clear(&port->arbiter);
	g_hash_table_unref(port->nic_by_ip);
	g_hash_table_unref(port->nic_by_index);
	g_ptr_array_unref(port->profiles);
	g_aligned_free(port);
}

void nic_port_add_nic(struct nic_port *port, uint32_t nic, const struct nic_settings *settings)
{
	struct nic *entry = g_new(struct nic, 1);

	*entry = (struct nic){nic, settings};
	if (!g_hash_table_size(port->nic_by_index))
		port->mac = settings->mac;
	g_hash_table_insert(port->nic_by_index, &entry->index, entry);
	g_hash_table_insert(port->nic_by_ip, (void *)&settings->ip, entry);
}

void nic_port_reserve_qps(struct nic_port *port, uint32_t count)
{
	qp_table_reserve(&port->qps, count);
}

void nic_port_watch_gateway(struct nic_port *port, uint32_t nic)
{
	neighbours_watch_gateway(port, port_nic(port, nic));
}

bool nic_port_is_resolving(const struct nic_port *port)
{
	return port->neighbours.pending_needed && !port->link_down;
}

void nic_port_add_listener(struct nic_port *port, struct listener *listener)
{
	listener->next = port->listeners;
	port->listeners = listener;
}

static void follow_link(struct nic_port *port, time_ps now)
{
	bool cannot_send = port->link_down || port->lacks_carrier;

	if (port->cannot_send == cannot_send)
		return;
	port->cannot_send = cannot_send;
	arbiter_update_stopped(port, now);
	if (!cannot_send)
		neighbours_ask_again(port, now);
}

void nic_port_set_link(struct nic_port *port, bool up, time_ps now)
{
	port->counters.link_down_events += !up && !port->link_down;
	port->link_down = !up;
	follow_link(port, now);
}

void nic_port_set_carrier(struct nic_port *port, bool present, time_ps now)
{
	port->lacks_carrier = !present;
	follow_link(port, now);
}

void nic_port_set_wall_time(struct nic_port *port, time_ps now)
{
	port->wall_time = now;
}

void nic_port_read_counters(const struct nic_port *port, time_ps now, struct port_counters *out)
{
	*out = port->counters;
	for (unsigned i = 0; i < PRIORITIES; i++) {
		struct priority_counters *priority = &out->priority[i];

		out->frames_tx += priority->frames_tx;
		out->bytes_tx += priority->bytes_tx;
		out->frames_rx += priority->frames_rx;
		out->bytes_rx += priority->bytes_rx;
		priority->paused += pauses_open_time(port, i, now);
	}
}

/* The counts of frames and bytes may lie across two cache lines. */
static void prefetch_priority(const struct nic_port *port, unsigned priority)
{
	prefetch_bytes(&port->counters.priority[priority],
	               offsetof(struct priority_counters, discards_rx));
}

static void prefetch_qp(const struct nic_port *port, const struct nic_qp *qp, unsigned pass)
{
	if (pass == 1) {
		prefetch_bytes(qp, port->qps.hot_bytes);
		return;
	}
	prefetch_bytes(qp->qp.counters, sizeof(*qp->qp.counters));
	if (qp->qp.transport->prefetch)
		qp->qp.transport->prefetch(&qp->qp, false);
	prefetch(qp->qp.probe);
	prefetch(qp->qp.pacer.profile);
	if (qp->qp.pacer.control)
		prefetch_bytes(qp->qp.pacer.control, sizeof(struct rate_control) + CACHE_LINE);
	prefetch_priority(port, qp->sender.priority);
}

void nic_port_prefetch_receivers(const struct nic_port *port, const struct frame *frames,
                                 unsigned count)
{
	if (qp_table_is_large(&port->qps))
		qp_table_prefetch(&port->qps, frames, count);
}

void nic_port_prefetch(const struct nic_port *port, unsigned pass)
{
	if (pass == 0) {
		prefetch_bytes(port, offsetof(struct nic_port, arbiter.parked));
		prefetch_bytes(&port->settings, offsetof(struct nic_port, pauses.from) -
		                                        offsetof(struct nic_port, settings));
		prefetch(&port->buffer.drain);
		prefetch(&port->watcher);
		prefetch_bytes(port->counters.frames_rx_by_size,
		               sizeof(port->counters.frames_rx_by_size));
		return;
	}
	if (pass == 1) {
		prefetch_bytes(port->settings, offsetof(struct nic_port_settings, roce.cc.params));
		prefetch(port->qps.entries);
		prefetch_bytes(port->arbiter.timers.entries,
		               2 * sizeof(*port->arbiter.timers.entries));
		prefetch_priority(port, port->arbiter.replies[REPLY_ACK].priority);
	}

	const struct list_link *ready = &port->arbiter.ready;

	/* The QPs that sent and received last are the likeliest to do so next. */
	if (!list_is_empty(ready) && !sender_of(ready->next)->emit)
		prefetch_qp(port, CONTAINER_OF(ready->next, struct nic_qp, sender.link), pass);
	else if (port->arbiter.last_sender)
		prefetch_qp(port, port->arbiter.last_sender, pass);
	if (port->stream_qp)
		prefetch_qp(port, port->stream_qp, pass);
}

void nic_port_watch(struct nic_port *port, struct nic_watcher *watcher)
{
	port->watcher = watcher;
}

bool nic_port_is_plain(const struct nic_port *port)
{
	return !port->buffer.drain && !port->cannot_send;
}
