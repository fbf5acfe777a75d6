/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/ideal_network.h"

#include "roce/transports.h"
#include "workload/job_model.h"

/* Port p sends on link 2p, and receives on link 2p + 1. */
struct ideal_network {
	struct model_network network;
	const struct plan *plan;
};

static void add_lines(const struct plan *plan, uint32_t rank_index, bool inbound, GArray *path)
{
	const struct rank *rank = &plan->workload.ranks[rank_index];

	for (uint32_t i = 0; i < rank->nic_count; i++) {
		const struct plan_nic *nic = &plan->nics[rank->nics[i]];
		struct overhead overhead = nic_overhead(&nic->settings);
		struct link_demand line = {
			2 * nic->port + inbound,
			(float)(1 / overhead_payload_share(&overhead, nic->ib_mtu) /
		                rank->nic_count)};

		g_array_append_val(path, line);
	}
}

static time_ps route(struct model_network *network, const struct model_transfer *transfer,
                     GArray *path)
{
	const struct plan *plan = CONTAINER_OF(network, struct ideal_network, network)->plan;
	const uint32_t *members = plan->workload.communicators[transfer->communicator].members;

	add_lines(plan, members[transfer->from], false, path);
	add_lines(plan, members[transfer->to], true, path);
	return 0;
}

bool job_find_ideal(struct plan *plan, GError **error)
{
	uint32_t link_count = 2 * plan->port_count;
	g_autofree double *capacities = g_new(double, link_count);
	struct ideal_network ideal = {{link_count, capacities, route}, plan};
	struct modelled_step step;

	for (uint32_t link = 0; link < link_count; link++)
		capacities[link] = plan->ports[link / 2].settings.line_rate_bps / 8;
	if (!job_model_run(plan, &ideal.network, NULL, &step, error))
		return false;
	plan->workload.job->ideal_time = step.time;
	plan->workload.job->network_bytes = step.network_bytes;
	return true;
}
