/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/error.h"
#include "coll/workload.h"

/* Two QPs that an operation needs. Connection c has the QPs 2c (side 0) and 2c + 1 (side 1). */
struct channel {
	uint32_t operation;
	uint32_t rank[2];
	uint32_t nic[2];
	bool sends[2];
	bool is_control; /* carries credits, not data */
};

struct channel_map {
	struct channel *channels;
	uint32_t count;
	struct channel_index *index; /* how the scheduler finds them */
};

/* Fails, before it allocates them, if the QPs would be more than `max_qps`. */
bool channel_map_plan(const struct workload *workload, uint32_t max_qps, struct channel_map *out,
                      GError **error);
void channel_map_clear(struct channel_map *channel_map);
