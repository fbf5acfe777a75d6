/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/host.h"

#include "base/log.h"
#include "port/eal.h"
#include "port/sysfs.h"

#define FOR_OWN_DEVICES(host, device)                                           \
	for (struct device *device = (host)->devices;                           \
	     device < (host)->devices + (host)->settings->port_count; device++) \
		if (device->settings->process == (host)->process)

/* A worker's buffers may fill every send queue that it can reach, and every hand-off ring. */
static struct pool_size send_pool_size(const struct port_host *host)
{
	uint32_t workers = host->cores->worker_count;
	uint32_t buffers = (workers + 1) * POOL_KEPT_BY_THREAD;

	FOR_OWN_DEVICES (host, device) {
		enum device_kind kind = device->settings->kind;

		buffers += 2 * BURST * device->tx_classes + (workers > 1 ? HAND_OFF_SLOTS : 0);
		if (kind == DEVICE_RING)
			buffers += device->settings->descriptors;
		else if (kind == DEVICE_PCI || kind == DEVICE_VDEV)
			buffers += device->settings->descriptors / 4 * device->tx_classes;
	}
	return (struct pool_size){buffers, host->longest_frame};
}

static bool inspect_devices(struct port_host *host, GError **error)
{
	host->longest_frame = 0;
	FOR_OWN_DEVICES (host, device) {
		if (device->driver->inspect && !device->driver->inspect(device, error))
			return false;
		host->longest_frame = MAX(host->longest_frame, device->max_frame);
	}
	return true;
}

size_t port_host_memory(const struct port_host *host)
{
	size_t bytes = pool_memory(send_pool_size(host)) * host->cores->worker_count;

	FOR_OWN_DEVICES (host, device)
		bytes += pool_memory(device_rx_pool_size(device)) *
		         MAX(device->rx_queues,
		             device->cable_peer ? device->cable_peer->tx_queues : 0);
	return bytes;
}

/*
 * The workers of a NUMA node share a pool, so that one can send from the buffers that a ring has
 * brought into its cache. Each has its own part of the pool's size, and its own mempool cache.
 */
static uint32_t first_on_node(const struct port_host *host, uint32_t worker)
{
	uint32_t first = 0;

	while (host->cores->workers[first].node != host->cores->workers[worker].node)
		first++;
	return first;
}

static struct rte_mempool *new_send_pool(const struct port_host *host, uint32_t first,
                                         GError **error)
{
	struct pool_size size = send_pool_size(host);
	uint32_t sharers = 0;

	for (uint32_t i = first; i < host->cores->worker_count; i++)
		sharers += first_on_node(host, i) == first;
	size.buffers *= sharers;
	return pool_new(size, host->cores->workers[first].node, error);
}

static bool open_devices(struct port_host *host, GError **error)
{
	/* Clients last, in case two processes each wait for the other's server. */
	for (int clients = 0; clients <= 1; clients++)
		FOR_OWN_DEVICES (host, device)
			if ((device->settings->kind == DEVICE_MEMIF) == clients &&
			    !device_open(device, error))
				return false;
	for (uint32_t i = 0; i < host->cores->worker_count; i++) {
		uint32_t first = first_on_node(host, i);

		host->send_pools[i] =
			first < i ? host->send_pools[first] : new_send_pool(host, i, error);
		if (!host->send_pools[i])
			return false;
	}
	return true;
}

static void print_placement(const struct port_host *host)
{
	for (uint32_t i = 0; i < host->cores->worker_count; i++) {
		const struct poll_core *core = &host->cores->workers[i];
		g_autofree char *ports = core_plan_locations(host->cores, host->settings, i);
		const char *noun = strstr(ports, ", ") ? "ports at locations" : "port at location";

		if (core->cpu >= 0)
			log_note("CPU %d, on NUMA node %d, polls the %s %s", core->cpu, core->node,
			         noun, ports);
		else
			log_note("a thread that is not pinned to a CPU polls the %s %s", noun,
			         ports);
	}
}

static void plan_device(struct port_host *host, uint32_t index, const struct host_request *request)
{
	struct device *device = &host->devices[index];
	const struct port_settings *port = device->settings;
	uint32_t workers = host->cores->worker_count;

	device->node = sysfs_port_node(request->sysfs, port);
	if (port->cable_peer != NO_INDEX)
		device->cable_peer = &host->devices[port->cable_peer];
	device->rx_buffers_held = (workers + 1) * POOL_KEPT_BY_THREAD +
	                          (workers - 1) * HAND_OFF_SLOTS +
	                          request->queued_rings * port->descriptors;
	device_plan(device, host->cores->ports[index].count);
	host->longest_frame = MAX(host->longest_frame, device->max_frame);
	host->has_memif |= port_is_memif(port);
}

struct port_host *port_host_new(const struct host_request *request, GError **error)
{
	const struct device_settings *settings = request->settings;
	struct core_plan *cores = core_plan_here(settings, request->sysfs, request->process,
	                                         request->default_workers, error);

	if (!cores)
		return NULL;

	struct port_host *host = g_new0(struct port_host, 1);

	host->settings = settings;
	host->process = request->process;
	host->cores = cores;
	host->opened = tsc_sample();
	host->devices = g_new0(struct device, settings->port_count);
	for (uint32_t i = 0; i < settings->port_count; i++) {
		host->devices[i].settings = &settings->ports[i];
		if (port_host_owns(host, i))
			plan_device(host, i, request);
	}
	return host;
}

bool port_host_open(struct port_host *host, GError **error)
{
	host->eal_started = inspect_devices(host, error) &&
	                    eal_start(host->settings, host->cores, port_host_memory(host), error);
	if (!host->eal_started || !open_devices(host, error))
		return false;
	print_placement(host);
	return true;
}

void port_host_set_pattern(struct port_host *host, const uint8_t *pattern)
{
	for (uint32_t i = 0; (pattern || host->pattern) && i < host->cores->worker_count; i++)
		if (first_on_node(host, i) == i)
			pool_set_pattern(host->send_pools[i], pattern);
	host->pattern = pattern;
}

static unsigned free_pools(struct port_host *host)
{
	unsigned missing = 0;

	FOR_OWN_DEVICES (host, device) {
		for (uint16_t q = 0; device->rx_pools && q < device->rx_queues; q++) {
			unsigned held = pool_free(device->rx_pools[q]);

			/* The AF_XDP driver never takes back what it lent to the kernel. */
			missing += device->settings->kind == DEVICE_AF_XDP ? 0 : held;
		}
		g_free(device->rx_pools);
	}
	for (uint32_t i = 0; i < host->cores->worker_count; i++)
		if (first_on_node(host, i) == i)
			missing += pool_free(host->send_pools[i]);
	return missing;
}

void port_host_free(struct port_host *host)
{
	if (!host)
		return;
	/* A peer may be hanging up at this very moment. */
	port_host_set_polling(host, host->eal_started);
	FOR_OWN_DEVICES (host, device)
		if (device->cable_peer && device->started)
			device_drain(device);
	FOR_OWN_DEVICES (host, device)
		device_close(device);

	unsigned missing = free_pools(host);

	if (missing)
		log_note("internal error: %u packet buffers never came back to their pools",
		         missing);
	if (host->eal_started)
		eal_stop();
	core_plan_free(host->cores);
	g_free(host->devices);
	g_free(host);
}

void port_host_set_polling(struct port_host *host, bool polling)
{
	if (!host->has_memif)
		return;
	FOR_OWN_DEVICES (host, device)
		if (!polling && device->started && device->driver->before_events)
			device->driver->before_events(device);
	eal_hold_events(polling);
}
