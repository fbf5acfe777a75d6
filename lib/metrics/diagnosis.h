/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "metrics/table.h"

/* A run is healthy if it lost no more than this share of its time. */
#define HEALTHY_LOSS 0.05

#define DIAGNOSIS_COLUMNS(X)                                                                       \
	X(cause, TEXT,                                                                             \
	  "what lost the time: `oversubscription`, `collision`, `congestion_control`, `pause`, "   \
	  "`loss`, `reordering`, `slow_receiver`, `overhead`, `latency`, `link_down` or `tester`") \
	X(share, REAL, "%: this cause's share of all the lost time")                               \
	X(lost_ms, REAL,                                                                           \
	  "ms: the time lost to this cause, summed over the operations or the sending ports")      \
	X(place, TEXT, "the link, test port or QP where the cause cost most")                      \
	X(evidence, TEXT, "what was measured at that place")                                       \
	X(advice, TEXT, "the setting to try next")
TABLE_DECLARE(diagnosis, DIAGNOSIS_COLUMNS);
