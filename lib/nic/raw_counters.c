/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/raw_counters.h"

void raw_flow_counters_add(struct raw_flow_counters *total, const struct raw_flow_counters *part)
{
	bool is_first = total->frames_rx == 0;

	total->frames_tx += part->frames_tx;
	total->bytes_tx += part->bytes_tx;
	total->last_tx = time_max(total->last_tx, part->last_tx);
	total->running |= part->running;
	if (!part->frames_rx)
		return;
	total->first_rx = is_first ? part->first_rx : time_min(total->first_rx, part->first_rx);
	total->last_rx = time_max(total->last_rx, part->last_rx);
	total->frames_rx += part->frames_rx;
	total->bytes_rx += part->bytes_rx;
	total->ecn_ce_rx += part->ecn_ce_rx;
	total->latency.min =
		is_first ? part->latency.min : time_min(total->latency.min, part->latency.min);
	total->latency.max = time_max(total->latency.max, part->latency.max);
	total->latency.count += part->latency.count;
	total->latency.sum_ns += part->latency.sum_ns;
}
