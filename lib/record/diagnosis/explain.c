/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explain.h"

#include "record/diagnosis/explain_hosts.h"
#include "record/diagnosis/explain_listed_flows.h"
#include "record/diagnosis/explain_mrc.h"
#include "record/diagnosis/explain_network.h"

static const struct {
	const char *cause;
	explain_fn *explain;
	revise_fn *revise_for_mrc; /* or NULL */
} mechanisms[MECHANISMS] = {
	[THIN_LINKS] = {"oversubscription", explain_thin_links, revise_thin_links},
	[SLOW_LINK] = {"oversubscription", explain_slow_link, revise_slow_link},
	[SLOW_PORT] = {"oversubscription", explain_slow_port, NULL},
	[SHARED_RECEIVER] = {"oversubscription", explain_shared_receiver, NULL},
	[SHARED_SENDER] = {"oversubscription", explain_shared_sender, NULL},
	[SLOW_INTERCONNECT] = {"oversubscription", explain_slow_interconnect, NULL},
	[UNSEEN_QUEUE] = {"oversubscription", explain_unseen_queue, revise_unseen_queue},
	[HASH_COLLISION] = {"collision", explain_hash_collision, revise_hash_collision},
	[THROTTLING] = {"congestion_control", explain_throttling, revise_throttling},
	[PAUSING_PORT] = {"pause", explain_pausing_port, NULL},
	[SPREADING_PAUSES] = {"pause", explain_spreading_pauses, revise_spreading_pauses},
	[LOST_FRAMES] = {"loss", explain_lost_frames, revise_lost_frames},
	[REORDERED_FRAMES] = {"reordering", explain_reordered_frames, revise_reordered_frames},
	[SLOW_DRAIN] = {"slow_receiver", explain_slow_drain, NULL},
	[SLOW_CREDITS] = {"slow_receiver", explain_slow_credits, NULL},
	[RECEIVER_NOT_READY] = {"slow_receiver", explain_receiver_not_ready, NULL},
	[SMALL_MESSAGES] = {"overhead", explain_small_messages, revise_small_messages},
	[EXTRA_COPIES] = {"overhead", explain_extra_copies, NULL},
	[ROUND_TRIPS] = {"latency", explain_round_trips, revise_round_trips},
	[EARLY_TIMEOUTS] = {"latency", explain_early_timeouts, revise_early_timeouts},
	[FLOWS_THROTTLED] = {"congestion_control", explain_flows_throttled, revise_flows_throttled},
	[FLOWS_PAUSED] = {"pause", explain_flows_paused, NULL},
	[FLOWS_SHARE_SENDER] = {"oversubscription", explain_flows_share_sender, NULL},
	[FLOWS_SHARE_QP] = {"oversubscription", explain_flows_share_qp, NULL},
	[FLOWS_OVERLOAD_LINK] = {"oversubscription", explain_flows_overload_link, NULL},
	[FLOWS_QUEUED] = {"latency", explain_flows_queued, revise_flows_queued},
	[UNSHAPED] = {"tester", explain_unshaped, NULL},
	[SLOW_GENERATOR] = {"tester", explain_slow_generator, NULL},
	[TESTER_DROPS] = {"tester", explain_tester_drops, NULL},
	[LOST_LINK] = {"link_down", explain_lost_link, NULL},
};

const char *mechanism_cause(enum mechanism mechanism)
{
	return mechanisms[mechanism].cause;
}

struct explanation explain(const struct run_evidence *run, enum mechanism mechanism,
                           const struct finding *finding)
{
	struct explanation words = mechanisms[mechanism].explain(run, finding);

	if (plan_uses_mrc(run->plan) && mechanisms[mechanism].revise_for_mrc)
		mechanisms[mechanism].revise_for_mrc(run, finding, &words);
	return words;
}
