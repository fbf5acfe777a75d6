/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/wake_tree.h"

void wake_tree_init(struct wake_tree *tree, uint32_t node_count)
{
	uint32_t count = node_count;

	for (unsigned level = 0; level < WAKE_LEVELS; level++) {
		tree->counts[level] = count;
		tree->times[level] = g_new(time_ps, count);
		for (uint32_t i = 0; i < count; i++)
			tree->times[level][i] = TIME_NEVER;
		count = (count + WAKE_FANOUT - 1) / WAKE_FANOUT;
	}
}

void wake_tree_clear(struct wake_tree *tree)
{
	for (unsigned level = 0; level < WAKE_LEVELS; level++)
		g_free(tree->times[level]);
}
