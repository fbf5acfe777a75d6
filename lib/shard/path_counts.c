/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/path_counts.h"

#include "roce/mrc/settings.h"

static uint32_t evs_of(const struct plan *plan)
{
	return plan_uses_mrc(plan) ? plan->ports[0].settings.roce.mrc->evs : 0;
}

uint32_t path_counts_capacity(const struct qp_map *qp_map)
{
	uint32_t evs = evs_of(qp_map->plan);

	return evs ? MIN(qp_map->qp_count, MAX_COUNTED_EVS / evs) : 0;
}

uint64_t path_counts_bytes(const struct qp_map *qp_map)
{
	return sizeof(struct path_counters) * path_counts_capacity(qp_map) * evs_of(qp_map->plan);
}

struct path_counts path_counts_new(const struct qp_map *qp_map)
{
	return (struct path_counts){g_malloc0(path_counts_bytes(qp_map)),
	                            path_counts_capacity(qp_map), evs_of(qp_map->plan)};
}

void path_counts_clear(struct path_counts *counts)
{
	g_free(counts->counters);
	*counts = (struct path_counts){0};
}
