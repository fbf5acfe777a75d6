/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/raw/counters.h"

void raw_flow_counters_add(struct raw_flow_counters *total, const struct raw_flow_counters *part)
{
	total->frames_tx += part->frames_tx;
	total->bytes_tx += part->bytes_tx;
	total->last_tx = time_max(total->last_tx, part->last_tx);
	total->running |= part->running;
	if (part->frames_rx)
		raw_flow_counters_add_received(total, part);
}
