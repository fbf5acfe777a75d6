/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/management.h"

#include "fabric/window.h"

const struct mac_addr *fabric_gateway_mac(void)
{
	return &fabric_mac;
}

const struct topology *fabric_topology(const struct fabric *fabric)
{
	return fabric->common.topology;
}

static struct priority_status status_of(const struct switch_port *port, unsigned priority)
{
	const struct egress_queue *queue = &port->queues[priority];
	const struct priority_events *events = &port->events[priority];

	return (struct priority_status){
		.frames_tx = queue->frames_tx,
		.bytes_tx = queue->bytes_tx,
		.queue_bytes = queue->bytes,
		.ecn_marks = events->ecn_marks,
		.pfc_frames_tx = events->pfc_frames_tx,
		.pfc_frames_rx = events->pfc_frames_rx,
		.drops_buffer_full = events->drops_buffer_full,
		.drops_headroom = events->drops_headroom,
		.drops_watchdog = events->drops_watchdog,
		.watchdog_storms = events->watchdog_storms,
		.in_storm = port->pause.storm & 1U << priority,
	};
}

struct switch_port_status fabric_port_status(const struct fabric *fabric, uint32_t node,
                                             uint32_t port)
{
	const struct switch_port *own = &fabric_switch_at(fabric, node)->ports[port];
	struct switch_port_status status = {.link_up = !own->down,
	                                    .frames_rx = own->frames_rx,
	                                    .bytes_rx = own->bytes_rx,
	                                    .frames_tx = own->frames_tx,
	                                    .bytes_tx = own->bytes_tx};

	memcpy(status.drops, own->drops, sizeof(status.drops));
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		status.priorities[priority] = status_of(own, priority);
	return status;
}

void fabric_apply_settings(struct fabric *fabric)
{
	window_catch_up(fabric);
	for (uint32_t i = 0; i < topology_switch_count(fabric->common.topology); i++) {
		struct fabric_switch *sw = fabric->switches[i];

		for (uint32_t port = 0; port < sw->port_count; port++) {
			switch_set_ecn(sw, port);
			switch_review_watchdog(sw, port, fabric->now);
		}
		fabric_wake_slot(fabric->switch_slots[i], fabric->now);
	}
}
