/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Each kind of topology adds its switches and cables, and says where the test ports go. */

#include "fabric/topology/builder.h"

typedef bool topology_kind_fn(struct builder *builder, GError **error);
topology_kind_fn build_leaf_spine, build_fat_tree, build_rail, build_hypercube, build_graph,
	build_file;
