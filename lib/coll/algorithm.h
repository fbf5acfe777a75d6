/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The table of collective algorithms. */

#include "coll/program.h"

enum algorithm_id {
	ALL_TO_ALL_PARALLEL,
	ALL_TO_ALL_PXN,
	ALL_REDUCE_UNIDIRECTIONAL_RING,
	ALL_REDUCE_BIDIRECTIONAL_RING,
	ALL_REDUCE_VECTOR_HALVING_DOUBLING,
	ALL_REDUCE_DOUBLE_BINARY_TREE,
	ALL_GATHER_RING,
	REDUCE_SCATTER_RING,
	BROADCAST_PARALLEL,
	GATHER_PARALLEL,
	POINT_TO_POINT,
	ALGORITHM_COUNT,
};

const struct algorithm *algorithm_get(enum algorithm_id id);
