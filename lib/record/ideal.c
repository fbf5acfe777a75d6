/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/ideal.h"

#include <math.h>

#include "coll/traffic.h"

/* All zeros between operations. */
struct port_use {
	bool listed;
	struct member_load load; /* line bytes for each byte of bus bandwidth */
};

static double payload_share(const struct plan_nic *nic)
{
	struct overhead overhead = nic_overhead(&nic->settings);

	return overhead_payload_share(&overhead, nic->ib_mtu);
}

static struct operation_ports ports_of(const struct plan *plan, const struct operation *operation,
                                       struct port_use *uses)
{
	const struct communicator *communicator = communicator_of(&plan->workload, operation);
	g_autofree struct member_load *loads = operation_member_loads(&plan->workload, operation);
	GArray *ports = g_array_new(false, false, sizeof(uint32_t));
	double bytes_per_second = INFINITY;

	for (uint32_t member = 0; member < communicator->member_count; member++) {
		const struct rank *rank = &plan->workload.ranks[communicator->members[member]];

		for (uint32_t i = 0; i < rank->nic_count; i++) {
			const struct plan_nic *nic = &plan->nics[rank->nics[i]];
			double spread = payload_share(nic) * rank->nic_count;

			if (!uses[nic->port].listed)
				g_array_append_val(ports, nic->port);
			uses[nic->port].listed = true;
			uses[nic->port].load.sent += loads[member].sent / spread;
			uses[nic->port].load.received += loads[member].received / spread;
		}
	}
	for (guint i = 0; i < ports->len; i++) {
		uint32_t port = g_array_index(ports, uint32_t, i);
		double load = fmax(uses[port].load.sent, uses[port].load.received);

		if (load > 0)
			bytes_per_second =
				fmin(bytes_per_second,
			             plan->ports[port].settings.line_rate_bps / 8 / load);
		uses[port] = (struct port_use){0};
	}
	return (struct operation_ports){ports,
	                                isfinite(bytes_per_second) ? bytes_per_second / 1e9 : NAN};
}

struct operation_ports *operation_ports_find(const struct plan *plan)
{
	const struct workload *workload = &plan->workload;
	g_autofree struct port_use *uses = g_new0(struct port_use, plan->port_count);
	struct operation_ports *found = g_new(struct operation_ports, workload->operation_count);

	for (uint32_t i = 0; i < workload->operation_count; i++)
		found[i] = ports_of(plan, &workload->operations[i], uses);
	return found;
}
