/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens a device with what it can do of its settings, and leaves it as it was found. */

#include <net/if.h>
#include <sys/ioctl.h>

#include <rte_cycles.h>
#include <rte_mbuf_dyn.h>

#include "port/device.h"
#include "port/ioctl.h"
#include "port/nic_model.h"
#include "port/sysfs.h"

static void stamp_in_software(struct device *device, const char *cause)
{
	device->timestamp_offset = -1;
	device_warn(device,
	            "%s, so arrivals are stamped in software, and latency includes the wait for a "
	            "poll core",
	            cause);
}

/* ice's rte_eth_read_clock() reads the host's monotonic clock, not the one that stamps frames. */
static bool has_readable_clock(const struct device *device)
{
	uint64_t ticks;

	return strcmp(device->driver_name, "net_ice") != 0 &&
	       rte_eth_read_clock(device->id, &ticks) != -ENOTSUP;
}

/* Stamps cost ice and bnxt their vector path, so they are asked for only if they can be used. */
static bool choose_timestamps(struct device *device, uint64_t offered)
{
	const struct port_settings *port = device->settings;

	if (port->kind != DEVICE_PCI || port->timestamps == TIMESTAMPS_IN_SOFTWARE)
		return false;
	if (offered & RTE_ETH_RX_OFFLOAD_TIMESTAMP && has_readable_clock(device) &&
	    rte_mbuf_dyn_rx_timestamp_register(&device->timestamp_offset,
	                                       &device->timestamp_flag) == 0)
		return true;
	if (port->timestamps == TIMESTAMPS_BY_NIC)
		stamp_in_software(device, "the NIC has no timestamps that DPDK can use");
	return false;
}

static void choose_offloads(struct device *device, const struct rte_eth_dev_info *info,
                            struct rte_eth_conf *conf)
{
	uint64_t offered = info->rx_offload_capa;

	if (offered & RTE_ETH_RX_OFFLOAD_IPV4_CKSUM) {
		conf->rxmode.offloads |= RTE_ETH_RX_OFFLOAD_IPV4_CKSUM;
		device->checks_ip_checksum = true;
	}
	if (choose_timestamps(device, offered))
		conf->rxmode.offloads |= RTE_ETH_RX_OFFLOAD_TIMESTAMP;
	conf->rx_adv_conf.rss_conf.rss_hf = info->flow_type_rss_offloads & RTE_ETH_RSS_IP;
	if (device->rx_queues > 1 && conf->rx_adv_conf.rss_conf.rss_hf)
		conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	else
		conf->rx_adv_conf.rss_conf.rss_hf = 0;
}

/*
 * Without RSS, a NIC may put frames on any queue that it has, so it gets one pair. With few send
 * queues, it has fewer pollers, or else one queue for all priorities.
 */
static void fit_queues(struct device *device, const struct rte_eth_dev_info *info)
{
	bool has_rss = info->flow_type_rss_offloads & RTE_ETH_RSS_IP;
	uint32_t given = device->settings->queues;

	if (!has_rss || MAX(given, 1) * device->tx_classes > info->max_tx_queues)
		device->tx_classes = 1;

	uint32_t most =
		has_rss ? MIN(info->max_rx_queues, info->max_tx_queues / device->tx_classes) : 1;

	device->rx_queues = (uint16_t)(given ?: MIN(device->rx_queues, most));
	device->tx_queues = (uint16_t)(device->rx_queues * device->tx_classes);
	if (device->rx_queues >= device->pollers)
		return;
	device->pollers = device->rx_queues;
	device_warn(device,
	            "the NIC has %s, so only %u of the port's cores can poll it, and the other "
	            "cores send and receive through those",
	            has_rss ? "too few queues" : "no RSS", device->pollers);
}

/* The kernel's word counts where it shares the port. 0 if neither knows. */
static uint16_t read_mtu(const struct device *device)
{
	struct ifreq request = {0};
	uint16_t mtu = 0;

	if (device->interface && interface_ioctl(device->interface, SIOCGIFMTU, &request))
		return (uint16_t)request.ifr_mtu;
	rte_eth_dev_get_mtu(device->id, &mtu);
	return mtu;
}

static bool configure(struct device *device, GError **error)
{
	struct rte_eth_dev_info info;
	struct rte_eth_conf conf = {0};

	if (!device_succeeded(device, rte_eth_dev_info_get(device->id, &info), "query the device",
	                      error))
		return false;
	device->driver_name = info.driver_name;
	if (device->settings->kind == DEVICE_PCI)
		fit_queues(device, &info);
	if (device->rx_queues > info.max_rx_queues || device->tx_queues > info.max_tx_queues)
		return device_error(device, error,
		                    "the device has %u receive and %u send queues, but %u and %u "
		                    "are needed; lower `queues`",
		                    info.max_rx_queues, info.max_tx_queues, device->rx_queues,
		                    device->tx_queues);
	/* Virtual devices report a limit that they do not have, and refuse a longer MTU. */
	if (device->settings->kind == DEVICE_PCI) {
		device->mtu_found = read_mtu(device);
		conf.rxmode.mtu = MIN(device->max_frame - RTE_ETHER_HDR_LEN, info.max_mtu);
		device->max_frame = conf.rxmode.mtu + RTE_ETHER_HDR_LEN;
	}
	choose_offloads(device, &info, &conf);
	return device_succeeded(
		device,
		rte_eth_dev_configure(device->id, device->rx_queues, device->tx_queues, &conf),
		"configure the device", error);
}

