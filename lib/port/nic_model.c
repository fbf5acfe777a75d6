/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/nic_model.h"

#include <rte_config.h>

#include "port/host_use.h"
#include "port/sysfs.h"

#define AMAZON "0x1d0f"
#define BROADCOM "0x14e4"
#define INTEL "0x8086"
#define MELLANOX "0x15b3"
#define RED_HAT "0x1af4"
#define VMWARE "0x15ad"

const struct dpdk_installation dpdk_in_use = {RTE_VER_YEAR * 100 + RTE_VER_MONTH, RTE_EAL_PMD_PATH};

/* From the drivers' tables of PCI ids, at DPDK's release tags from 22.11 to 26.07. */
static const struct nic_model models[] = {
	{"ConnectX-4", "mlx5", MELLANOX, .device_ids = "1013 1014 1015 1016"},
	{"ConnectX-5", "mlx5", MELLANOX, .device_ids = "1017 1018 1019 101a"},
	{"ConnectX-6", "mlx5", MELLANOX, .device_ids = "101b 101c 101d 101f"},
	{"ConnectX-7", "mlx5", MELLANOX, .device_ids = "1021"},
	{"ConnectX-8", "mlx5", MELLANOX, "1023", .first_release = 2503},
	{"ConnectX-9", "mlx5", MELLANOX, "1025", .first_release = 2511},
	{"ConnectX-10", "mlx5", MELLANOX, "1027 2101", .first_release = 2607},
	{"ConnectX VF", "mlx5", MELLANOX, .device_ids = "101e"},
	{"BlueField", "mlx5", MELLANOX, .device_ids = "a2d2 a2d3 a2d6 a2dc"},
	{"BlueField-4", "mlx5", MELLANOX, "a2df", .first_release = 2511},
	{"Broadcom NetXtreme", "bnxt", BROADCOM,
         .device_ids =
                 "1606 1609 1614 16c1 16cb 16cc 16cd 16d3 16d6 16d7 16d8 16d9 16dc 16de 16e0 "
                 "16e1 16e2 16e3 16e4 16ea 16ec 16ee 16f0 d800 d802 d804 d812 d814 d818 d82e"},
	{"Broadcom Thor", "bnxt", BROADCOM,
         .device_ids = "1750 1751 1752 1800 1801 1802 1803 1804 1805 1806 1807"},
	{"Broadcom Thor 2", "bnxt", BROADCOM, "1760 1761 1762 1763 1819", .first_release = 2403},
	{"Intel E810", "ice", INTEL, .device_ids = "1591 1592 1593 1599 159a 159b"},
	{"Intel E82x", "ice", INTEL,
         .device_ids = "0dbd 124c 124d 124e 124f 151d 1888 188a 188b 188c 188d 188e 1890 1891 1892 "
                       "1893 1894 1897 1898 1899 189a 579c 579d 579e 579f"},
	{"Intel E830", "ice", INTEL, "12d1 12d2 12d3 12d5 12d8 12da 12dc 12dd 12de",
         .first_release = 2407},
	{"Intel E835", "ice", INTEL, "1248 1249 124a 1261 1262 1263 1265 1266 1267",
         .first_release = 2511},
	{"Intel 700 series", "i40e", INTEL,
         .device_ids = "0cf8 0d58 101f 104e 104f 1572 1574 1580 1581 1583 1584 1585 1586 1587 1588 "
                       "1589 158a 158b 15ff 374c 37ce 37cf 37d0 37d1 37d2 37d3"},
	{"Intel VF", "iavf", INTEL, .device_ids = "154c 1571 1889 374d 37cd"},
	{"Intel 500 series", "ixgbe", INTEL,
         .device_ids = "10b6 10c6 10c7 10c8 10db 10dd 10e1 10ec 10ed 10f1 10f4 10f7 10f8 10f9 10fb "
                       "10fc 1507 1508 150b 1514 1515 1517 151c 1528 1529 152a 152e 1530 154a 154d "
                       "1557 1558 1560 1563 1564 1565 15a8 15a9 15aa 15ab 15ac 15ad 15ae 15b0 15b4 "
                       "15c2 15c3 15c4 15c5 15c6 15c7 15c8 15ca 15cc 15ce 15d1 15e4 15e5"},
	{"Intel E610", "ixgbe", INTEL, "57ad 57ae 57af 57b0 57b1 57b2", .first_release = 2411},
	{"Intel Gigabit", "e1000", INTEL,
         .device_ids = "0438 043a 043c 0440 100e 100f 1010 1011 1012 101d 105e 105f 1060 107d 107e "
                       "107f 109a "
                       "10a4 10a5 10a7 10a9 10b9 10bc 10c9 10ca 10d3 10d5 10d6 10d9 10da 10e6 10e7 "
                       "10e8 10f6 "
                       "1502 150a 150c 150d 150e 150f 1510 1511 1516 1518 1520 1521 1522 1523 1524 "
                       "1526 1527 "
                       "152d 152f 1533 1534 1535 1536 1537 1538 1539 153a 153b 1546 1559 155a 156f "
                       "1570 157b "
                       "157c 15a0 15a1 15a2 15a3 15b7 15b8 15b9 15bb 15bc 15bd 15be 15d6 15d7 15d8 "
                       "15e3 1f40 "
                       "1f41 1f45"},
	{"Intel I225/I226", "igc", INTEL,
         .device_ids = "0d9f 125b 125c 125d 125f 15f2 15f3 15f8 3100 3102 5503"},
	{"Amazon ENA", "ena", AMAZON, .device_ids = "ec20 ec21"},
	{"virtio", "virtio", RED_HAT, .device_ids = "1000 1041"},
	{"VMware vmxnet3", "vmxnet3", VMWARE, .device_ids = "07b0"},
};

