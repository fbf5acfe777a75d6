/* SPDX-License-Identifier: BSD-3-Clause */
/* Fits a plan to the process's devices and workers. */

#include "backend/dpdk/backend.h"

static const struct port_workers *workers_of(const struct dpdk_backend *dpdk,
                                             const struct dpdk_port *port)
{
	return &dpdk->host->cores->ports[port->device - dpdk->host->devices];
}

static void find_device(struct dpdk_backend *dpdk, uint32_t index)
{
	const struct plan_port *planned = &dpdk->plan->ports[index];
	uint32_t found = device_settings_find(dpdk->host->settings, planned->location);
	struct device *device = &dpdk->host->devices[found];
	struct dpdk_port *port = &dpdk->ports[index];

	port->index = index;
	dpdk->backend.placement.shard_of_port[index] = NO_INDEX;
	if (!port_host_owns(dpdk->host, found))
		return;
	port->device = device;
	g_ptr_array_set_size(device->warnings, (gint)device->opening_warnings);
	port->rate = dpdk->request.unshaped ? 0 : byte_time_at(planned->settings.line_rate_bps);
	port->catch_up = port->rate ? (time_ps)(device->settings->catch_up_us * PS_PER_US) : 0;
	port->sends_feedback = cc_feedback_bytes(&planned->settings.roce.cc);
	port->lead = workers_of(dpdk, port)->workers[0];
	dpdk->backend.placement.shard_of_port[index] = port->lead;
}

/* A port's groups take its workers in turn. A group's other NICs follow its first. */
static void place_nics(struct dpdk_backend *dpdk)
{
	const struct plan *plan = dpdk->plan;
	uint32_t *shard_of_nic = dpdk->backend.placement.shard_of_nic;
	g_autofree uint32_t *turns = g_new0(uint32_t, plan->port_count);

	for (uint32_t nic = 0; nic < plan->nic_count; nic++) {
		const struct dpdk_port *port = &dpdk->ports[plan->nics[nic].port];
		uint32_t first = dpdk->request.qp_map->nic_groups[nic];

		if (first != nic) {
			shard_of_nic[nic] = shard_of_nic[first];
		} else if (port->device) {
			const struct port_workers *workers = workers_of(dpdk, port);

			shard_of_nic[nic] = workers->workers[turns[port->index]++ % workers->count];
		} else {
			shard_of_nic[nic] = NO_INDEX;
		}
	}
}

static void share_port(struct dpdk_backend *dpdk, struct dpdk_port *port, uint32_t nic_count)
{
	uint32_t shares = 0;

	for (uint32_t i = 0; i < dpdk->worker_count; i++)
		shares += port->shares[i] != NULL;
	if (shares == 1)
		return;
	port->steering = steering_new(nic_count, port->lead);
	for (uint32_t i = 0; i < dpdk->worker_count; i++)
		if (port->shares[i])
			port->shares[i]->inbox = buffer_ring_new();
	for (unsigned class = 0; shares > port->device->pollers && class < port->device->tx_classes;
	     class ++)
		port->relays[class] = buffer_ring_new();
}

static void add_shares(struct dpdk_backend *dpdk)
{
	const struct plan *plan = dpdk->plan;
	g_autofree uint32_t *nic_counts = g_new0(uint32_t, plan->port_count);

	for (struct dpdk_port *port = dpdk->ports; port < dpdk->ports + plan->port_count; port++)
		for (uint16_t poller = 0; port->device && poller < port->device->pollers; poller++)
			worker_add_share(dpdk->workers[workers_of(dpdk, port)->workers[poller]],
			                 port, poller);
	for (uint32_t nic = 0; nic < plan->nic_count; nic++) {
		struct dpdk_port *port = &dpdk->ports[plan->nics[nic].port];
		uint32_t worker = dpdk->backend.placement.shard_of_nic[nic];

		nic_counts[port->index]++;
		if (port->device && !port->shares[worker])
			worker_add_share(dpdk->workers[worker], port, port->device->pollers);
	}
	for (uint32_t i = 0; i < plan->port_count; i++)
		if (dpdk->ports[i].device)
			share_port(dpdk, &dpdk->ports[i], nic_counts[i]);
}

static bool accept_addresses(struct dpdk_backend *dpdk, GError **error)
{
	for (uint32_t nic = 0; nic < dpdk->plan->nic_count; nic++) {
		const struct ip_addr *ip = &dpdk->plan->nics[nic].settings.ip;
		struct dpdk_port *port = &dpdk->ports[dpdk->plan->nics[nic].port];
		uint32_t worker = dpdk->backend.placement.shard_of_nic[nic];

		if (port->steering)
			steering_add(port->steering, ip, worker);
		if (port->device && port->device->driver->accept_address &&
		    !port->device->driver->accept_address(port->device, ip,
		                                          port->shares[worker]->poller, error))
			return false;
	}
	return true;
}

bool dpdk_place(struct dpdk_backend *dpdk, GError **error)
{
	const struct plan *plan = dpdk->plan;
	struct shard_placement *placement = &dpdk->backend.placement;

	dpdk->ports = g_new0(struct dpdk_port, plan->port_count);
	placement->shard_count = dpdk->worker_count;
	placement->shard_of_nic = g_new(uint32_t, plan->nic_count);
	placement->shard_of_port = g_new(uint32_t, plan->port_count);
	for (uint32_t i = 0; i < plan->port_count; i++)
		find_device(dpdk, i);
	place_nics(dpdk);
	add_shares(dpdk);
	return accept_addresses(dpdk, error);
}

void dpdk_unplace(struct dpdk_backend *dpdk)
{
	for (struct dpdk_port *port = dpdk->ports; port < dpdk->ports + dpdk->plan->port_count;
	     port++) {
		if (port->device && port->device->driver->forget_addresses)
			port->device->driver->forget_addresses(port->device);
		for (unsigned class = 0; class < PRIORITIES; class ++)
			buffer_ring_free(port->relays[class]);
		steering_free(port->steering);
	}
	g_free(dpdk->ports);
	g_free(dpdk->backend.placement.shard_of_nic);
	g_free(dpdk->backend.placement.shard_of_port);
}
