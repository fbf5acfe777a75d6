/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "metrics/table.h"

/* A run is healthy if it lost no more than this share of its time. */
#define HEALTHY_LOSS 0.05

#define DIAGNOSIS_COLUMNS(X)                                                           \
	X(cause, TEXT,                                                                 \
	  "oversubscription, collision, congestion_control, pause, loss, reordering, " \
	  "slow_receiver, overhead, latency or tester")                                \
	X(share, REAL, "% of the lost time")                                           \
	X(lost_ms, REAL, "that time, summed over the operations or the sending ports") \
	X(place, TEXT, "the link, test port or QP where it cost most")                 \
	X(evidence, TEXT, "what was measured there")                                   \
	X(advice, TEXT, "the setting to try; flags stand between backquotes")
TABLE_DECLARE(diagnosis, DIAGNOSIS_COLUMNS);