const struct nic_model *nic_model_of(const char *directory)
{
	g_autofree char *vendor = sysfs_text(directory, "vendor");
	g_autofree char *device = sysfs_text(directory, "device");

	if (!vendor || !device || strlen(device) != strlen("0x1021"))
		return NULL;
	for (const struct nic_model *model = models; model < models + G_N_ELEMENTS(models); model++)
		if (strcmp(model->vendor_id, vendor) == 0 &&
		    strstr(model->device_ids, device + strlen("0x")))
			return model;
	return NULL;
}

bool nic_keeps_kernel_driver(const char *directory)
{
	g_autofree char *vendor = sysfs_text(directory, "vendor");

	return g_strcmp0(vendor, MELLANOX) == 0;
}

bool nic_is_infiniband(const char *directory)
{
	g_auto(GStrv) ports = sysfs_glob(directory, "infiniband/*/ports/*");
	g_autofree char *link_layer = *ports ? sysfs_text(*ports, "link_layer") : NULL;

	return g_strcmp0(link_layer, "InfiniBand") == 0;
}

/* A vmxnet3 says 10G whatever it carries. A virtio says nothing, unless it was given a speed. */
bool nic_has_real_speed(const char *directory)
{
	g_autofree char *vendor = directory ? sysfs_text(directory, "vendor") : NULL;

	return vendor && strcmp(vendor, VMWARE) != 0;
}

char *nic_model_package(const struct nic_model *model, const struct dpdk_installation *dpdk)
{
	/* Each November's release begins the next year's ABI. */
	unsigned abi = dpdk->release / 100 + (dpdk->release % 100 >= 11);
	bool ends_in_digit = g_ascii_isdigit(model->driver[strlen(model->driver) - 1]);

	return g_strdup_printf("librte-net-%s%s%u", model->driver, ends_in_digit ? "-" : "", abi);
}

struct remedy *nic_model_release_remedy(const struct nic_model *model,
                                        const struct dpdk_installation *dpdk)
{
	if (!model || model->first_release <= dpdk->release)
		return NULL;

	struct remedy *remedy =
		remedy_new("DPDK drives the %s from release %.2f, and this is %.2f", model->name,
	                   model->first_release / 100.0, dpdk->release / 100.0);

	remedy->by_hand = "build rocemu with a newer DPDK, or use the NIC's interface with af_xdp:";
	return remedy;
}

static bool is_installed(const char *driver, const struct dpdk_installation *dpdk)
{
	g_autofree char *pattern = g_strdup_printf("librte_net_%s.so*", driver);
	g_auto(GStrv) libraries = sysfs_glob(dpdk->driver_directory, pattern);

	/* The development package's link may outlive the library. */
	for (char **library = libraries; *library; library++)
		if (g_file_test(*library, G_FILE_TEST_IS_REGULAR))
			return true;
	return false;
}

