/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explain.h"

#include "record/diagnosis/explain_hosts.h"
#include "record/diagnosis/explain_listed_flows.h"
#include "record/diagnosis/explain_network.h"

static const struct {
	const char *cause;
	explain_fn *explain;
} mechanisms[MECHANISMS] = {
	[THIN_LINKS] = {"oversubscription", explain_thin_links},
	[SLOW_LINK] = {"oversubscription", explain_slow_link},
	[SLOW_PORT] = {"oversubscription", explain_slow_port},
	[SHARED_RECEIVER] = {"oversubscription", explain_shared_receiver},
	[SHARED_SENDER] = {"oversubscription", explain_shared_sender},
	[SLOW_INTERCONNECT] = {"oversubscription", explain_slow_interconnect},
	[UNSEEN_QUEUE] = {"oversubscription", explain_unseen_queue},
	[HASH_COLLISION] = {"collision", explain_hash_collision},
	[THROTTLING] = {"congestion_control", explain_throttling},
	[PAUSING_PORT] = {"pause", explain_pausing_port},
	[SPREADING_PAUSES] = {"pause", explain_spreading_pauses},
	[LOST_FRAMES] = {"loss", explain_lost_frames},
	[REORDERED_FRAMES] = {"reordering", explain_reordered_frames},
	[SLOW_DRAIN] = {"slow_receiver", explain_slow_drain},
	[SLOW_CREDITS] = {"slow_receiver", explain_slow_credits},
	[RECEIVER_NOT_READY] = {"slow_receiver", explain_receiver_not_ready},
	[SMALL_MESSAGES] = {"overhead", explain_small_messages},
	[EXTRA_COPIES] = {"overhead", explain_extra_copies},
	[ROUND_TRIPS] = {"latency", explain_round_trips},
	[EARLY_TIMEOUTS] = {"latency", explain_early_timeouts},
	[FLOWS_THROTTLED] = {"congestion_control", explain_flows_throttled},
	[FLOWS_PAUSED] = {"pause", explain_flows_paused},
	[FLOWS_SHARE_SENDER] = {"oversubscription", explain_flows_share_sender},
	[FLOWS_SHARE_QP] = {"oversubscription", explain_flows_share_qp},
	[FLOWS_OVERLOAD_LINK] = {"oversubscription", explain_flows_overload_link},
	[FLOWS_QUEUED] = {"latency", explain_flows_queued},
	[UNSHAPED] = {"tester", explain_unshaped},
	[SLOW_GENERATOR] = {"tester", explain_slow_generator},
	[TESTER_DROPS] = {"tester", explain_tester_drops},
	[LOST_LINK] = {"link_down", explain_lost_link},
};

const char *mechanism_cause(enum mechanism mechanism)
{
	return mechanisms[mechanism].cause;
}

struct explanation explain(const struct run_evidence *run, enum mechanism mechanism,
                           const struct finding *finding)
{
	return mechanisms[mechanism].explain(run, finding);
}
