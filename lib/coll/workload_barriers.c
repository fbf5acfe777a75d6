/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/workload_barriers.h"

static uint32_t id_of(enum barrier_kind kind, uint32_t subject)
{
	return subject * BARRIER_KINDS + kind;
}

/* Every tenant has an operation, so there are no more tenants than operations. */
struct barriers *workload_barriers_new(const struct workload *workload)
{
	return barriers_new(workload->operation_count * BARRIER_KINDS, workload->barrier_time);
}

struct barrier round_barrier(const struct workload *workload, uint32_t operation)
{
	return (struct barrier){
		.id = id_of(BARRIER_ROUND, operation),
		.parties =
			communicator_of(workload, &workload->operations[operation])->member_count,
		.first_communicator = operation,
		.communicator_count = 1,
	};
}

struct barrier gate_before(const struct workload *workload, uint32_t operation)
{
	const struct stage *stage = stage_of(workload, &workload->operations[operation]);
	uint32_t first = stage->parallel ? stage->first_operation : operation;

	return (struct barrier){.id = id_of(BARRIER_GATE, first),
	                        .first_communicator = first,
	                        .communicator_count = stage->parallel ? stage->operation_count : 1};
}

/* NO_INDEX at the tenant's end. */
static uint32_t next_operation(const struct workload *workload, struct barrier gate, uint32_t epoch,
                               uint32_t pass)
{
	const struct operation *operation = &workload->operations[gate.first_communicator];
	const struct tenant *tenant = &workload->tenants[operation->tenant];
	const struct stage *stage = stage_of(workload, operation);
	uint32_t following = gate.first_communicator + gate.communicator_count;

	if (following < stage->first_operation + stage->operation_count)
		return following;
	if (pass + 1 < stage->repeats)
		return stage->first_operation;
	if (operation->stage + 1 < tenant->stage_count)
		return following;
	return epoch + 1 < tenant->repeats ? tenant->stages[0].first_operation : NO_INDEX;
}

struct barrier barrier_after(const struct workload *workload, uint32_t operation, uint32_t epoch,
                             uint32_t pass)
{
	struct barrier gate = gate_before(workload, operation);
	uint32_t next = next_operation(workload, gate, epoch, pass);
	struct barrier after =
		next == NO_INDEX
			? (struct barrier){.id = id_of(BARRIER_TENANT_END,
	                                               workload->operations[operation].tenant)}
			: gate_before(workload, next);

	after.parties = gate.communicator_count;
	return after;
}

struct barrier_event tenant_start(const struct workload *workload, uint32_t tenant, time_ps at)
{
	struct barrier gate =
		gate_before(workload, workload->tenants[tenant].stages[0].first_operation);

	return (struct barrier_event){
		.barrier = gate, .opening = {.barrier = gate.id, .last_arrival = at, .time = at}};
}
