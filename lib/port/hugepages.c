/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/hugepages.h"

#include <inttypes.h>

#include "port/sysfs.h"

static uint64_t mib_of(const char *size_directory, const char *count_file)
{
	uint64_t page_kib = g_ascii_strtoull(strrchr(size_directory, '-') + 1, NULL, 10);
	double pages = sysfs_number(size_directory, count_file);

	return pages > 0 ? (uint64_t)pages * page_kib >> 10 : 0;
}

struct hugepages hugepages_of_node(const char *sysfs_root, int node)
{
	g_autofree char *pattern =
		node < 0
			? g_strdup("kernel/mm/hugepages/hugepages-*")
			: g_strdup_printf("devices/system/node/node%d/hugepages/hugepages-*", node);
	g_auto(GStrv) sizes = sysfs_glob(sysfs_root, pattern);
	struct hugepages pages = {0};

	for (char **size = sizes; *size; size++) {
		pages.total_mib += mib_of(*size, "nr_hugepages");
		pages.free_mib += mib_of(*size, "free_hugepages");
	}
	return pages;
}

struct remedy *hugepages_remedy(const char *sysfs_root, int node, size_t needed_bytes)
{
	struct hugepages pages = hugepages_of_node(sysfs_root, node);
	uint64_t needed_mib = needed_bytes >> 20;

	if (pages.free_mib >= needed_mib)
		return NULL;

	g_autofree char *place =
		node < 0 ? g_strdup("the server") : g_strdup_printf("NUMA node %d", node);
	g_autofree char *option = node < 0 ? g_strdup("") : g_strdup_printf(" --node %d", node);
	struct remedy *remedy = remedy_new(
		"%s has %" PRIu64
		" MiB of free hugepages, and rocemu's packet buffers may take %" PRIu64 " MiB",
		place, pages.free_mib, needed_mib);

	remedy_need_program(remedy, "dpdk-hugepages.py", "dpdk");
	/* The size includes what others use. --setup would clear the pages of every other node. */
	remedy_add_command(remedy, "dpdk-hugepages.py%s --reserve %" PRIu64 "G", option,
	                   (pages.total_mib + needed_mib - pages.free_mib) / 1024 + 1);
	return remedy;
}
