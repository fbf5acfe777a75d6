/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/device.h"

#include <rte_dev.h>
#include <rte_mbuf_dyn.h>

#include "base/log.h"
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
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *cause = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return run_error(error, "port \"%s\" (%s): %s", device->settings->location,
	                 device->settings->device, cause);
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

static bool succeeded(const struct device *device, int status, const char *action, GError **error)
{
	if (status >= 0)
		return true;

	g_autofree char *cause = g_strdup_printf("cannot %s: %s", action, rte_strerror(-status));

	return refused(device, cause, error);
}

static void choose_offloads(struct device *device, const struct rte_eth_dev_info *info,
                            struct rte_eth_conf *conf)
{
	uint64_t offered = info->rx_offload_capa, ticks;

	if (offered & RTE_ETH_RX_OFFLOAD_IPV4_CKSUM) {
		conf->rxmode.offloads |= RTE_ETH_RX_OFFLOAD_IPV4_CKSUM;
		device->checks_ip_checksum = true;
	}
	/* Stamps cost ice and bnxt their vector path, and need a clock that can be read. */
	if (offered & RTE_ETH_RX_OFFLOAD_TIMESTAMP && device->settings->kind == DEVICE_PCI &&
	    rte_eth_read_clock(device->id, &ticks) != -ENOTSUP &&
	    rte_mbuf_dyn_rx_timestamp_register(&device->timestamp_offset,
	                                       &device->timestamp_flag) == 0)
		conf->rxmode.offloads |= RTE_ETH_RX_OFFLOAD_TIMESTAMP;
	conf->rx_adv_conf.rss_conf.rss_hf = info->flow_type_rss_offloads & RTE_ETH_RSS_IP;
	if (device->rx_queues > 1 && conf->rx_adv_conf.rss_conf.rss_hf)
		conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	else
		conf->rx_adv_conf.rss_conf.rss_hf = 0;
}

static bool configure(struct device *device, GError **error)
{
	struct rte_eth_dev_info info;
	struct rte_eth_conf conf = {0};

	if (!succeeded(device, rte_eth_dev_info_get(device->id, &info), "query it", error))
		return false;
	if (device->rx_queues > info.max_rx_queues || device->tx_queues > info.max_tx_queues)
		return device_error(device, error,
		                    "it has %u receive and %u send queues, but %u and %u are "
		                    "needed; lower `queues`",
		                    info.max_rx_queues, info.max_tx_queues, device->rx_queues,
		                    device->tx_queues);
	/* Virtual devices report a limit that they do not have, and refuse a longer MTU. */
	if (device->settings->kind == DEVICE_PCI) {
		conf.rxmode.mtu = MIN(device->max_frame - RTE_ETHER_HDR_LEN, info.max_mtu);
		device->max_frame = conf.rxmode.mtu + RTE_ETHER_HDR_LEN;
	}
	choose_offloads(device, &info, &conf);
	return succeeded(
		device,
		rte_eth_dev_configure(device->id, device->rx_queues, device->tx_queues, &conf),
		"configure it", error);
}

static bool set_up_queues(struct device *device, GError **error)
{
	uint16_t rx = (uint16_t)device->settings->descriptors, tx = MAX(rx / 4, BURST);
	unsigned socket = (unsigned)rte_eth_dev_socket_id(device->id);

	if (!succeeded(device, rte_eth_dev_adjust_nb_rx_tx_desc(device->id, &rx, &tx),
	               "size its queues", error))
		return false;
	device->rx_pools = g_new0(struct rte_mempool *, device->rx_queues);
	for (uint16_t q = 0; q < device->rx_queues; q++) {
		device->rx_pools[q] = pool_new(device_rx_pool_size(device), device->node, error);
		if (!device->rx_pools[q] ||
		    !succeeded(device,
		               rte_eth_rx_queue_setup(device->id, q, rx, socket, NULL,
		                                      device->rx_pools[q]),
		               "set up a receive queue", error))
			return false;
	}
	for (uint16_t q = 0; q < device->tx_queues; q++)
		if (!succeeded(device, rte_eth_tx_queue_setup(device->id, q, tx, socket, NULL),
		               "set up a send queue", error))
			return false;
	return true;
}

/* Before DPDK 24.07, mlx5 ignores the MTU that it is configured with. */
static bool set_mtu(const struct device *device, GError **error)
{
	if (device->settings->kind != DEVICE_PCI)
		return true;

	int status =
		rte_eth_dev_set_mtu(device->id, (uint16_t)(device->max_frame - RTE_ETHER_HDR_LEN));

	return status == -ENOTSUP || succeeded(device, status, "set its MTU", error);
}

bool device_start(struct device *device, GError **error)
{
	device->started = succeeded(device, rte_eth_dev_start(device->id), "start it", error);
	return device->started;
}

bool device_open(struct device *device, GError **error)
{
	uint64_t ticks;

	device->attached = device->driver->attach(device, error);
	if (!device->attached || !configure(device, error) || !set_up_queues(device, error) ||
	    !set_mtu(device, error) ||
	    !(device->driver->start ? device->driver->start : device_start)(device, error))
		return false;
	/* Stamps are of no use without the clock that they count. */
	if (device->timestamp_offset >= 0 && rte_eth_read_clock(device->id, &ticks) != 0)
		device->timestamp_offset = -1;
	/* Each emulated NIC has a MAC of its own. */
	if (device->settings->kind == DEVICE_PCI)
		return succeeded(device, rte_eth_promiscuous_enable(device->id),
		                 "make it promiscuous", error);
	return true;
}

void device_close(struct device *device)
{
	if (device->started)
		rte_eth_dev_stop(device->id);
	if (device->attached)
		rte_eth_dev_close(device->id);
	if (device->driver && device->driver->release)
		device->driver->release(device);
}

bool device_link_is_up(const struct device *device)
{
	struct rte_eth_link link;

	return rte_eth_link_get_nowait(device->id, &link) == 0 && link.link_status;
}

void device_set_link(struct device *device, bool up)
{
	if (device->settings->kind != DEVICE_PCI)
		return;

	int status =
		up ? rte_eth_dev_set_link_up(device->id) : rte_eth_dev_set_link_down(device->id);

	if (status != 0)
		log_note("%s cannot change its link (%s), so only its traffic follows",
		         device->settings->name, rte_strerror(-status));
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
	if (device->settings->pfc == PFC_BY_NIC)
		nic_pause_add_counters(device->id, device->settings, counters);
	(device->driver->add_counters ?: device_add_statistics)(device, counters);
}
