/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Rings, trees and halving-doubling send most to the members next to them, so it pays to put near
 * ranks side by side. Two such orders are tried against the given one, on the real traffic.
 */

#include "coll/traffic.h"
#include "tools/topo/nearest.h"
#include "tools/topo/views.h"

struct crossings {
	const struct network *network;
	const uint32_t *members;
	double bytes; /* times the links between switches that they cross */
};

static void add_crossings(void *context, uint32_t from, uint32_t to, uint64_t bytes)
{
	struct crossings *crossings = context;
	uint32_t switches =
		rank_distance(crossings->network, crossings->members[from], crossings->members[to]);

	crossings->bytes += (double)bytes * (MAX(switches, 1) - 1);
}

static double cost_of(const struct network *network, const struct operation *operation,
                      const uint32_t *members)
{
	struct crossings crossings = {network, members, 0};

	struct group group;

	group_init(&group, &network->plan->workload, operation, members);
	for (uint32_t s = 0; s < operation->size_count; s++)
		group_traffic(&group, operation->sizes[s], add_crossings, &crossings);
	group_clear(&group);
	return crossings.bytes;
}

static int compare_cabling(const void *a, const void *b, void *context)
{
	const struct network *network = context;
	const struct plan *plan = network->plan;
	const struct rank *ranks = plan->workload.ranks;
	const struct host_place *hosts = network->routes->hosts;
	struct host_place left = hosts[plan->nics[ranks[*(const uint32_t *)a].nics[0]].port];
	struct host_place right = hosts[plan->nics[ranks[*(const uint32_t *)b].nics[0]].port];

	return left.edge != right.edge ? left.edge - right.edge : left.port - right.port;
}

static void order_by_cabling(const struct network *network, uint32_t *members, uint32_t count)
{
	g_qsort_with_data(members, (int)count, sizeof(*members), compare_cabling, (void *)network);
}

static char *id_list(const struct workload *workload, const uint32_t *members, uint32_t count)
{
	GString *text = g_string_new("");

	for (uint32_t m = 0; m < count; m++)
		g_string_append_printf(text, m ? ",%u" : "%u", workload->ranks[members[m]].id);
	return g_string_free(text, false);
}

static void propose(const struct network *network, const struct operation *operation,
                    struct rows *rows)
{
	static void (*const orderings[])(const struct network *, uint32_t *,
	                                 uint32_t) = {order_by_cabling, order_by_nearness};
	const struct workload *workload = &network->plan->workload;
	const struct communicator *communicator = communicator_of(workload, operation);
	const struct algorithm *algorithm = algorithm_get(operation->algorithm);
	size_t size = communicator->member_count * sizeof(*communicator->members);
	g_autofree uint32_t *best = g_memdup2(communicator->members, size);
	g_autofree uint32_t *trial = g_memdup2(communicator->members, size);
	double given = cost_of(network, operation, best), least = given;

	/* Another root would be another collective, and the order of the rest changes nothing. */
	for (size_t o = 0; o < G_N_ELEMENTS(orderings) && !algorithm->rooted; o++) {
		orderings[o](network, trial, communicator->member_count);

		double cost = cost_of(network, operation, trial);

		if (cost < least) {
			least = cost;
			memcpy(best, trial, size);
		}
	}

	g_autofree char *ranks = id_list(workload, best, communicator->member_count);

	rows_add(rows,
	         ROW(text_cell("workload_set", workload->tenants[operation->tenant].name),
	             text_cell("process_group", communicator->name),
	             text_cell("collective", algorithm->name), whole_cell("upper_bytes", given),
	             whole_cell("proposed_upper_bytes", least),
	             text_cell("proposed_ranks", ranks)));
}

void view_order(struct views *views)
{
	const struct network *network = views->network;
	const struct workload *workload = &network->plan->workload;
	struct rows *rows = tables_add(views->tables, "order");

	for (uint32_t j = 0; j < workload->operation_count; j++)
		if (workload->operations[j].algorithm != POINT_TO_POINT)
			propose(network, &workload->operations[j], rows);
}
