/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * When each node next has work. Each level above the nodes holds the least of every WAKE_FANOUT
 * times below it, so that finding the few busy nodes of a large fabric takes no scan of them all.
 */

#include <glib.h>

#include "base/time.h"

#define WAKE_FANOUT 32

enum wake_level {
	WAKE_NODES,
	WAKE_GROUPS,
	WAKE_TOP,
	WAKE_LEVELS,
};

struct wake_tree {
	time_ps *times[WAKE_LEVELS];
	uint32_t counts[WAKE_LEVELS];
};

/* A node's own time, and those above it. */
struct wake_path {
	time_ps *times[WAKE_LEVELS];
};

/* Every time starts as TIME_NEVER. */
void wake_tree_init(struct wake_tree *tree, uint32_t node_count);
void wake_tree_clear(struct wake_tree *tree);

static inline struct wake_path wake_tree_path(const struct wake_tree *tree, uint32_t node)
{
	return (struct wake_path){{
		&tree->times[WAKE_NODES][node],
		&tree->times[WAKE_GROUPS][node / WAKE_FANOUT],
		&tree->times[WAKE_TOP][node / WAKE_FANOUT / WAKE_FANOUT],
	}};
}

/* The node has work at `at`, if not sooner. */
static inline void wake_path_lower(const struct wake_path *path, time_ps at)
{
	*path->times[WAKE_NODES] = time_min(*path->times[WAKE_NODES], at);
	if (at < *path->times[WAKE_GROUPS]) {
		*path->times[WAKE_GROUPS] = at;
		*path->times[WAKE_TOP] = time_min(*path->times[WAKE_TOP], at);
	}
}

/* One past the last of the times that are under entry `index` of `level`. */
static inline uint32_t wake_tree_end(const struct wake_tree *tree, enum wake_level level,
                                     uint32_t index)
{
	return MIN((index + 1) * WAKE_FANOUT, tree->counts[level - 1]);
}

static inline time_ps wake_tree_least(const struct wake_tree *tree, enum wake_level level,
                                      uint32_t first, uint32_t end)
{
	time_ps least = TIME_NEVER;

	for (uint32_t i = first; i < end; i++)
		least = time_min(least, tree->times[level][i]);
	return least;
}

/* After times under the entry have been put off. */
static inline void wake_tree_update(struct wake_tree *tree, enum wake_level level, uint32_t index)
{
	tree->times[level][index] = wake_tree_least(tree, level - 1, index * WAKE_FANOUT,
	                                            wake_tree_end(tree, level, index));
}

static inline time_ps wake_tree_first(const struct wake_tree *tree)
{
	return wake_tree_least(tree, WAKE_TOP, 0, tree->counts[WAKE_TOP]);
}
