/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/group.h"

#include <glib.h>

static int compare_places(const void *a, const void *b, void *places)
{
	uint64_t left = ((uint64_t *)places)[*(const uint32_t *)a];
	uint64_t right = ((uint64_t *)places)[*(const uint32_t *)b];

	return (left > right) - (left < right);
}

static void find_hosts(struct group *group, const struct workload *workload,
                       const uint32_t *members)
{
	g_autofree uint64_t *places = g_new(uint64_t, group->size);
	struct buckets *hosts = &group->hosts;

	*hosts =
		(struct buckets){0, g_new(uint32_t, group->size + 1), g_new(uint32_t, group->size)};
	for (uint32_t m = 0; m < group->size; m++) {
		const struct rank *rank = &workload->ranks[members[m]];

		places[m] =
			(uint64_t)(workload->interconnect_bps ? rank->host : m) << 32 | rank->xpu;
		hosts->items[m] = m;
	}
	g_qsort_with_data(hosts->items, (int)group->size, sizeof(uint32_t), compare_places, places);

	group->host_of = g_new(uint32_t, group->size);
	for (uint32_t i = 0; i < group->size; i++) {
		if (i == 0 || places[hosts->items[i]] >> 32 != places[hosts->items[i - 1]] >> 32)
			hosts->start[hosts->count++] = i;
		group->host_of[hosts->items[i]] = hosts->count - 1;
	}
	hosts->start[hosts->count] = group->size;
}

static uint32_t sender_of(const void *pairs, uint32_t pair)
{
	return ((const struct rank_pair *)pairs)[pair].sender;
}

static uint32_t receiver_of(const void *pairs, uint32_t pair)
{
	return ((const struct rank_pair *)pairs)[pair].receiver;
}

void group_init(struct group *group, const struct workload *workload,
                const struct operation *operation, const uint32_t *members)
{
	*group = (struct group){
		.algorithm = algorithm_get(operation->algorithm),
		.size = communicator_of(workload, operation)->member_count,
		.pairs = operation->pairs,
	};
	find_hosts(group, workload, members);
	if (operation->algorithm == POINT_TO_POINT) {
		group->pairs_from =
			buckets_fill(group->size, operation->pair_count, sender_of, group->pairs);
		group->pairs_to =
			buckets_fill(group->size, operation->pair_count, receiver_of, group->pairs);
	}
}

void group_clear(struct group *group)
{
	buckets_clear(&group->hosts);
	buckets_clear(&group->pairs_from);
	buckets_clear(&group->pairs_to);
	g_free(group->host_of);
}
