/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/port_state.h"

struct nic_port *nic_port_new(const struct nic_port_settings *settings, bool unshaped,
                              struct nic_events *events)
{
	struct nic_port *port = g_aligned_alloc0(1, sizeof(*port), CACHE_LINE);
	struct reply_queue *replies = port->arbiter.replies;

	port->settings = settings;
	port->events = events;
	port->arbiter.line = unshaped ? 0 : byte_time_at(settings->line_rate_bps);
	port->nic_by_index = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, g_free);
	port->nic_by_ip = g_hash_table_new(ip_key_hash, ip_key_equal);
	port->cc_ports = g_ptr_array_new_with_free_func(g_free);
	replies[REPLY_ACK].priority = priority_of_class(port, settings->roce.ack_class);
	replies[REPLY_NAK].priority = priority_of_class(port, settings->roce.nak_class);
	replies[REPLY_CNP].priority = priority_of_class(port, settings->roce.cnp_class);
	pauses_init(port);
	receive_buffer_init(port);
	neighbours_init(port);
	return port;
}

void nic_port_free(struct nic_port *port)
{
	for (uint32_t place = 1; place <= port->qps.count; place++) {
		impairments_free(qp_table_at(&port->qps, place));
		qp_clear(&qp_table_at(&port->qps, place)->qp);
	}
	qp_table_clear(&port->qps);
	neighbours_clear(port);
	heap_clear(&port->arbiter.waiting);
	heap_clear(&port->arbiter.timers);
	g_hash_table_unref(port->nic_by_ip);
	g_hash_table_unref(port->nic_by_index);
	g_ptr_array_unref(port->cc_ports);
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

const struct nic *port_nic(const struct nic_port *port, uint32_t index)
{
	return g_hash_table_lookup(port->nic_by_index, &index);
}

static const struct rocemu_cc_port *cc_port_for(struct nic_port *port, uint32_t mtu)
{
	struct rocemu_cc_port *cc_port;

	for (guint i = 0; i < port->cc_ports->len; i++) {
		cc_port = port->cc_ports->pdata[i];
		if (cc_port->mtu_bytes == mtu)
			return cc_port;
	}
	cc_port = g_new(struct rocemu_cc_port, 1);
	*cc_port = (struct rocemu_cc_port){.line_rate_bps = port->settings->line_rate_bps,
	                                   .mtu_bytes = mtu,
	                                   .params = port->settings->roce.cc.params};
	g_ptr_array_add(port->cc_ports, cc_port);
	return cc_port;
}

void nic_port_reserve_qps(struct nic_port *port, uint32_t count)
{
	qp_table_init(&port->qps, count, port->settings->roce.cc.algorithm->state_size);
}

struct qp_handle nic_qp_open(struct nic_port *port, const struct nic_qp_setup *setup,
                             time_ps now G_GNUC_UNUSED)
{
	const struct roce_settings *roce = &port->settings->roce;
	const struct nic *nic = port_nic(port, setup->nic);
	struct nic_qp *qp = qp_table_at(&port->qps, ++port->qps.count);

	*qp = (struct nic_qp){.place = port->qps.count};

	qp_init(&qp->qp,
	        &(struct qp_setup){
			.port = roce,
			.cc_port = cc_port_for(port, setup->settings.mtu),
			.cc_state = qp->cc_state,
			.counters = setup->counters,
			.link = {.source = nic->settings->mac, .vlan = nic->settings->vlan},
			.ip = nic->settings->ip,
			.settings = setup->settings,
			.serves_reads = setup->serves_reads,
		});
	qp->qp.probe = setup->probe;
	qp->qp.peer_probe = setup->peer_probe;
	qp->port = port;
	qp->index = setup->index;
	qp->connected = !setup->awaits_connection;
	qp->sender.due = TIME_NEVER;
	qp->sender.priority = priority_of_class(port, setup->settings.data_class);
	nic_port_add_sender(port, &qp->sender);
	heap_reserve(&port->arbiter.timers);
	qp_table_index_last(&port->qps);
	neighbours_attach(port, nic, qp, &setup->settings.remote_ip);
	return (struct qp_handle){qp, 1};
}

void nic_port_add_listener(struct nic_port *port, struct listener *listener)
{
	listener->next = port->listeners;
	port->listeners = listener;
}

void nic_port_set_link(struct nic_port *port, bool up, time_ps now)
{
	if (port->link_down != up)
		return;
	port->link_down = !up;
	port->counters.link_down_events += !up;
	arbiter_restop(port);
	if (up)
		neighbours_ask_again(port, now);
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

static void prefetch_qp(const struct nic_port *port, const struct nic_qp *qp, unsigned pass)
{
	if (pass == 1) {
		prefetch_bytes(qp, port->qps.stride);
		return;
	}
	prefetch_bytes(qp->qp.counters, sizeof(*qp->qp.counters));
	prefetch(qp->qp.requester.head);
	prefetch(qp->qp.responder.head);
	prefetch(qp->qp.probe);
	prefetch(qp->qp.peer_probe);
	prefetch(qp->qp.pacer.cc.port);
	prefetch(&port->counters.priority[qp->sender.priority]);
}

void nic_port_prefetch(const struct nic_port *port, unsigned pass)
{
	const struct sender *next = pass ? port->arbiter.ready.head : NULL;

	if (pass == 0) {
		prefetch_bytes(port, offsetof(struct nic_port, arbiter.parked));
		prefetch_bytes(&port->settings, offsetof(struct nic_port, pauses.from) -
		                                        offsetof(struct nic_port, settings));
		prefetch(&port->buffer.drain);
		prefetch_bytes(port->counters.frames_rx_by_size,
		               sizeof(port->counters.frames_rx_by_size));
		return;
	}
	if (pass == 1) {
		prefetch_bytes(port->settings, offsetof(struct nic_port_settings, roce.cc.params));
		prefetch(port->qps.slots);
		prefetch(port->arbiter.timers.entries);
		prefetch(&port->counters.priority[port->arbiter.replies[REPLY_ACK].priority]);
	}
	/* The QPs that sent and received last are the likeliest to do so next. */
	if (next && !next->emit)
		prefetch_qp(port, CONTAINER_OF(next, struct nic_qp, sender), pass);
	else if (port->arbiter.last_sender)
		prefetch_qp(port, port->arbiter.last_sender, pass);
	if (port->stream.qp)
		prefetch_qp(port, port->stream.qp, pass);
}
