/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What data parallelism moves: gradients, and the weights that are sharded. Each function adds the
 * calls that its kind of sharding has, and none for the others. The calls wait for the node
 * `after`.
 */

#include "workload/graph_builder.h"
#include "workload/train/training.h"

/* By one rank. */
struct held_parameters {
	uint64_t dense, experts;
};

/* With expert parallelism, fewer ranks hold the same experts than hold the other weights. */
struct replica_group {
	enum parallel_group slot;
	uint32_t size;
	uint64_t parameters;                   /* whose gradients are in buckets */
	uint32_t last_reduction, last_awaited; /* nodes; the first waits for the second */
};

struct weight_traffic {
	const struct training *training;
	struct graph_builder *graph;
	uint64_t label;                 /* for the nodes that follow */
	struct replica_group groups[3]; /* ends with one of size 0 */
};

struct weight_traffic weight_traffic_new(const struct training *training,
                                         struct graph_builder *graph);

/* SHARD_FULL. The first returns the node that has the weights, or NO_INDEX. */
uint32_t weights_gather(struct weight_traffic *traffic, struct held_parameters held,
                        uint32_t after);
void weights_scatter_gradients(struct weight_traffic *traffic, struct held_parameters held,
                               uint32_t after);

/* The other two. These gradients are complete, and each bucket that they fill is reduced. */
void weights_fill_buckets(struct weight_traffic *traffic, struct held_parameters held,
                          uint32_t after);

/* Reduces the last buckets. Returns a node that waits for all gradients, and for `after`. */
uint32_t weights_finish_gradients(struct weight_traffic *traffic, uint32_t after);

/* SHARD_OPTIMIZER. */
void weights_gather_updated(struct weight_traffic *traffic, uint32_t after);
