/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/group.h"

#include <stdlib.h>

#include <glib.h>

struct place {
	uint32_t host, rail, xpu, member;
};

static int compare_places(const void *a, const void *b)
{
	const struct place *left = a, *right = b;

	if (left->host != right->host)
		return left->host > right->host ? 1 : -1;
	if (left->rail != right->rail)
		return left->rail > right->rail ? 1 : -1;
	return (left->xpu > right->xpu) - (left->xpu < right->xpu);
}

static void find_hosts(struct group *group, const struct workload *workload,
                       const uint32_t *members)
{
	g_autofree struct place *places = g_new(struct place, group->size);
	struct buckets *hosts = &group->hosts;

	for (uint32_t m = 0; m < group->size; m++) {
		const struct rank *rank = &workload->ranks[members[m]];

		places[m] = (struct place){workload->interconnect_bps ? rank->host : m, rank->rail,
		                           rank->xpu, m};
	}
	qsort(places, group->size, sizeof(*places), compare_places);

	*hosts =
		(struct buckets){0, g_new(uint32_t, group->size + 1), g_new(uint32_t, group->size)};
	group->host_of = g_new(uint32_t, group->size);
	group->rail_of = g_new(uint32_t, group->size);
	for (uint32_t i = 0; i < group->size; i++) {
		if (i == 0 || places[i].host != places[i - 1].host)
			hosts->start[hosts->count++] = i;
		hosts->items[i] = places[i].member;
		group->host_of[places[i].member] = hosts->count - 1;
		group->rail_of[places[i].member] = places[i].rail;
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

static double *bounds_of(const double *shares, uint32_t count)
{
	double *bounds = g_new(double, count + 1);

	bounds[0] = 0;
	for (uint32_t m = 0; m < count; m++)
		bounds[m + 1] = bounds[m] + shares[m];
	for (uint32_t m = 1; m <= count; m++)
		bounds[m] /= bounds[count];
	return bounds;
}

void group_init(struct group *group, const struct workload *workload,
                const struct operation *operation, const uint32_t *members)
{
	*group = (struct group){
		.algorithm = algorithm_get(operation->algorithm),
		.size = communicator_of(workload, operation)->member_count,
		.program_count = algorithm_get(operation->algorithm)->two_programs ? 2 : 1,
		.pairs = operation->pairs,
		.returns = operation->returns,
	};
	find_hosts(group, workload, members);
	if (group->algorithm->lay_out)
		group->algorithm->lay_out(group);
	if (operation->shares)
		group->share_bounds = bounds_of(operation->shares, group->size);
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
	g_free(group->rail_of);
	g_free(group->rings.order);
	g_free(group->rings.position);
	g_free(group->share_bounds);
}
