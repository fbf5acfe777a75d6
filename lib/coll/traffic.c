/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/traffic.h"

#include <glib.h>

#include "base/compiler.h"

/* So large that it does not matter how the chunks are rounded. */
#define WEIGHED_BYTES (UINT64_C(1) << 50)

struct traffic_walk {
	struct program program;
	void (*visit)(void *context, uint32_t from, uint32_t to, uint64_t bytes);
	void *context;
};

static void visit_send(struct program *program, const struct piece *piece)
{
	struct traffic_walk *walk = CONTAINER_OF(program, struct traffic_walk, program);

	if (piece->action == PIECE_SEND)
		walk->visit(walk->context, program->member, piece->peer,
		            program_piece_bytes(program, piece));
}

void group_traffic(const struct group *group, uint64_t bytes,
                   void (*visit)(void *context, uint32_t from, uint32_t to, uint64_t bytes),
                   void *context)
{
	struct traffic_walk walk = {{.group = group, .emit = visit_send}, visit, context};
	struct program *program = &walk.program;

	program_size(program, bytes);
	for (program->member = 0; program->member < group->size; program->member++)
		for (program->index = 0; program->index < group->program_count; program->index++)
			program_outline(program);
}

struct weighing {
	struct group group;
	struct member_load *loads;
	double bus_bytes;
	bool uses_network;
};

static void weigh_send(void *context, uint32_t from, uint32_t to, uint64_t bytes)
{
	struct weighing *weighing = context;

	if (group_shares_host(&weighing->group, from, to) || !bytes)
		return;
	weighing->loads[from].sent += (double)bytes / weighing->bus_bytes;
	weighing->loads[to].received += (double)bytes / weighing->bus_bytes;
	weighing->uses_network = true;
}

/* False if nothing crosses the network. */
static bool weigh_members(const struct workload *workload, const struct operation *operation,
                          struct member_load *loads)
{
	struct weighing weighing = {.loads = loads};
	struct group *group = &weighing.group;

	group_init(group, workload, operation, communicator_of(workload, operation)->members);
	weighing.bus_bytes = WEIGHED_BYTES * group->algorithm->bus_factor(group->size);
	group_traffic(group, WEIGHED_BYTES, weigh_send, &weighing);
	group_clear(group);
	return weighing.uses_network;
}

struct member_load *operation_member_loads(const struct workload *workload,
                                           const struct operation *operation)
{
	const struct algorithm *algorithm = algorithm_get(operation->algorithm);
	uint32_t count = communicator_of(workload, operation)->member_count;
	struct member_load *loads = g_new0(struct member_load, count);

	if ((algorithm->weighs_nics || operation->shares) &&
	    weigh_members(workload, operation, loads))
		return loads;
	if (operation->algorithm != POINT_TO_POINT)
		for (uint32_t m = 0; m < (algorithm->rooted ? 1 : count); m++)
			loads[m].sent = 1;
	for (uint32_t p = 0; p < operation->pair_count; p++)
		loads[operation->pairs[p].sender].sent = 1;
	return loads;
}

double operation_rounds_per_size(const struct workload *workload, const struct operation *operation)
{
	return (double)workload->tenants[operation->tenant].repeats *
	       stage_of(workload, operation)->repeats *
	       (operation->fill_time ? 1 : operation->iterations);
}

struct byte_count {
	struct group group;
	double bytes;
};

static void count_network_bytes(void *context, uint32_t from, uint32_t to, uint64_t bytes)
{
	struct byte_count *count = context;

	if (!group_shares_host(&count->group, from, to))
		count->bytes += (double)bytes;
}

double workload_network_bytes(const struct workload *workload)
{
	double total = 0;

	if (workload->job)
		return workload->job->network_bytes * workload->operations[JOB_STEP].iterations;
	for (uint32_t j = 0; j < workload->operation_count; j++) {
		const struct operation *operation = &workload->operations[j];
		struct byte_count count = {.bytes = 0};

		if (operation->fill_time)
			return 0;
		group_init(&count.group, workload, operation,
		           communicator_of(workload, operation)->members);
		for (uint32_t s = 0; s < operation->size_count; s++)
			group_traffic(&count.group, operation->sizes[s], count_network_bytes,
			              &count);
		group_clear(&count.group);
		total += count.bytes * operation_rounds_per_size(workload, operation);
	}
	return total;
}
