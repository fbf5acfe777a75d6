/* SPDX-License-Identifier: BSD-3-Clause */
/* Two ports cabled back to back in memory. The receiver is handed the sender's own buffer. */

#include <rte_eth_ring.h>

#include "port/device.h"

/* A device's state is the rings that it sends on. */
static struct rte_ring **sending_rings(struct device *device)
{
	static unsigned serial;

	if (device->state)
		return device->state;

	struct rte_ring **rings = device->state = g_new0(struct rte_ring *, device->tx_queues);

	for (uint16_t q = 0; q < device->tx_queues; q++) {
		g_autofree char *name = g_strdup_printf("cable%u", serial++);

		rings[q] = rte_ring_create(name, device->settings->descriptors, SOCKET_ID_ANY,
		                           RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ);
	}
	return rings;
}

static bool has_rings(struct device *device)
{
	struct rte_ring **rings = sending_rings(device);

	for (uint16_t q = 0; q < device->tx_queues; q++)
		if (!rings[q])
			return false;
	return true;
}

static bool attach(struct device *device, GError **error)
{
	static unsigned serial;
	g_autofree char *name = g_strdup_printf("rocemu%u", serial++);

	device->rx_queues = device->cable_peer->tx_queues;
	if (MAX(device->rx_queues, device->tx_queues) > RTE_PMD_RING_MAX_RX_RINGS)
		return device_error(device, error, "a ring has at most %d queues; lower `queues`",
		                    RTE_PMD_RING_MAX_RX_RINGS);
	if (!has_rings(device) || !has_rings(device->cable_peer))
		return device_error(device, error, "DPDK has no memory for the rings: %s",
		                    rte_strerror(rte_errno));

	int id = rte_eth_from_rings(name, sending_rings(device->cable_peer), device->rx_queues,
	                            sending_rings(device), device->tx_queues,
	                            (unsigned)SOCKET_ID_ANY);

	if (id < 0)
		return device_error(device, error,
		                    "cannot create the device (DPDK allows %d ports): %s",
		                    RTE_MAX_ETHPORTS, rte_strerror(rte_errno));
	device->id = (uint16_t)id;
	return true;
}

static void release(struct device *device)
{
	struct rte_ring **rings = device->state;

	for (uint16_t q = 0; rings && q < device->tx_queues; q++)
		rte_ring_free(rings[q]);
	g_free(rings);
}

const struct device_driver ring_driver = {.attach = attach, .release = release};
