/* SPDX-License-Identifier: BSD-3-Clause */
/* Any virtual device of DPDK's, with the user's own arguments. */

#include <rte_dev.h>

#include "port/device.h"

static bool attach(struct device *device, GError **error)
{
	const struct port_settings *port = device->settings;

	if (rte_eal_hotplug_add("vdev", port->name, port->arguments + (*port->arguments == ',')) !=
	            0 ||
	    rte_eth_dev_get_port_by_name(port->name, &device->id) != 0)
		return device_error(
			device, error,
			"no installed DPDK driver made a port of that name and those arguments");
	return true;
}

const struct device_driver vdev_driver = {.attach = attach};
