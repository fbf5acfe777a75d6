/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A workload of one operation over all its ranks, for tests to adjust. */

#include "coll/workload.h"

#define ONE_OPERATION_MAX_RANKS 33

struct one_operation {
	struct workload workload;
	struct communicator communicator;
	struct operation operation;
	struct stage stage;
	struct tenant tenant;
	struct rank ranks[ONE_OPERATION_MAX_RANKS];
	uint32_t members[ONE_OPERATION_MAX_RANKS];
	uint32_t nics[ONE_OPERATION_MAX_RANKS][2];
	uint64_t size;
};

static inline void one_operation_init(struct one_operation *one, enum algorithm_id algorithm,
                                      uint32_t ranks, uint32_t per_host, uint64_t size)
{
	one->size = size;
	for (uint32_t r = 0; r < ranks; r++) {
		one->members[r] = r;
		one->nics[r][0] = 2 * r;
		one->nics[r][1] = 2 * r + 1;
		one->ranks[r] =
			(struct rank){r, r / per_host, r % per_host, one->nics[r], 1, r % per_host};
	}
	one->operation = (struct operation){
		.algorithm = algorithm,
		.sizes = &one->size,
		.size_count = 1,
		.iterations = 1,
	};
	one->communicator = (struct communicator){
		.members = one->members,
		.member_count = ranks,
		.transport = {.message_bytes = 1000, .qps_per_pair = 1, .reuse_qps = true},
	};
	one->stage = (struct stage){.operation_count = 1, .repeats = 1};
	one->tenant = (struct tenant){.stages = &one->stage, .stage_count = 1, .repeats = 1};
	one->workload = (struct workload){
		.ranks = one->ranks,
		.rank_count = ranks,
		.host_count = (ranks + per_host - 1) / per_host,
		.interconnect_bps = per_host > 1 ? 8e12 : 0, /* a byte a picosecond */
		.barrier_time = 1,
		.communicators = &one->communicator,
		.communicator_count = 1,
		.operations = &one->operation,
		.operation_count = 1,
		.tenants = &one->tenant,
		.tenant_count = 1,
	};
}
