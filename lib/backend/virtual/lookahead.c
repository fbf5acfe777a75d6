/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/virtual/lookahead.h"

/* One step has time for one NAK and one time-out of a QP. */
#define RETRIES_IN_A_STEP 2

/* Otherwise a frame may be no part of the round that is about to end. */
static bool has_one_round_at_a_time(const struct plan *plan)
{
	const struct workload *workload = &plan->workload;

	if (plan_flow_count(plan) || plan->qp_count || workload->tenant_count != 1)
		return false;
	for (uint32_t i = 0; !workload->job && i < workload->tenants->stage_count; i++) {
		const struct stage *stage = &workload->tenants->stages[i];

		if (stage->parallel && stage->operation_count > 1)
			return false;
	}
	return true;
}

/* No ACK follows a READ's data, and the connection manager ends QPs by itself. */
static bool sends_only_requests(const struct workload *workload)
{
	for (uint32_t i = 0; i < workload->communicator_count; i++) {
		const struct transport_settings *transport = &workload->communicators[i].transport;

		if (transport->verb == VERB_READ || transport->use_cm)
			return false;
	}
	return true;
}

static bool fails_only_after_retries(const struct plan *plan, time_ps round_trip)
{
	if (plan->impairment_count || plan->attachment)
		return false;
	for (uint32_t i = 0; i < plan->nic_count; i++) {
		const struct roce_settings *roce = &plan->ports[plan->nics[i].port].settings.roce;

		if (plan->nics[i].ib_mtu != plan->nics[0].ib_mtu ||
		    roce->retransmit_timeout < round_trip ||
		    roce->retry_limit < RETRIES_IN_A_STEP ||
		    (roce->mrc && roce->mrc->nack_retries < RETRIES_IN_A_STEP))
			return false;
	}
	return true;
}

struct lookahead lookahead_of(const struct plan *plan, time_ps least_round_trip)
{
	bool applies = has_one_round_at_a_time(plan) && sends_only_requests(&plan->workload) &&
	               fails_only_after_retries(plan, least_round_trip);

	return (struct lookahead){plan->workload.barrier_time, applies ? least_round_trip : 0};
}

/* After a retry, a frame may be a copy of one whose ACK is already on its way. */
time_ps lookahead_step_end(const struct lookahead *lookahead, struct sending sending, time_ps start)
{
	if (lookahead->round_trip && sending.last_data && !sending.has_retried)
		start = time_max(start, sending.last_data + lookahead->round_trip);
	return start + lookahead->barrier_time;
}
