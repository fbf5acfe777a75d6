/* SPDX-License-Identifier: BSD-3-Clause */

/* The single collective, and what every operation has: an algorithm and a transport. */

#include "otg/plan/planner.h"

#define DEFAULT_DATA_BYTES (UINT64_C(1) << 30)
#define SWEEP_MAX_SIZES 64 /* it at least doubles */

/* A reduction reads two bytes of memory and writes one for each byte received. */
#define REDUCTION_PASSES 3
#define A100_MEMORY_BYTES_PER_SECOND 2.0e12
#define H100_MEMORY_BYTES_PER_SECOND 3.35e12

static struct credits read_credits(const Otg__CreditFlowControl *control)
{
	const Otg__ComputeDelay *delay = OR_DEFAULT(control->compute_delay, COMPUTE_DELAY);
	struct credits credits = {
		.window = control->max_inflight_credits,
		.per_stream = control->credit_distribution ==
	                      OTG__CREDIT_FLOW_CONTROL__DISTRIBUTION__ENUM__single_stream,
	};

	if (delay->manual)
		credits.compute_delay = delay->manual->compute_delay * PS_PER_US;
	if (delay->automatic) {
		bool h100 =
			delay->automatic->gpu_type == OTG__AUTOMATIC_COMPUTE_DELAY__GPU__ENUM__h100;

		credits.compute_bytes_per_second =
			(h100 ? H100_MEMORY_BYTES_PER_SECOND : A100_MEMORY_BYTES_PER_SECOND) /
			REDUCTION_PASSES;
	}
	return credits;
}

/* OTG lists each algorithm again with a suffix, for its MSCCL++ build. */
static bool find_algorithm(struct planner *planner, const Otg__AlgorithmType *type,
                           enum algorithm_id *id)
{
	const char *name =
		otg_enum_name(&otg__algorithm_type__system__enum__descriptor, type->system);

	for (*id = 0; *id < ALGORITHM_COUNT; ++*id) {
		const char *plain = algorithm_get(*id)->name;
		size_t length = strlen(plain);

		if (strncmp(name, plain, length) != 0)
			continue;
		if (!name[length])
			return true;
		if (g_str_equal(name + length, "_pp")) {
			warn(planner, &type->system, "%s runs as %s", name, plain);
			return true;
		}
	}
	return REFUSE(planner, &type->system, "\"%s\" is not supported", name);
}

bool read_algorithm(struct planner *planner, const Otg__Algorithm *algorithm,
                    struct operation *operation, struct communicator *communicator)
{
	const Otg__AlgorithmType *type = OR_DEFAULT(algorithm->algorithm_type, ALGORITHM_TYPE);

	if (!(chosen(type, "custom")
	              ? read_custom_algorithm(planner, &type->custom, communicator, operation)
	              : find_algorithm(planner, type, &operation->algorithm)))
		return false;
	if (algorithm->flow_control_config && algorithm->flow_control_config->enable_flow_control)
		communicator->credits = read_credits(algorithm->flow_control_config);
	return true;
}

static bool check_for_mrc(struct planner *planner, const Otg__Rocev2Transport *given,
                          const struct transport_settings *transport)
{
	if (transport->verb == VERB_SEND)
		return REFUSE(planner, &given->verb, "MRC has no SEND; choose write");
	if (transport->use_cm)
		return REFUSE(planner, given->qp_negotiation,
		              "MRC has no connection manager; choose automatic");
	return transport->reuse_qps ||
	       REFUSE(planner, &given->reuse_qps,
	              "must be true with MRC, whose QPs change paths without being renewed");
}

bool read_transport(struct planner *planner, const Otg__Transport *transport,
                    struct communicator *communicator)
{
	if (transport && chosen(transport, "tcp"))
		return REFUSE(planner, &transport->choice,
		              "\"tcp\" is not supported; choose rocev2");

	const Otg__Rocev2Transport *given = transport ? transport->rocev2 : NULL;
	const Otg__Rocev2Transport *rocev2 = OR_DEFAULT(given, ROCEV2_TRANSPORT);
	const Otg__QpNegotiation *negotiation = OR_DEFAULT(rocev2->qp_negotiation, QP_NEGOTIATION);

