/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/tally.h"

#include "report/query.h"

const char *const tally_names[TALLY_COUNTERS] = {
	[TALLY_DROPS] = "drops",
	[TALLY_ECN_MARKS] = "ecn_marks",
	[TALLY_PAUSES_TX] = "pause_frames_tx",
	[TALLY_PAUSES_RX] = "pause_frames_rx",
};

/* Frames that reached a port and were dropped there are not the switch's drops. */
static int64_t missing_stream_frames(const struct snapshot *snapshot, const struct plan *plan)
{
	int64_t missing = 0;

	for (uint32_t flow = 0; flow < plan->raw_flow_count; flow++)
		missing += (int64_t)(snapshot->raw_flows[flow].frames_tx -
		                     snapshot->raw_flows[flow].frames_rx);
	for (uint32_t port = 0; port < plan->port_count; port++)
		missing -= (int64_t)(snapshot->ports[port].pause_frames_tx +
		                     snapshot->ports[port].drops[DROP_MALFORMED] +
		                     snapshot->ports[port].drops[DROP_RX_BUFFER]);
	return missing;
}

static int64_t missing_of_priority(const struct snapshot *snapshot, const struct plan *plan,
                                   unsigned priority)
{
	int64_t missing = 0;

	for (uint32_t port = 0; port < plan->port_count; port++) {
		const struct priority_counters *counters =
			&snapshot->ports[port].priority[priority];

		missing += (int64_t)(counters->frames_tx - counters->frames_rx -
		                     counters->discards_rx);
	}
	return missing;
}

/* RoCE and its replies. ARP is left out by its priorities, since a switch floods or consumes it. */
static int64_t missing_roce_frames(const struct snapshot *snapshot, const struct plan *plan,
                                   const struct testbed *testbed, unsigned lossless_priority)
{
	int64_t missing = 0;

	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		if (priority == lossless_priority ||
		    (priority != testbed->dscp_to_priority[0] && priority != PRIORITIES - 1))
			missing += missing_of_priority(snapshot, plan, priority);
	/* These count both as received and as discarded. */
	for (uint32_t port = 0; port < plan->port_count; port++)
		missing += (int64_t)snapshot->ports[port].drops[DROP_REORDER_WINDOW];
	return missing;
}

void tally_add_tester(struct tally *tally, struct session *session, const struct plan *plan,
                      const struct testbed *testbed, unsigned lossless_priority)
{
	const struct snapshot *snapshot = session_snapshot(session);
	bool only_streams = plan->raw_flow_count && plan_flow_count(plan) == plan->raw_flow_count;
	int64_t missing = only_streams
	                          ? missing_stream_frames(snapshot, plan)
	                          : missing_roce_frames(snapshot, plan, testbed, lossless_priority);

	tally->counts[TALLY_DROPS] += (uint64_t)MAX(missing, 0);
	for (uint32_t port = 0; port < plan->port_count; port++) {
		tally->counts[TALLY_ECN_MARKS] += snapshot->ports[port].ecn_ce_rx;
		tally->counts[TALLY_PAUSES_TX] += snapshot->ports[port].pause_frames_rx;
		tally->counts[TALLY_PAUSES_RX] += snapshot->ports[port].pause_frames_tx;
	}
}

void tally_add_fabric(struct tally *tally, struct results *results)
{
	g_autoptr(rows_t) ports =
		results_read(results, &(struct row_query){.table = "switch_ports"}, NULL, NULL);

	for (size_t i = 0; ports && i < rows_count(ports); i++) {
		struct row port = rows_get(ports, i);
		/* The tester cannot see the pauses between switches. */
		int counters =
			row_cell(port, "peer_tier").integer ? TALLY_PAUSES_TX : TALLY_COUNTERS;

		for (int counter = 0; counter < counters; counter++)
			tally->counts[counter] +=
				(uint64_t)row_cell(port, tally_names[counter]).integer;
	}
}
