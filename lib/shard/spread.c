/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/spread.h"

#include "roce/cc/algorithms.h"

/* Flows with equal timings would send at the same moments. */
struct timing {
	uint64_t port;
	time_ps interval, delay;
};

struct paced_flow {
	struct timing timing;
	uint32_t flow;
};

/* Scripts time their pause frames against other traffic, so those keep their times. */
static struct timing raw_timing(const struct raw_flow_settings *flow)
{
	time_ps interval = (time_ps)(PS_PER_S / flow->load.frames_per_second);

	return (struct timing){flow->tx_port, raw_flow_sends_pauses(flow) ? 0 : interval,
	                       flow->delay};
}

/* A rate limit spaces frames, but for READ whole messages. */
static struct timing roce_timing(const struct plan *plan, const struct plan_roce_flow *flow)
{
	const struct plan_nic *nic = &plan->nics[plan->qps[flow->qp].nic];
	struct overhead overhead = nic_overhead(&nic->settings);
	uint32_t bytes = flow->verb == VERB_READ ? flow->message_bytes
	                                         : MIN(flow->message_bytes, nic->ib_mtu);
	struct timing timing = {.port = nic->port};

	if (flow->rate_limit_bps > 0)
		timing.interval = time_for_bytes(
			byte_time_at(MAX(flow->rate_limit_bps, CC_MIN_RATE_BPS)),
			overhead_message_wire_bytes(&overhead, flow->verb, bytes, nic->ib_mtu));
	return timing;
}

static int compare_timings(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct timing));
}

/* The pairs of a mesh already take turns, and keep their order by moving together. */
static bool follows_another(const struct plan *plan, uint32_t flow)
{
	return flow < plan->raw_flow_count && plan->raw_flows[flow].on_port.place;
}

time_ps *spread_flows(const struct plan *plan)
{
	uint32_t count = plan_flow_count(plan), raw_count = plan->raw_flow_count;
	g_autoptr(GArray) sorted =
		g_array_sized_new(false, false, sizeof(struct paced_flow), count);
	time_ps *phases = g_new0(time_ps, count);

	for (uint32_t flow = 0; flow < count; flow++) {
		struct paced_flow paced = {
			flow < raw_count ? raw_timing(&plan->raw_flows[flow])
					 : roce_timing(plan, &plan->roce_flows[flow - raw_count]),
			flow,
		};

		if (!follows_another(plan, flow))
			g_array_append_val(sorted, paced);
	}
	g_array_sort(sorted, compare_timings); /* which is stable */

	const struct paced_flow *flows = (const void *)sorted->data;

	for (uint32_t first = 0, end = 0; first < sorted->len; first = end) {
		while (end < sorted->len && !compare_timings(&flows[end], &flows[first]))
			end++;
		for (uint32_t i = first; i < end; i++)
			phases[flows[i].flow] =
				(time_ps)((unsigned __int128)flows[i].timing.interval *
			                  (i - first) / (end - first));
	}
	for (uint32_t flow = 1; flow < raw_count; flow++)
		if (follows_another(plan, flow))
			phases[flow] = phases[flow - 1];
	return phases;
}
