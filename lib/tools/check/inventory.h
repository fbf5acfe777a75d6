/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a server has for rocemu to run on, and what remains to do. It only reads, as any user. */

#include "port/hugepages.h"
#include "port/nic_model.h"
#include "port/sysfs.h"

/* A PCI network function. Its texts are as sysfs has them. */
struct inventory_nic {
	char *directory, *address, *ids;
	const struct nic_model *model;          /* NULL if it is unknown */
	char *driver, *interface, *iommu_group; /* each NULL if it has none */
	int node;                               /* -1 if it has none */
	const char *link;                       /* "up", "down" or "off"; NULL with no interface */
	double speed_bps, card_bps;             /* of this link, and of all the card's; or 0 */
	struct pcie_link pcie;
	char *left_out;      /* why it is not in the testbed, or NULL */
	GPtrArray *remedies; /* none if it is left out */
};

struct inventory_node {
	int number; /* -1 for a kernel without NUMA */
	struct hugepages hugepages;
};

typedef struct inventory {
	const struct dpdk_installation *dpdk;
	GPtrArray *nics; /* by address */
	GArray *nodes;
	bool has_iommu;
	GPtrArray *hugepage_remedies;
	json_t *testbed;
	bool is_ring; /* for want of a NIC */
} inventory_t;

struct inventory *inventory_take(const char *sysfs_root, const struct dpdk_installation *dpdk,
                                 GError **error);
void inventory_free(struct inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inventory_t, inventory_free)
