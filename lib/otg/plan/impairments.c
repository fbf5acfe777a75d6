/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/planner.h"

#define REORDER_MAX_FRAMES 511
#define DATA_KINDS (PACKET_FIRST | PACKET_MIDDLE | PACKET_LAST)
#define REPLY_KINDS (PACKET_ACK | PACKET_NAK | PACKET_CNP)

static uint8_t read_kinds(const Otg__MatchConditions *match, bool at_destination)
{
	static const uint8_t kinds_of[] = {
		[OTG__RDMA_OPCODE_MATCH__VALUE__ENUM__first] = PACKET_FIRST,
		[OTG__RDMA_OPCODE_MATCH__VALUE__ENUM__middle] = PACKET_MIDDLE,
		[OTG__RDMA_OPCODE_MATCH__VALUE__ENUM__last] = PACKET_LAST,
		[OTG__RDMA_OPCODE_MATCH__VALUE__ENUM__source_any] = DATA_KINDS,
		[OTG__RDMA_OPCODE_MATCH__VALUE__ENUM__ack] = PACKET_ACK,
		[OTG__RDMA_OPCODE_MATCH__VALUE__ENUM__nack] = PACKET_NAK,
		[OTG__RDMA_OPCODE_MATCH__VALUE__ENUM__destination_any] = REPLY_KINDS,
	};
	uint8_t kinds = 0;

	for (size_t p = 0; p < match->n_packet; p++) {
		const Otg__RdmaMatchConditions *rdma = match->packet[p]->rdma;

		for (size_t i = 0; i < rdma->n_opcode_list; i++)
			kinds |= kinds_of[rdma->opcode_list[i]->value];
	}
	if (kinds)
		return kinds;
	return at_destination ? REPLY_KINDS : DATA_KINDS;
}

static bool add_match(struct planner *planner, const Otg__MatchConditions *match,
                      struct impairment impairment)
{
	const Otg__CollectiveMatchConditions *flow = match->collective;
	struct plan_impairment *out =
		&planner->plan->impairments[planner->plan->impairment_count++];

	impairment.at_destination = match->location == OTG__MATCH_CONDITIONS__LOCATION__ENUM__dst;
	impairment.kinds = read_kinds(match, impairment.at_destination);
	if (impairment.at_destination && !impairment.reorder && impairment.count != 1)
		return REFUSE(planner, &match->location, "with \"dst\", drop_count must be 1");
	out->impairment = impairment;
	out->flow_index = flow->flow_index;
	return nic_of_ref(planner, flow->src_nic, &out->source_nic) &&
	       nic_of_ref(planner, flow->dst_nic, &out->destination_nic);
}

static bool add_matches(struct planner *planner, Otg__MatchConditions **const *matches,
                        size_t count, struct impairment impairment)
{
	if (!count)
		return REFUSE(planner, matches,
		              "must not be empty while the impairment is enabled");
	for (size_t i = 0; i < count; i++) {
		if (!add_match(planner, (*matches)[i], impairment))
			return false;
	}
	return true;
}

static bool add_drops(struct planner *planner, const Otg__PacketDrop *drop)
{
	return add_matches(
		planner, &drop->match_conditions, drop->n_match_conditions,
		(struct impairment){.skip_count = drop->skip_count, .count = drop->drop_count});
}

static bool add_reorders(struct planner *planner, const Otg__PacketReorder *reorder)
{
	if (reorder->reorder_count + reorder->hold_count > REORDER_MAX_FRAMES)
		return REFUSE(planner, reorder, "reorder_count + hold_count must be at most %d",
		              REORDER_MAX_FRAMES);
	return add_matches(planner, &reorder->match_conditions, reorder->n_match_conditions,
	                   (struct impairment){.reorder = true,
	                                       .skip_count = reorder->skip_count,
	                                       .count = reorder->reorder_count,
	                                       .hold_count = reorder->hold_count});
}

bool plan_impairments(struct planner *planner)
{
	const Otg__CollectiveCommunications *root = planner->config->collective_communications;

	if (!root || !root->impairments)
		return true;

	const Otg__PacketDrop *drop = OR_DEFAULT(root->impairments->packet_drop, PACKET_DROP);
	const Otg__PacketReorder *reorder =
		OR_DEFAULT(root->impairments->packet_reorder, PACKET_REORDER);

	planner->plan->impairments =
		PLAN_NEW(planner, struct plan_impairment,
	                 drop->n_match_conditions + reorder->n_match_conditions);
	return (!drop->enabled || add_drops(planner, drop)) &&
	       (!reorder->enabled || add_reorders(planner, reorder));
}
