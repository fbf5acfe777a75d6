/* SPDX-License-Identifier: BSD-3-Clause */
/* A physical NIC. */

#include <rte_flow.h>

#include "port/device.h"
#include "port/ethtool.h"
#include "port/nic_model.h"
#include "port/sysfs.h"
#include "wire/packet.h"

static bool inspect(struct device *device, GError **error)
{
	g_autofree char *directory = sysfs_device_directory(SYSFS_ROOT, device->settings);

	return g_file_test(directory, G_FILE_TEST_IS_DIR) ||
	       device_error(device, error,
	                    "this machine has no such PCI device; `rocemu check` lists the NICs");
}

static bool attach(struct device *device, GError **error)
{
	if (rte_eth_dev_get_port_by_name(device->settings->name, &device->id) == 0)
		return true;

	g_autofree char *obstacle = nic_model_obstacle(SYSFS_ROOT, device->settings);

	return device_error(device, error, "no DPDK driver took the NIC%s%s",
	                    obstacle ? ": " : "; ",
	                    obstacle
	                            ?: "another process may hold the NIC, or its driver's package "
	                               "(librte-net-*) may be missing; for DPDK's own account, add "
	                               "--log-level=debug to dpdk.eal_arguments");
}

/* A NIC that refuses the rule is no error: the workers then hand its frames to their owner. */
static bool accept_address(struct device *device, const struct ip_addr *ip, uint16_t poller,
                           GError **error G_GNUC_UNUSED)
{
	struct rte_flow_item_ipv4 v4 = {0}, v4_mask = {.hdr.dst_addr = UINT32_MAX};
	struct rte_flow_item_ipv6 v6 = {0}, v6_mask = {0};
	struct rte_flow_item_udp udp = {.hdr.dst_port = RTE_BE16(ROCE_UDP_PORT)},
				 udp_mask = {.hdr.dst_port = UINT16_MAX};
	struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH},
		{.type = RTE_FLOW_ITEM_TYPE_IPV6, .spec = &v6, .mask = &v6_mask},
		{.type = RTE_FLOW_ITEM_TYPE_UDP, .spec = &udp, .mask = &udp_mask},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){poller}},
		{RTE_FLOW_ACTION_TYPE_END, NULL},
	};
	struct rte_flow_error refusal = {0};

	if (device->pollers == 1 || poller >= device->pollers)
		return true;
	memcpy(&v4.hdr.dst_addr, ip->bytes + 12, sizeof(v4.hdr.dst_addr));
	memcpy(&v6.hdr.dst_addr, ip, sizeof(*ip));
	memset(&v6_mask.hdr.dst_addr, UINT8_MAX, sizeof(*ip));
	if (ip_is_v4(ip))
		pattern[1] = (struct rte_flow_item){
			.type = RTE_FLOW_ITEM_TYPE_IPV4, .spec = &v4, .mask = &v4_mask};
	if (rte_flow_create(device->id, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
	                    &refusal))
		device->flow_rules++;
	else if (!device->flow_rules_refused++)
		device_warn(device,
		            "the NIC refused a flow rule (%s), so cores hand frames to one "
		            "another, which lowers the rate that they can receive",
		            refusal.message ?: rte_strerror(rte_errno));
	return true;
}

static void forget_addresses(struct device *device)
{
	struct rte_flow_error refusal;

	if (device->flow_rules)
		rte_flow_flush(device->id, &refusal);
	device->flow_rules = device->flow_rules_refused = 0;
}

static void add_statistic(const char *name, uint64_t value, void *counters)
{
	uint64_t *drops = ((struct port_counters *)counters)->drops;

	if (strcmp(name, "rx_discards_phy") == 0)
		drops[DROP_RX_MISSED] += value;
	else if (strcmp(name, "rx_crc_errors_phy") == 0)
		drops[DROP_MALFORMED] += value;
}

/*
 * mlx5's `imissed` and `ierrors` are those of its queues. Before them, its port may overflow or
 * find a wrong FCS.
 */
static void add_counters(struct device *device, struct port_counters *counters)
{
	device_add_statistics(device, counters);
	if (device->interface)
		ethtool_each_statistic(device->interface, add_statistic, counters);
}

const struct device_driver pci_driver = {
	.inspect = inspect,
	.attach = attach,
	.accept_address = accept_address,
	.forget_addresses = forget_addresses,
	.add_counters = add_counters,
};
