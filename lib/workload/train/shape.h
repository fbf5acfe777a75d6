/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The shape of a decoder with gated feed-forward networks, and the parameters that follow. */

#include <stdbool.h>
#include <stdint.h>

#define MODEL_MAX_LAYERS 4096

struct model_shape {
	const char *name;
	uint32_t hidden, layers, vocabulary;
	bool ties_embeddings; /* the output layer has the embedding's weights */

	uint32_t heads, kv_heads, head_size;
	/* If `kv_rank` is not 0, attention is latent, as DeepSeek's is. */
	struct {
		uint32_t kv_rank, query_rank; /* a query's rank is 0 if it is not compressed */
		uint32_t key_size, rotary_size, value_size; /* of a head */
	} latent;

	uint32_t dense_size; /* the width of a dense layer's feed-forward network */
	/* With no experts, all layers are dense. */
	uint32_t experts, experts_per_token, expert_size, shared_size;
	uint32_t first_expert_layer;
	bool router_has_bias;
};

enum block_kind {
	BLOCK_EMBEDDING,
	BLOCK_ATTENTION,
	BLOCK_DENSE,
	BLOCK_EXPERTS,
	BLOCK_OUTPUT,
};

/* The parameters of a block, with its norm. */
struct block_size {
	uint64_t dense; /* every token meets these */
	uint64_t experts,
		active_experts; /* of all routed experts, and of those that a token meets */
};

/* The output layer's are counted even if they are the embedding's. */
struct block_size block_size_of(const struct model_shape *shape, enum block_kind kind);

static inline enum block_kind feed_forward_of(const struct model_shape *shape, uint32_t layer)
{
	return shape->experts && layer >= shape->first_expert_layer ? BLOCK_EXPERTS : BLOCK_DENSE;
}

struct block_size model_size_of(const struct model_shape *shape);
