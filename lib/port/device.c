/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/device.h"

#include <rte_dev.h>

#include "base/stop_signal.h"
#include "port/nic_pause.h"

/* XDP keeps 256 bytes before a frame; some NICs round a buffer down to whole KiB. */
#define AF_XDP_HEADROOM 256
#define NIC_BUFFER_UNIT 1024

static const struct device_driver *const drivers[] = {
	[DEVICE_RING] = &ring_driver,
	[DEVICE_AF_PACKET] = &af_packet_driver,
	[DEVICE_AF_XDP] = &af_xdp_driver,
	[DEVICE_MEMIF] = &memif_driver,
	[DEVICE_MEMIF_SERVER] = &memif_driver,
	[DEVICE_VDEV] = &vdev_driver,
	[DEVICE_PCI] = &pci_driver,
};

bool device_error(const struct device *device, GError **error, const char *format, ...)
{
	g_autofree char *cause = NULL;

	FORMATTED(cause, format);
	return run_error(error, "port \"%s\" (%s): %s", device->settings->location,
	                 device->settings->device, cause);
}

bool device_keep_waiting(const struct device *device, GError **error)
{
	if (!stop_was_asked()) {
		g_usleep(G_TIME_SPAN_MILLISECOND);
		return true;
	}
	g_set_error(error, ROCEMU_ERROR, ERROR_INTERRUPTED,
	            "port \"%s\" (%s): stopped while waiting for its link",
	            device->settings->location, device->settings->device);
	return false;
}

struct pool_size device_rx_pool_size(const struct device *device)
{
	uint32_t held = device->rx_buffers_held, descriptors = device->settings->descriptors;

	switch (device->settings->kind) {
	case DEVICE_RING:
		/* It passes on the sender's buffers, but ethdev wants a pool all the same. */
		return (struct pool_size){2 * POOL_CACHE, RTE_MBUF_DEFAULT_DATAROOM};
	case DEVICE_AF_XDP:
		/* Its fill, receive, send and completion rings all draw on this pool. */
		return (struct pool_size){held + 4 * descriptors,
		                          device->max_frame + AF_XDP_HEADROOM};
	case DEVICE_PCI:
	case DEVICE_VDEV:
		return (struct pool_size){held + descriptors,
		                          RTE_ALIGN_CEIL(device->max_frame + 16, NIC_BUFFER_UNIT)};
	default:
		return (struct pool_size){held, af_packet_slot_bytes(device)};
	}
}

void device_plan(struct device *device, uint32_t sharers)
{
	const struct port_settings *port = device->settings;
	uint32_t queues = port->queues;

	if (!queues)
		queues = port->kind == DEVICE_PCI    ? sharers
		         : port->kind == DEVICE_RING ? MIN(sharers, RTE_PMD_RING_MAX_RX_RINGS)
		                                     : 1;
	device->driver = drivers[port->kind];
	device->max_frame = port->max_frame_bytes;
	device->timestamp_offset = -1;
	device->pollers = (uint16_t)MIN(queues, sharers);
	device->tx_classes = port->pfc == PFC_BY_NIC ? PRIORITIES : 1;
	device->tx_queues = (uint16_t)(queues * device->tx_classes);
	/* A virtual device's queues come in pairs. */
	device->rx_queues = port->kind == DEVICE_PCI ? (uint16_t)queues : device->tx_queues;
}

static bool refused(const struct device *device, const char *cause, GError **error)
{
	const char *advice = device->driver->advice;

	return device_error(device, error, "%s%s%s", cause, advice ? "; " : "", advice ?: "");
}

bool device_attach_virtual(struct device *device, const char *driver, const char *arguments,
                           GError **error)
{
	static unsigned serial;
	g_autofree char *name = g_strdup_printf("%s_rocemu%u", driver, serial++);

	if (rte_eal_hotplug_add("vdev", name, arguments) == 0 &&
	    rte_eth_dev_get_port_by_name(name, &device->id) == 0)
		return true;

	g_autofree char *cause = g_strdup_printf(
		"DPDK's %s driver is not installed, or refused \"%s\"", driver, arguments);

	return refused(device, cause, error);
}

bool device_succeeded(const struct device *device, int status, const char *action, GError **error)
{
	if (status >= 0)
		return true;

	g_autofree char *cause = g_strdup_printf("cannot %s: %s", action, rte_strerror(-status));

	return refused(device, cause, error);
}

bool device_start(struct device *device, GError **error)
{
	device->started =
		device_succeeded(device, rte_eth_dev_start(device->id), "start the device", error);
	return device->started;
}

struct link_status device_dpdk_link(struct device *device)
{
	struct rte_eth_link link;

	if (rte_eth_link_get_nowait(device->id, &link) != 0 || !link.link_status)
		return (struct link_status){0};

	bool has_speed = device->has_real_speed && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN;

	return (struct link_status){true, has_speed ? link.link_speed : 0};
}

struct link_status device_link(struct device *device)
{
	return (device->driver->read_link ?: device_dpdk_link)(device);
}

void device_set_link(struct device *device, bool up)
{
	int status = -ENOTSUP;

	/* Both ends of a ring are rocemu's. A kernel interface carries the kernel's traffic too. */
	if (device->cable_peer || (up && !device->is_set_down))
		return;
	device->is_set_down = !up;
	if (device->settings->kind == DEVICE_PCI || device->settings->kind == DEVICE_VDEV)
		status = (up ? rte_eth_dev_set_link_up : rte_eth_dev_set_link_down)(device->id);
	if (status != 0)
		device_warn(device,
		            "%s cannot set its link up or down (%s), so rocemu only stops or "
		            "resumes the traffic, and the link partner sees no change",
		            device->driver_name, rte_strerror(-status));
}

unsigned device_join_chains(struct rte_mbuf **buffers, unsigned count)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < count; i++) {
		if (likely(rte_pktmbuf_linearize(buffers[i]) == 0))
			buffers[kept++] = buffers[i];
		else
			rte_pktmbuf_free(buffers[i]);
	}
	return kept;
}

void device_drain(struct device *device)
{
	struct rte_mbuf *buffers[BURST];

	for (uint16_t q = 0; q < device->rx_queues; q++) {
		uint16_t count = 1;

		for (uint32_t taken = 0; count && taken <= device->settings->descriptors;
		     taken += count) {
			count = rte_eth_rx_burst(device->id, q, buffers, BURST);
			rte_pktmbuf_free_bulk(buffers, count);
		}
	}
}

void device_add_statistics(struct device *device, struct port_counters *counters)
{
	struct rte_eth_stats stats;

	if (rte_eth_stats_get(device->id, &stats) == 0) {
		counters->drops[DROP_RX_MISSED] += stats.imissed;
		counters->drops[DROP_NO_MBUF] += stats.rx_nombuf;
		counters->drops[DROP_MALFORMED] += stats.ierrors;
	}
}

void device_add_counters(struct device *device, struct port_counters *counters)
{
	/* Pause frames that are passed on are counted as they arrive. */
	if (device->settings->pfc == PFC_BY_NIC && !device->pauses.state.passes_frames_on)
		nic_pause_add_counters(device->id, device->settings, counters);
	(device->driver->add_counters ?: device_add_statistics)(device, counters);
}
