/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/default_algorithm.h"

#include <glib.h>

static const struct {
	enum algorithm_id flat, on_rails;
} choices[COLLECTIVE_COUNT] = {
	[COLLECTIVE_ALL_REDUCE] = {ALL_REDUCE_UNIDIRECTIONAL_RING, ALL_REDUCE_RAIL_RINGS},
	[COLLECTIVE_ALL_GATHER] = {ALL_GATHER_RING, ALL_GATHER_RAIL_RINGS},
	[COLLECTIVE_REDUCE_SCATTER] = {REDUCE_SCATTER_RING, REDUCE_SCATTER_RAIL_RINGS},
	[COLLECTIVE_ALL_TO_ALL] = {ALL_TO_ALL_PARALLEL, ALL_TO_ALL_PXN},
	[COLLECTIVE_BROADCAST] = {BROADCAST_CHAIN, BROADCAST_CHAIN},
	[COLLECTIVE_REDUCE] = {REDUCE_CHAIN, REDUCE_CHAIN},
	[COLLECTIVE_GATHER] = {GATHER_PARALLEL, GATHER_PARALLEL},
	[COLLECTIVE_SCATTER] = {SCATTER_PARALLEL, SCATTER_PARALLEL},
	[COLLECTIVE_SEND_RECEIVE] = {POINT_TO_POINT, POINT_TO_POINT},
};

static uint32_t count_hosts(const struct workload *workload,
                            const struct communicator *communicator)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

	for (uint32_t m = 0; m < communicator->member_count; m++)
		g_hash_table_add(hosts,
		                 GUINT_TO_POINTER(workload->ranks[communicator->members[m]].host));
	return g_hash_table_size(hosts);
}

enum algorithm_id default_algorithm(const struct workload *workload,
                                    const struct communicator *communicator,
                                    enum collective collective)
{
	uint32_t hosts = count_hosts(workload, communicator);
	bool is_flat =
		!workload->interconnect_bps || hosts == 1 || hosts == communicator->member_count;

	return is_flat ? choices[collective].flat : choices[collective].on_rails;
}
