/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The shards of one process. */

#include "shard/shard.h"

struct shard_set;

/* Which shard owns what. The backend fills it in. */
struct shard_placement {
	uint32_t shard_count;
	uint32_t *shard_of_nic;  /* NICs with the same group must share one; NO_INDEX: elsewhere */
	uint32_t *shard_of_port; /* the one that runs its raw flows; NO_INDEX: another process */
};

struct shard_set_options {
	const struct qp_map *qp_map;
	const struct shard_placement *placement;
	struct record_sink **records; /* of each shard */
	struct qp_state *qp_states;   /* that QPs count straight into, or NULL */
	time_ps series_interval;
	bool wall, unshaped;
};

struct shard_set *shard_set_new(const struct shard_set_options *options);
void shard_set_free(struct shard_set *set);
struct shard **shard_set_shards(const struct shard_set *set);
