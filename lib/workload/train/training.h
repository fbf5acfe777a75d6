/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How a model is trained. docs/reference/training.rst gives the arithmetic. */

#include "workload/parallelism.h"
#include "workload/train/shape.h"

#define VALUE_BYTES 2    /* weights and activations are bf16 */
#define GRADIENT_BYTES 4 /* fp32 */

enum sharding {
	SHARD_NONE,
	SHARD_OPTIMIZER,
	SHARD_FULL,
};

/* The members that may be 0 then take their defaults. */
struct training {
	const char *model;               /* as for model_shape_find() */
	const struct model_shape *shape; /* in place of `model`; or NULL */
	uint32_t layers;                 /* may be 0 */
	struct degrees degrees;
	enum sharding sharding;
	bool sequence_parallel;
	uint32_t sequence_length, micro_batch;
	uint32_t micro_batches; /* may be 0 */
	uint64_t bucket_bytes;  /* may be 0 */
	double tflops;          /* 0: compute takes no time */
	double skew;            /* the exponent of Zipf's law over the ranks of an expert group */
};

static inline uint64_t micro_batch_tokens(const struct training *training)
{
	return (uint64_t)training->sequence_length * training->micro_batch;
}
