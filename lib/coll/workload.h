/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What the ranks do. Tenants run at once; each passes through its stages in order; a stage runs its
 * operations one after another or together. A single collective is one tenant, one stage and one
 * operation.
 */

#include <stdbool.h>

#include "base/index.h"
#include "wire/work.h"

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

struct rank {
	uint32_t id; /* the config's rank_id */
	uint32_t host;
	uint32_t xpu;   /* its place in the host */
	uint32_t *nics; /* at least one */
	uint32_t nic_count;
};

struct transport {
	uint32_t message_bytes;
	uint32_t qps_per_pair;
	enum verb verb;
	bool reuse_qps;
	bool use_cm;
};

struct credits {
	uint32_t window; /* 0: senders do not wait for credits */
	bool per_stream; /* a credit releases one QP, not all of the pair's */
	time_ps compute_delay;
	double compute_bytes_per_second; /* of the automatic delay; 0 if it is manual */
};

struct rank_pair {
	uint32_t sender, receiver;
};

struct operation {
	const char *process_group; /* NULL in a single collective */
	uint32_t tenant;
	enum algorithm_id algorithm;
	uint32_t *members; /* indexes of ranks; the first is the root */
	uint32_t member_count;
	struct rank_pair *pairs; /* POINT_TO_POINT: indexes into `members` */
	uint32_t pair_count;
	uint64_t *sizes;
	uint32_t size_count;
	uint32_t iterations; /* of each size */
	time_ps fill_time;   /* if not 0, repeat for this long instead */
	time_ps gap;
	struct transport transport;
	struct credits credits;
};

struct stage {
	uint32_t first_operation, operation_count;
	bool parallel;
	uint32_t repeats;
	time_ps gap;
};

struct tenant {
	const char *name; /* NULL in a single collective */
	struct stage *stages;
	uint32_t stage_count;
	uint32_t repeats;
	time_ps gap;
	uint32_t *background_flows; /* raw flows that run as long as the tenant does */
	uint32_t background_flow_count;
};

struct workload {
	bool is_mix;
	struct rank *ranks; /* by rising id */
	uint32_t rank_count;
	uint32_t host_count;
	double interconnect_bps; /* 0: ranks on one host use the network */
	struct operation *operations;
	uint32_t operation_count; /* 0 if the config has no collective */
	struct tenant *tenants;
	uint32_t tenant_count;
};

/* How often the operation runs each size. Filling a time counts as one round. */
double operation_rounds_per_size(const struct workload *workload, uint32_t operation);

/* Payload bytes that the whole workload puts on the network; 0 if time decides. */
double workload_network_bytes(const struct workload *workload);
