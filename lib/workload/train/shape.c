/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/train/shape.h"

#define GATED_MATRICES 3

static uint64_t attention_size(const struct model_shape *shape)
{
	uint64_t hidden = shape->hidden, heads = shape->heads;

	if (!shape->latent.kv_rank)
		return 2 * hidden * (heads + shape->kv_heads) * shape->head_size;

	/* Each compressed vector has a norm of its own. */
	uint64_t kv_rank = shape->latent.kv_rank, query_rank = shape->latent.query_rank;
	uint64_t queries = heads * (shape->latent.key_size + shape->latent.rotary_size);
	uint64_t keys_and_values = heads * (shape->latent.key_size + shape->latent.value_size);

	return (query_rank ? query_rank * (hidden + 1 + queries) : hidden * queries) +
	       kv_rank * (hidden + 1 + keys_and_values) + hidden * shape->latent.rotary_size +
	       hidden * heads * shape->latent.value_size;
}

struct block_size block_size_of(const struct model_shape *shape, enum block_kind kind)
{
	uint64_t hidden = shape->hidden, norm = hidden;
	uint64_t expert = GATED_MATRICES * hidden * shape->expert_size;
	uint64_t router = (hidden + shape->router_has_bias) * shape->experts;

	switch (kind) {
	case BLOCK_EMBEDDING:
		return (struct block_size){.dense = hidden * shape->vocabulary};
	case BLOCK_ATTENTION:
		return (struct block_size){.dense = attention_size(shape) + norm};
	case BLOCK_DENSE:
		return (struct block_size){.dense = GATED_MATRICES * hidden * shape->dense_size +
		                                    norm};
	case BLOCK_EXPERTS:
		return (struct block_size){
			GATED_MATRICES * hidden * shape->shared_size + router + norm,
			expert * shape->experts, expert * shape->experts_per_token};
	default:
		return (struct block_size){.dense = hidden * shape->vocabulary + norm};
	}
}

struct block_size model_size_of(const struct model_shape *shape)
{
	struct block_size total = block_size_of(shape, BLOCK_OUTPUT);

	if (!shape->ties_embeddings)
		total.dense += block_size_of(shape, BLOCK_EMBEDDING).dense;
	for (uint32_t layer = 0; layer < shape->layers; layer++) {
		struct block_size network = block_size_of(shape, feed_forward_of(shape, layer));

		total.dense += block_size_of(shape, BLOCK_ATTENTION).dense + network.dense;
		total.experts += network.experts;
		total.active_experts += network.active_experts;
	}
	return total;
}
