/* SPDX-License-Identifier: BSD-3-Clause */
/* Fits a plan to the process's devices and workers. */

#include "engine/wall.h"

static const struct port_workers *workers_of(const struct wall_clock *wall,
                                             const struct wall_port *port)
{
	return &wall->host->cores->ports[port->device - wall->host->devices];
}

static void find_device(struct wall_clock *wall, uint32_t index)
{
	const struct plan_port *planned = &wall->plan->ports[index];
	uint32_t found = device_settings_find(wall->host->settings, planned->location);
	struct device *device = &wall->host->devices[found];
	struct wall_port *port = &wall->ports[index];

	port->index = index;
	wall->clock.placement.station_of_port[index] = NO_INDEX;
	if (!port_host_owns(wall->host, found))
		return;
	port->device = device;
	port->rate = wall->request.unshaped ? 0 : byte_time_at(planned->settings.line_rate_bps);
	port->catch_up = port->rate ? (time_ps)(device->settings->catch_up_us * PS_PER_US) : 0;
	port->lead = workers_of(wall, port)->workers[0];
	wall->clock.placement.station_of_port[index] = port->lead;
}

/* A port's groups take its workers in turn. A group's other NICs follow its first. */
static void place_nics(struct wall_clock *wall)
{
	const struct plan *plan = wall->plan;
	uint32_t *station_of_nic = wall->clock.placement.station_of_nic;
	g_autofree uint32_t *turns = g_new0(uint32_t, plan->port_count);

	for (uint32_t nic = 0; nic < plan->nic_count; nic++) {
		const struct wall_port *port = &wall->ports[plan->nics[nic].port];
		uint32_t first = wall->request.layout->nic_groups[nic];

		if (first != nic) {
			station_of_nic[nic] = station_of_nic[first];
		} else if (port->device) {
			const struct port_workers *workers = workers_of(wall, port);

			station_of_nic[nic] =
				workers->workers[turns[port->index]++ % workers->count];
		} else {
			station_of_nic[nic] = NO_INDEX;
		}
	}
}

static void share_port(struct wall_clock *wall, struct wall_port *port, uint32_t nic_count)
{
	uint32_t lanes = 0;

	for (uint32_t i = 0; i < wall->worker_count; i++)
		lanes += port->lanes[i] != NULL;
	if (lanes == 1)
		return;
	port->steering = steering_new(nic_count, port->lead);
	for (uint32_t i = 0; i < wall->worker_count; i++)
		if (port->lanes[i])
			port->lanes[i]->inbox = buffer_ring_new();
	for (unsigned class = 0; lanes > port->device->pollers && class < port->device->tx_classes;
	     class ++)
		port->relays[class] = buffer_ring_new();
}

static void add_lanes(struct wall_clock *wall)
{
	const struct plan *plan = wall->plan;
	g_autofree uint32_t *nic_counts = g_new0(uint32_t, plan->port_count);

	for (struct wall_port *port = wall->ports; port < wall->ports + plan->port_count; port++)
		for (uint16_t poller = 0; port->device && poller < port->device->pollers; poller++)
			worker_add_lane(wall->workers[workers_of(wall, port)->workers[poller]],
			                port, poller);
	for (uint32_t nic = 0; nic < plan->nic_count; nic++) {
		struct wall_port *port = &wall->ports[plan->nics[nic].port];
		uint32_t worker = wall->clock.placement.station_of_nic[nic];

		nic_counts[port->index]++;
		if (port->device && !port->lanes[worker])
			worker_add_lane(wall->workers[worker], port, port->device->pollers);
	}
	for (uint32_t i = 0; i < plan->port_count; i++)
		if (wall->ports[i].device)
			share_port(wall, &wall->ports[i], nic_counts[i]);
}

static bool accept_addresses(struct wall_clock *wall, GError **error)
{
	for (uint32_t nic = 0; nic < wall->plan->nic_count; nic++) {
		const struct ip_addr *ip = &wall->plan->nics[nic].settings.ip;
		struct wall_port *port = &wall->ports[wall->plan->nics[nic].port];
		uint32_t worker = wall->clock.placement.station_of_nic[nic];

		if (port->steering)
			steering_add(port->steering, ip, worker);
		if (port->device && port->device->driver->accept_address &&
		    !port->device->driver->accept_address(port->device, ip,
		                                          port->lanes[worker]->poller, error))
			return false;
	}
	return true;
}

bool wall_place(struct wall_clock *wall, GError **error)
{
	const struct plan *plan = wall->plan;
	struct placement *placement = &wall->clock.placement;

	wall->ports = g_new0(struct wall_port, plan->port_count);
	placement->station_count = wall->worker_count;
	placement->station_of_nic = g_new(uint32_t, plan->nic_count);
	placement->station_of_port = g_new(uint32_t, plan->port_count);
	for (uint32_t i = 0; i < plan->port_count; i++)
		find_device(wall, i);
	place_nics(wall);
	add_lanes(wall);
	return accept_addresses(wall, error);
}

void wall_unplace(struct wall_clock *wall)
{
	for (struct wall_port *port = wall->ports; port < wall->ports + wall->plan->port_count;
	     port++) {
		if (port->device && port->device->driver->forget_addresses)
			port->device->driver->forget_addresses(port->device);
		for (unsigned class = 0; class < PRIORITIES; class ++)
			buffer_ring_free(port->relays[class]);
		steering_free(port->steering);
	}
	g_free(wall->ports);
	g_free(wall->clock.placement.station_of_nic);
	g_free(wall->clock.placement.station_of_port);
}
