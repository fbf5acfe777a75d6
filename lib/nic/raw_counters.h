/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "metrics/counters.h"

struct raw_flow_counters {
	uint64_t frames_tx, bytes_tx, frames_rx, bytes_rx;
	uint64_t ecn_ce_rx;
	struct delay_stats latency; /* from the last bit leaving to the last bit arriving */
	time_ps first_rx, last_rx;
	time_ps last_tx; /* which a reset keeps */
	bool running;
};

void raw_flow_counters_add(struct raw_flow_counters *total, const struct raw_flow_counters *part);
