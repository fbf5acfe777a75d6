/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a backend gives the shards that it runs. */

#include "shard/snapshot.h"

/* Which shard owns what. The backend fills it in. */
struct shard_placement {
	uint32_t shard_count;
	uint32_t *shard_of_nic;  /* NICs with the same group must share one; NO_INDEX: elsewhere */
	uint32_t *shard_of_port; /* the one that runs its raw flows; NO_INDEX: another process */
};

struct shard_waker {
	/* The shard, or the control thread if it is NO_INDEX, has new work at `at`. */
	void (*wake)(struct shard_waker *waker, uint32_t shard, time_ps at);
};

struct shard_setup {
	const struct qp_map *qp_map;
	const struct shard_placement *placement;
	struct shard_waker *waker;
	struct snapshot *snapshot; /* that QPs count straight into, or NULL */
	time_ps series_interval;
	bool wall, unshaped, counts_paths;
	bool opens_barriers; /* the last rank to arrive does so, with no word from the control
	                        thread */
};
