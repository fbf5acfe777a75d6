/* SPDX-License-Identifier: BSD-3-Clause */
/* A physical NIC. */

#include "port/device.h"
#include "port/sysfs.h"

static bool inspect(struct device *device, GError **error)
{
	g_autofree char *directory = sysfs_device_directory(SYSFS_ROOT, device->settings);

	return g_file_test(directory, G_FILE_TEST_IS_DIR) ||
	       device_error(device, error, "this machine has no such PCI device");
}

static bool attach(struct device *device, GError **error)
{
	return rte_eth_dev_get_port_by_name(device->settings->name, &device->id) == 0 ||
	       device_error(device, error,
	                    "no DPDK driver took it; `rocemu check` says what it lacks");
}

const struct device_driver pci_driver = {.inspect = inspect, .attach = attach};
