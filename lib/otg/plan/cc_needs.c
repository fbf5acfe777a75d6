/* SPDX-License-Identifier: BSD-3-Clause */
/* What congestion control asks of the rest of the plan: feedback trailers, and the base RTT. */

#include "fabric/topology.h"
#include "otg/plan/planner.h"
#include "plan/fabric_port.h"

bool find_longest_path(struct planner *planner, struct longest_path *path)
{
	const struct plan *plan = planner->plan;
	g_autofree struct fabric_host_port *hosts =
		g_new(struct fabric_host_port, plan->port_count);
	uint32_t data_bytes = 0, ack_bytes = 0;

	for (uint32_t i = 0; i < plan->port_count; i++)
		hosts[i] = plan_fabric_port(&plan->ports[i]);
	for (uint32_t i = 0; i < plan->nic_count; i++) {
		struct overhead overhead = nic_overhead(&plan->nics[i].settings);

		data_bytes = MAX(data_bytes, overhead.data + plan->nics[i].ib_mtu);
		ack_bytes = MAX(ack_bytes, overhead.ack);
	}

	struct topology *topology = topology_new(planner->testbed->fabric, hosts, plan->port_count,
	                                         planner->reading.error);

	if (!topology)
		return false;
	*path = topology_longest_path(topology, frame_wire_bytes(data_bytes),
	                              frame_wire_bytes(ack_bytes));
	topology_free(topology);
	return true;
}

/* `path` is all zeros if the network is not the built-in fabric. */
static bool settle(struct cc_choice *cc, const struct longest_path *path, GError **error)
{
	if (cc->needs & ROCEMU_CC_TELEMETRY && path->switches > cc->telemetry_hops)
		return input_error(
			error,
			"%s: the fabric's longest path crosses %u switches, but frames have "
			"room for the telemetry of %u: raise nic.cc_params.telemetry_hops, "
			"which may be at most %d",
			cc->algorithm->name, path->switches, cc->telemetry_hops,
			ROCEMU_CC_MAX_HOPS);
	if (!(cc->needs & ROCEMU_CC_BASE_RTT) || cc->base_rtt)
		return true;
	cc->base_rtt = path->rtt;
	return path->rtt ||
	       input_error(error,
	                   "%s needs the network's idle round-trip time, which rocemu knows only "
	                   "on the built-in fabric: set nic.cc_params.base_rtt_us",
	                   cc->algorithm->name);
}

bool plan_cc_needs(struct planner *planner)
{
	struct plan *plan = planner->plan;
	struct longest_path path = {0};
	uint32_t needs = 0;

	for (uint32_t port = 0; port < plan->port_count; port++) {
		struct cc_choice *cc = &plan->ports[port].settings.roce.cc;

		cc->network_trims =
			planner->testbed->fabric && planner->testbed->fabric->trim.enabled;
		cc->on_wall_clock = planner->testbed->devices;
	}
	for (uint32_t i = 0; i < plan->nic_count; i++) {
		struct plan_nic *nic = &plan->nics[i];
		const struct cc_choice *cc = &plan->ports[nic->port].settings.roce.cc;

		nic->settings.feedback_bytes = (uint8_t)cc_feedback_bytes(cc);
		needs |= cc->needs;
	}
	if (!(needs & (ROCEMU_CC_BASE_RTT | ROCEMU_CC_TELEMETRY)))
		return true;
	if (!planner->testbed->devices && !find_longest_path(planner, &path))
		return false;
	for (uint32_t port = 0; port < plan->port_count; port++)
		if (!settle(&plan->ports[port].settings.roce.cc, &path, planner->reading.error))
			return false;
	return true;
}
