/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What fast-forward measures of a flow, and what it counts in place of sending frames. */

#include "metrics/counters.h"

/* Each is a total that only grows. */
enum flow_count {
	FLOW_TIME, /* up to which its frames have been sent */
	FLOW_FRAMES,
	FLOW_WIRE_BYTES,
	FLOW_DELIVERED,
	FLOW_UPSETS, /* losses, repeats and pauses, none of which a steady flow meets */
	FLOW_ACKS,
	FLOW_SACKS,
	FLOW_CNPS,
	FLOW_REPLY_WIRE_BYTES,
	FLOW_MARKS,
	FLOW_REORDERED,
	FLOW_LATENCIES,
	FLOW_LATENCY_NS,
	FLOW_RTTS,
	FLOW_RTT_NS,
	FLOW_SPENT, /* and one more for each further enum qp_activity */
	FLOW_COUNTS = FLOW_SPENT + QP_ACTIVITIES,
};

struct flow_counts {
	uint64_t of[FLOW_COUNTS];
};

/* Frames that go the same way in one traffic class. Bytes are as counters count them. */
struct skipped_frames {
	uint64_t frames, bytes, marks;
	uint8_t traffic_class;
};

struct skipped_traffic {
	struct skipped_frames data, acks, cnps;
};

/* Divides `amount` by weights that are given one at a time, so that the shares add up to it. */
struct division {
	uint64_t amount;
	double total_weight, weight_given;
	uint64_t given;
};

static inline uint64_t division_share(struct division *division, double weight)
{
	uint64_t before = division->given;

	if (weight <= 0)
		return 0;
	division->weight_given += weight;
	division->given = division->weight_given >= division->total_weight
	                          ? division->amount
	                          : (uint64_t)((double)division->amount * division->weight_given /
	                                       division->total_weight);
	return division->given - before;
}
