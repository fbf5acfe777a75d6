/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/nic_setup.h"

#include "port/nic_model.h"
#include "port/sysfs.h"

struct remedy *nic_pcie_remedy(const char *directory, double card_bps)
{
	struct pcie_link link = sysfs_pcie_link(directory);

	if (!link.lanes || link.bps >= card_bps)
		return NULL;

	struct remedy *remedy =
		remedy_new("its PCIe link (x%d at %g GT/s) carries about %.0f Gb/s, but the card "
	                   "is to send %.0f",
	                   link.lanes, link.gigatransfers, link.bps / 1e9, card_bps / 1e9);

	remedy->by_hand = sysfs_best_pcie_link(directory).bps > link.bps
	                          ? "move it to a wider or faster slot"
	                          : "use more cards, or a lower speed";
	return remedy;
}

struct remedy *nic_roce_engine_remedy(const char *directory)
{
	/* The GID table is empty when the driver has RoCE off. */
	if (!nic_keeps_kernel_driver(directory) || nic_is_infiniband(directory) ||
	    !sysfs_count(directory, "infiniband/*/ports/*/gids/0"))
		return NULL;

	g_autofree char *target = g_file_read_link(directory, NULL);
	g_autofree char *address = g_path_get_basename(target ?: directory);
	struct remedy *remedy =
		remedy_new("the NIC's own RoCE engine is on, and may take UDP port 4791");

	remedy_add_command(
		remedy,
		"devlink dev param set pci/%s name enable_roce value false cmode driverinit",
		address);
	remedy_add_command(remedy, "devlink dev reload pci/%s", address);
	return remedy;
}
