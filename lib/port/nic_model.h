/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Which DPDK driver takes a PCI NIC, and what keeps it from doing so. A `directory` is that of a
 * PCI function in sysfs.
 */

#include "port/remedy.h"
#include "port/settings.h"

struct dpdk_installation {
	unsigned release; /* 2211 for 22.11 */
	const char *driver_directory;
};

extern const struct dpdk_installation dpdk_in_use;

struct nic_model {
	const char *name;
	const char *driver; /* DPDK's, as in librte_net_ice.so */
	const char *vendor_id, *device_ids;
	unsigned first_release; /* 0 if every release that rocemu builds with has it */
};

/* NULL for a model that is not in the table, which some DPDK driver may take all the same. */
const struct nic_model *nic_model_of(const char *directory);

/* Whether DPDK shares the NIC with its kernel driver, as it does a ConnectX. */
bool nic_keeps_kernel_driver(const char *directory);
bool nic_is_infiniband(const char *directory);

/* Whether the speed that it reports is a limit. `directory` may be NULL, or not exist. */
bool nic_has_real_speed(const char *directory);

/* Debian's package of the model's driver, such as librte-net-ice23. */
char *nic_model_package(const struct nic_model *model, const struct dpdk_installation *dpdk);

/* NULL unless the model is newer than DPDK. */
struct remedy *nic_model_release_remedy(const struct nic_model *model,
                                        const struct dpdk_installation *dpdk);

/* Why the host cannot spare the NIC, as a new string; or NULL. */
char *nic_host_use(const char *directory);

/* The remedies for all that keeps DPDK from the NIC. None disturbs a NIC that the host uses. */
GPtrArray *nic_model_obstacles(const char *directory, const struct dpdk_installation *dpdk);

/* The first of them for a PCI port, as "CAUSE; REMEDY" for g_free(); or NULL if none is seen. */
char *nic_model_obstacle(const char *sysfs_root, const struct port_settings *port);
