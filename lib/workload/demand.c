/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/demand.h"

#include "coll/channel_map.h"
#include "coll/group.h"

/* So large that the rounding of chunks does not matter. */
#define SAMPLE_BYTES (UINT64_C(1) << 36)

struct demand_finder {
	const struct workload *workload;
	struct model_network *network;
	GArray *capacities;
	GPtrArray *demands;
	const struct demand **of_operation; /* of collectives, once they are known */

	/* Of the demand that is being found. */
	struct program program;
	const struct operation *operation;
	struct demand *demand;
	double *link_bytes, *flow_bytes; /* the latter by peer, of one program */
	GArray *path, *peers;
	time_ps round_trip;
	bool uses_network;
};

static void free_demand(void *demand)
{
	g_array_unref(((struct demand *)demand)->links);
	g_free(demand);
}

struct demand_finder *demand_finder_new(const struct plan *plan, struct model_network *network)
{
	struct demand_finder *finder = g_new(struct demand_finder, 1);
	const struct workload *workload = &plan->workload;
	double interconnect = workload->interconnect_bps / 8;

	*finder = (struct demand_finder){
		workload,
		network,
		g_array_new(false, false, sizeof(double)),
		g_ptr_array_new_with_free_func(free_demand),
		g_new0(const struct demand *, workload->operation_count),
		.link_bytes = g_new0(double, network->link_count + 2 * workload->rank_count),
		.flow_bytes = g_new0(double, workload->rank_count),
		.path = g_array_new(false, false, sizeof(struct link_demand)),
		.peers = g_array_new(false, false, sizeof(uint32_t)),
	};
	g_array_append_vals(finder->capacities, network->capacities, network->link_count);
	for (uint32_t i = 0; i < 2 * workload->rank_count; i++)
		g_array_append_val(finder->capacities, interconnect);
	return finder;
}

void demand_finder_free(struct demand_finder *finder)
{
	g_array_unref(finder->capacities);
	g_ptr_array_unref(finder->demands);
	g_free(finder->of_operation);
	g_free(finder->link_bytes);
	g_free(finder->flow_bytes);
	g_array_unref(finder->path);
	g_array_unref(finder->peers);
	g_free(finder);
}

const GArray *demand_finder_capacities(const struct demand_finder *finder)
{
	return finder->capacities;
}

static void load_link(struct demand_finder *finder, uint32_t link, double bytes)
{
	if (!finder->link_bytes[link])
		g_array_append_vals(finder->demand->links, &(struct link_demand){.link = link}, 1);
	finder->link_bytes[link] += bytes;
}

static void add_flow(struct demand_finder *finder, const struct model_transfer *transfer,
                     double bytes)
{
	const struct workload *workload = finder->workload;
	const uint32_t *members = workload->communicators[transfer->communicator].members;
	uint32_t from = members[transfer->from], to = members[transfer->to];
	struct demand *demand = finder->demand;

	demand->largest_flow = MAX(demand->largest_flow, bytes);
	if (workload->interconnect_bps && workload->ranks[from].host == workload->ranks[to].host) {
		demand->interconnect_bytes += bytes;
		load_link(finder, finder->network->link_count + 2 * from, bytes);
		load_link(finder, finder->network->link_count + 2 * to + 1, bytes);
		return;
	}
	demand->network_bytes += bytes;
	g_array_set_size(finder->path, 0);
	finder->round_trip =
		time_max(finder->round_trip,
	                 finder->network->route(finder->network, transfer, finder->path));
	for (guint i = 0; i < finder->path->len; i++) {
		const struct link_demand *hop = &g_array_index(finder->path, struct link_demand, i);

		load_link(finder, hop->link, bytes * hop->flows);
	}
}

static void gather_send(struct program *program, const struct piece *piece)
{
	struct demand_finder *finder = CONTAINER_OF(program, struct demand_finder, program);
	uint64_t bytes = piece->action == PIECE_SEND ? program_piece_bytes(program, piece) : 0;

	if (bytes && !finder->flow_bytes[piece->peer])
		g_array_append_val(finder->peers, piece->peer);
	finder->flow_bytes[piece->peer] += (double)bytes / SAMPLE_BYTES;
}

static void add_program(struct demand_finder *finder)
{
	struct program *program = &finder->program;

	program_outline(program);
	for (guint i = 0; i < finder->peers->len; i++) {
		uint32_t peer = g_array_index(finder->peers, uint32_t, i);

		add_flow(finder,
		         &(struct model_transfer){finder->operation->communicator, program->member,
		                                  peer, program->index},
		         finder->flow_bytes[peer]);
		finder->flow_bytes[peer] = 0;
	}
	g_array_set_size(finder->peers, 0);
}

static void note_network_use(struct program *program, const struct piece *piece)
{
	CONTAINER_OF(program, struct demand_finder, program)->uses_network |=
		!group_shares_host(program->group, program->member, piece->peer);
}

/* The first member stands for all. Its programs run at once, so the longest counts. */
static uint32_t count_network_steps(struct demand_finder *finder)
{
	struct program *program = &finder->program;
	uint32_t most = 1;

	program->emit = note_network_use;
	program->member = 0;
	for (program->index = 0; program->index < program->group->program_count; program->index++) {
		uint32_t count = 0;

		finder->uses_network = false;
		for (uint32_t step = 0; program_step(program, step); step++) {
			count += finder->uses_network;
			finder->uses_network = false;
		}
		most = MAX(most, count);
	}
	return most;
}

static void add_collective(struct demand_finder *finder)
{
	struct program *program = &finder->program;
	struct group group;

	group_init(&group, finder->workload, finder->operation,
	           communicator_of(finder->workload, finder->operation)->members);
	*program = (struct program){.group = &group, .emit = gather_send};
	program_size(program, SAMPLE_BYTES);
	for (program->member = 0; program->member < group.size; program->member++)
		for (program->index = 0; program->index < group.program_count; program->index++)
			add_program(finder);
	if (finder->round_trip)
		finder->demand->waits = finder->round_trip * count_network_steps(finder);
	group_clear(&group);
	program->group = NULL;
}

static void begin_demand(struct demand_finder *finder, uint32_t operation)
{
	finder->demand = g_new0(struct demand, 1);
	finder->demand->links = g_array_new(false, false, sizeof(struct link_demand));
	g_ptr_array_add(finder->demands, finder->demand);
	finder->operation = &finder->workload->operations[operation];
	finder->round_trip = 0;
}

static const struct demand *finish_demand(struct demand_finder *finder)
{
	struct demand *demand = finder->demand;

	for (guint i = 0; i < demand->links->len; i++) {
		struct link_demand *load = &g_array_index(demand->links, struct link_demand, i);

		load->flows = (float)(finder->link_bytes[load->link] / demand->largest_flow);
		finder->link_bytes[load->link] = 0;
	}
	return demand;
}

const struct demand *demand_of_collective(struct demand_finder *finder, uint32_t operation)
{
	if (!finder->of_operation[operation]) {
		begin_demand(finder, operation);
		add_collective(finder);
		finder->of_operation[operation] = finish_demand(finder);
	}
	return finder->of_operation[operation];
}

const struct demand *demand_of_sends(struct demand_finder *finder, uint32_t operation,
                                     struct rank_pair pair)
{
	begin_demand(finder, operation);
	add_flow(finder,
	         &(struct model_transfer){finder->operation->communicator, pair.sender,
	                                  pair.receiver, POINT_TO_POINT_PROGRAM},
	         1);
	finder->demand->waits = finder->round_trip;
	return finish_demand(finder);
}
