/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include <glib.h>

#include "metrics/counters.h"

/* OTG's latencies end at the first bit in. Each frame's differs from its own by its length. */
struct first_bit_latency {
	int64_t min, max, sum_of_differences; /* picoseconds */
};

struct raw_flow_counters {
	uint64_t frames_tx, bytes_tx, frames_rx, bytes_rx;
	uint64_t ecn_ce_rx;
	struct delay_stats latency; /* from the last bit leaving to the last bit arriving */
	struct first_bit_latency first_bit;
	time_ps first_rx, last_rx;
	time_ps last_tx; /* which a reset keeps */
	bool running;
};

static inline void raw_flow_counters_add_received(struct raw_flow_counters *total,
                                                  const struct raw_flow_counters *part)
{
	if (!total->frames_rx) {
		total->first_rx = part->first_rx;
		total->first_bit.min = part->first_bit.min;
		total->first_bit.max = part->first_bit.max;
	}
	total->first_rx = time_min(total->first_rx, part->first_rx);
	total->last_rx = time_max(total->last_rx, part->last_rx);
	total->frames_rx += part->frames_rx;
	total->bytes_rx += part->bytes_rx;
	total->ecn_ce_rx += part->ecn_ce_rx;
	delay_stats_merge(&total->latency, &part->latency);
	total->first_bit.min = MIN(total->first_bit.min, part->first_bit.min);
	total->first_bit.max = MAX(total->first_bit.max, part->first_bit.max);
	total->first_bit.sum_of_differences += part->first_bit.sum_of_differences;
}

void raw_flow_counters_add(struct raw_flow_counters *total, const struct raw_flow_counters *part);