static struct remedy *package_remedy(const struct nic_model *model,
                                     const struct dpdk_installation *dpdk)
{
	if (!model || is_installed(model->driver, dpdk))
		return NULL;

	g_autofree char *package = nic_model_package(model, dpdk);
	struct remedy *remedy = remedy_new("DPDK's %s driver is not installed", model->driver);

	remedy_add_command(remedy, "apt install %s", package);
	return remedy;
}

static struct remedy *link_layer_remedy(const char *directory, const char *address)
{
	if (!nic_keeps_kernel_driver(directory) || !nic_is_infiniband(directory))
		return NULL;

	struct remedy *remedy = remedy_new("its link layer is InfiniBand, not Ethernet");
	int function = g_ascii_digit_value(address[strlen(address) - 1]);

	remedy_add_command(remedy, "mlxconfig -d %s set LINK_TYPE_P%d=2", address, function + 1);
	remedy->by_hand = "reboot (Debian's package mstflint has mlxconfig as mstconfig)";
	return remedy;
}

static bool driver_suits(const char *directory, const char *driver)
{
	g_autofree char *iommu_mode = sysfs_text(directory, "iommu_group/type");
	/* UIO hands the NIC physical addresses, which an IOMMU that translates would refuse. */
	bool translates = iommu_mode && g_str_has_prefix(iommu_mode, "DMA");

	if (nic_keeps_kernel_driver(directory))
		return strcmp(driver, "mlx5_core") == 0;
	return strcmp(driver, "vfio-pci") == 0 || (strstr(driver, "uio") && !translates);
}

static const char *wanted_driver(const char *directory)
{
	if (nic_keeps_kernel_driver(directory))
		return "mlx5_core";
	return sysfs_count(directory, "iommu_group") ? "vfio-pci" : "uio_pci_generic";
}

static struct remedy *binding_remedy(const char *directory, const char *address)
{
	g_autofree char *driver = sysfs_link_name(directory, "driver");

	if (driver && driver_suits(directory, driver))
		return NULL;

	struct remedy *remedy = remedy_new("it is bound to %s", driver ?: "no driver");
	const char *wanted = wanted_driver(directory);

	remedy_need_program(remedy, "dpdk-devbind.py", "dpdk");
	remedy_add_command(remedy, "modprobe %s", wanted);
	remedy_add_command(remedy, "dpdk-devbind.py --bind=%s %s", wanted, address);
	return remedy;
}

char *nic_host_use(const char *directory)
{
	return nic_keeps_kernel_driver(directory) ? host_use_of_function(directory)
	                                          : host_use_against_rebinding(directory);
}

/* Takes a remedy that would cut the host off from the NIC, and returns one that is safe. */
static struct remedy *unless_host_uses(const char *directory, struct remedy *disruptive)
{
	g_autofree char *use = disruptive ? nic_host_use(directory) : NULL;

	if (!use)
		return disruptive;

	struct remedy *remedy =
		remedy_new("%s, and must stay so, since %s", disruptive->cause, use);

	remedy->by_hand = "choose another NIC, which `rocemu check` lists";
	remedy_free(disruptive);
	return remedy;
}

GPtrArray *nic_model_obstacles(const char *directory, const struct dpdk_installation *dpdk)
{
	g_autofree char *address = g_path_get_basename(directory);
	const struct nic_model *model = nic_model_of(directory);
	struct remedy *in_order[] = {
		nic_model_release_remedy(model, dpdk),
		unless_host_uses(directory, link_layer_remedy(directory, address)),
		unless_host_uses(directory, binding_remedy(directory, address)),
		package_remedy(model, dpdk),
	};
	GPtrArray *obstacles = remedies_new();

	for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++)
		if (in_order[i])
			g_ptr_array_add(obstacles, in_order[i]);
	return obstacles;
}

char *nic_model_obstacle(const char *sysfs_root, const struct port_settings *port)
{
	g_autofree char *directory = sysfs_device_directory(sysfs_root, port);

	if (port->kind != DEVICE_PCI || !g_file_test(directory, G_FILE_TEST_IS_DIR))
		return NULL;

	g_autoptr(GPtrArray) obstacles = nic_model_obstacles(directory, &dpdk_in_use);

	return obstacles->len ? remedy_text(obstacles->pdata[0]) : NULL;
}
