/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How long the flows of `rocemu flows`, or of a replayed flow list, took. */

#include "metrics/table.h"

#define FLOW_TIMES_COLUMNS(X)                                                                   \
	X(src, INT, "the sending rank, or its node in a replayed file")                         \
	X(dst, INT, "the receiving one")                                                        \
	X(bytes, INT, "payload")                                                                \
	X(start_us, REAL, "when it arrived, from the start of the run; absent if it never did") \
	X(fct_us, REAL, "from then to its last ACK; absent if it never finished")               \
	X(ideal_fct_us, REAL, "the same for this flow alone on its path")                       \
	X(slowdown, REAL, "fct_us over ideal_fct_us")                                           \
	X(tag, INT, "100, or 200 in an incast; HPCC's destination port; htsim's id")
TABLE_DECLARE(flow_times, FLOW_TIMES_COLUMNS);

#define SLOWDOWN_FIGURES(X)                                                                 \
	X(flows, INT, "how many, finished or not")                                          \
	X(unfinished, INT, "those that never finished, which rank as the slowest")          \
	X(mean, REAL, "of completion time over the ideal; absent if a flow never finished") \
	X(p50, REAL, "by nearest rank; absent if that flow never finished")                 \
	X(p95, REAL, "likewise")                                                            \
	X(p99, REAL, "likewise")

#define SLOWDOWN_COLUMNS(X)                                     \
	X(size_from, INT, "bytes: the least size in the range") \
	X(size_to, INT, "the greatest")                         \
	SLOWDOWN_FIGURES(X)
TABLE_DECLARE(slowdown, SLOWDOWN_COLUMNS);

#define FLOW_SUMMARY_COLUMNS(X)                                                                   \
	SLOWDOWN_FIGURES(X)                                                                       \
	X(bytes, INT, "their payload")                                                            \
	X(offered_load, REAL, "that payload over what the lines could carry while flows arrived") \
	X(end_us, REAL, "when the last one finished, from the start of the run")
TABLE_DECLARE(flow_summary, FLOW_SUMMARY_COLUMNS);
