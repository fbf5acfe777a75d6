/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The hugepages of a NUMA node, or of the whole machine for node -1. */

#include <stdint.h>

#include "port/remedy.h"

/* Pages of all sizes together. */
struct hugepages {
	uint64_t total_mib, free_mib;
};

struct hugepages hugepages_of_node(const char *sysfs_root, int node);

/* NULL if that much is free. */
struct remedy *hugepages_remedy(const char *sysfs_root, int node, size_t needed_bytes);