	communicator->transport = (struct transport_settings){
		.message_bytes = rocev2->rdma_message_size,
		.qps_per_pair = rocev2->qps_per_rankpair,
		.verb = rocev2->verb == OTG__ROCEV2_TRANSPORT__VERB__ENUM__send ? VERB_SEND
	                                                                        : VERB_WRITE,
		.reuse_qps = rocev2->reuse_qps,
		.use_cm = chosen(negotiation, "rdma_cm"),
	};
	if (planner_uses_mrc(planner) && !check_for_mrc(planner, rocev2, &communicator->transport))
		return false;
	if (!communicator->transport.use_cm && !chosen(negotiation, "automatic"))
		warn(planner, negotiation,
		     "\"%s\" runs as automatic: rocemu owns both ends of each QP",
		     chosen_name(negotiation));
	return true;
}

static bool read_sweep(struct planner *planner, const Otg__DatasizeSweep *sweep,
                       struct operation *operation)
{
	if (sweep->start > sweep->end)
		return REFUSE(planner, sweep,
		              "start (%" G_GUINT64_FORMAT ") is beyond end (%" G_GUINT64_FORMAT ")",
		              sweep->start, sweep->end);
	operation->sizes = PLAN_NEW(planner, uint64_t, SWEEP_MAX_SIZES);
	for (unsigned __int128 size = sweep->start; size <= sweep->end; size *= sweep->multiplier)
		operation->sizes[operation->size_count++] = (uint64_t)size;
	return true;
}

static bool read_sizes(struct planner *planner, const Otg__Datasizes *sizes,
                       struct operation *operation)
{
	if (sizes && sizes->multiplier)
		return read_sweep(planner, sizes->multiplier, operation);

	size_t count = sizes ? sizes->list->n_size_bytes : 0;

	operation->size_count = (uint32_t)MAX(count, 1);
	operation->sizes = PLAN_NEW(planner, uint64_t, operation->size_count);
	operation->sizes[0] = DEFAULT_DATA_BYTES;
	for (size_t i = 0; i < count; i++)
		operation->sizes[i] = sizes->list->size_bytes[i];
	return true;
}

static bool plan_single(struct planner *planner, const Otg__SingleCollective *single)
{
	struct workload *workload = &planner->plan->workload;
	struct operation *operation = PLAN_NEW(planner, struct operation, 1);
	struct communicator *communicator = PLAN_NEW(planner, struct communicator, 1);
	struct stage *stage = PLAN_NEW(planner, struct stage, 1);

	*stage = (struct stage){.operation_count = 1, .repeats = 1};
	workload->communicators = communicator;
	workload->communicator_count = 1;
	workload->operations = operation;
	workload->operation_count = 1;
	workload->tenants = PLAN_NEW(planner, struct tenant, 1);
	workload->tenants[0] = (struct tenant){.stages = stage, .stage_count = 1, .repeats = 1};
	workload->tenant_count = 1;

	communicator->members = PLAN_NEW(planner, uint32_t, workload->rank_count);
	communicator->member_count = workload->rank_count;
	for (uint32_t r = 0; r < workload->rank_count; r++)
		communicator->members[r] = r;
	operation->iterations = (uint32_t)single->iterations;
	operation->gap = single->iteration_append_delay * PS_PER_MS;
	return read_algorithm(planner, OR_DEFAULT(single->collective_algorithm, ALGORITHM),
	                      operation, communicator) &&
	       read_transport(planner, single->transport, communicator) &&
	       read_sizes(planner, single->datasizes, operation);
}

bool plan_workload(struct planner *planner)
{
	const Otg__CollectiveCommunications *root = planner->config->collective_communications;

	planner->plan->workload.barrier_time = planner->testbed->barrier_time;
	if (!root || !root->workload)
		return true;
	if (!planner->plan->workload.rank_count)
		return REFUSE(planner, &root->bindings,
		              "the workload needs at least one rank binding");
	if (root->workload->mix_of_collectives)
		return plan_mix(planner, root->workload->mix_of_collectives);
	return plan_single(planner, root->workload->single_collective);
}