static bool set_up_queues(struct device *device, GError **error)
{
	uint16_t rx = (uint16_t)device->settings->descriptors, tx = MAX(rx / 4, BURST);
	unsigned socket = (unsigned)rte_eth_dev_socket_id(device->id);

	if (!device_succeeded(device, rte_eth_dev_adjust_nb_rx_tx_desc(device->id, &rx, &tx),
	                      "set the size of the queues", error))
		return false;
	device->rx_pools = g_new0(struct rte_mempool *, device->rx_queues);
	for (uint16_t q = 0; q < device->rx_queues; q++) {
		device->rx_pools[q] = pool_new(device_rx_pool_size(device), device->node, error);
		if (!device->rx_pools[q] ||
		    !device_succeeded(device,
		                      rte_eth_rx_queue_setup(device->id, q, rx, socket, NULL,
		                                             device->rx_pools[q]),
		                      "set up a receive queue", error))
			return false;
	}
	for (uint16_t q = 0; q < device->tx_queues; q++)
		if (!device_succeeded(device,
		                      rte_eth_tx_queue_setup(device->id, q, tx, socket, NULL),
		                      "set up a send queue", error))
			return false;
	return true;
}

/* Before DPDK 24.07, mlx5 ignores the MTU that it is configured with. */
static bool set_mtu(struct device *device, GError **error)
{
	uint16_t wanted = (uint16_t)(device->max_frame - RTE_ETHER_HDR_LEN);
	int status = rte_eth_dev_set_mtu(device->id, wanted);

	if (status < 0 && status != -ENOTSUP)
		return device_error(device, error,
		                    "cannot set the MTU to %u: %s; lower `max_frame_bytes`", wanted,
		                    rte_strerror(-status));

	uint16_t mtu = read_mtu(device);

	if (mtu && mtu < wanted) {
		device->max_frame = mtu + RTE_ETHER_HDR_LEN;
		device_warn(device,
		            "the MTU is %u, though %u was asked for, so no frame may be longer "
		            "than %u bytes",
		            mtu, wanted, device->max_frame);
	}
	return true;
}

/* Stamps are of no use without the clock that they count. */
static void read_clock(struct device *device)
{
	int status = rte_eth_read_clock(device->id, &device->opened_ticks);

	device->opened_tsc = rte_rdtsc_precise();
	if (status != 0)
		stamp_in_software(device, "the NIC's clock cannot be read");
}

bool device_open(struct device *device, GError **error)
{
	enum device_kind kind = device->settings->kind;
	g_autofree char *directory = sysfs_device_directory(SYSFS_ROOT, device->settings);

	device->has_real_speed = nic_has_real_speed(directory);
	device->warnings = g_ptr_array_new_with_free_func(g_free);
	device->interface = sysfs_interface(SYSFS_ROOT, device->settings);
	device->interface_index = device->interface ? if_nametoindex(device->interface) : 0;
	/* Even a buffer that has room for the whole frame may be filled only in part. */
	device->may_chain =
		kind == DEVICE_PCI || kind == DEVICE_VDEV || port_is_memif(device->settings);
	device->attached = device->driver->attach(device, error);
	device->pauses =
		(struct pause_settings){.port_id = device->id, .interface = device->interface};
	if (!device->attached || !configure(device, error) || !set_up_queues(device, error) ||
	    (kind == DEVICE_PCI && !set_mtu(device, error)) ||
	    !(device->driver->start ? device->driver->start : device_start)(device, error))
		return false;
	if (device->timestamp_offset >= 0)
		read_clock(device);
	device->opening_warnings = device->warnings->len;
	/* Each emulated NIC has a MAC of its own. */
	return kind != DEVICE_PCI ||
	       device_succeeded(device, rte_eth_promiscuous_enable(device->id),
	                        "turn on promiscuous mode", error);
}

void device_close(struct device *device)
{
	device_set_link(device, true);
	pause_settings_restore(&device->pauses);
	if (device->started)
		rte_eth_dev_stop(device->id);
	if (device->mtu_found)
		rte_eth_dev_set_mtu(device->id, device->mtu_found);
	if (device->attached)
		rte_eth_dev_close(device->id);
	if (device->driver && device->driver->release)
		device->driver->release(device);
	g_clear_pointer(&device->warnings, g_ptr_array_unref);
	g_clear_pointer(&device->interface, g_free);
}
