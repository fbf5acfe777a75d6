/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How long the flows of `rocemu flows`, or of a replayed flow list, took. */

#include <stdbool.h>

#include "metrics/collective_tables.h"

#define FLOW_TIMES_COLUMNS(X)                                                                   \
	X(flow, INT, "its id in an htsim matrix, or else its place in the list, from 1")        \
	X(src, INT, "the sending rank, or its node in a topology file")                         \
	X(dst, INT, "the receiving one")                                                        \
	X(bytes, INT, "payload")                                                                \
	X(start_us, REAL, "when it arrived, from the start of the run; absent if it never did") \
	X(fct_us, REAL, "from then to its last ACK; absent if it never finished")               \
	X(ideal_fct_us, REAL, "the same for this flow alone on its path")                       \
	X(slowdown, REAL, "fct_us over ideal_fct_us")                                           \
	X(role, TEXT, "measured, or else left out of `slowdown` as warm-up or incast")          \
	X(priority, INT, "of its data")                                                         \
	X(tag, INT, "the destination port of HPCC's files: usually 100, and 200 in an incast")  \
	X(qp_id, INT, "the QP number at both ends, as in `qp_series` and in captures")
TABLE_DECLARE(flow_times, FLOW_TIMES_COLUMNS);

#define SLOWDOWN_FIGURES(X)                                                                 \
	X(flows, INT, "how many, finished or not")                                          \
	X(unfinished, INT, "those that never finished, which rank as the slowest")          \
	X(mean, REAL, "of completion time over the ideal; absent if a flow never finished") \
	X(p50, REAL, "its median, by nearest rank; absent if that flow never finished")     \
	X(p95, REAL, "its 95th percentile, likewise")                                       \
	X(p99, REAL, "its 99th percentile, likewise")

#define SLOWDOWN_COLUMNS(X)                                     \
	X(size_from, INT, "bytes: the least size in the range") \
	X(size_to, INT, "the greatest")                         \
	SLOWDOWN_FIGURES(X)
TABLE_DECLARE(slowdown, SLOWDOWN_COLUMNS);

#define FLOW_SUMMARY_COLUMNS(X)                                                                   \
	SLOWDOWN_FIGURES(X)                                                                       \
	X(payload_bytes, INT, "their payload")                                                    \
	X(offered_load, REAL, "that payload over what the lines could carry while flows arrived") \
	X(end_ms, REAL, "when the last flow of any role finished, from the start of the run")     \
	X(pause_frames_rx, INT, "pause frames that the ports received in the whole run")          \
	X(ecn_ce_rx, INT, "frames that arrived marked, likewise")                                 \
	X(cnp_rx, INT, "CNPs that senders received, likewise")                                    \
	X(frames_retx, INT, "frames that were sent again, likewise")                              \
	X(incast_flows, INT,                                                                      \
	  "the flows of --incast, which the columns up to offered_load leave out")                \
	X(incast_unfinished, INT, "those of them that never finished")                            \
	X(incast_p50, REAL, "their median slowdown")                                              \
	X(incast_p99, REAL, "its 99th percentile")                                                \
	X(base_rtt_us, REAL, "on devices: the round trip that is part of every ideal_fct_us")     \
	X(skipped_s, INT, "of a replayed HPCC flow file: the idle seconds before the run starts") \
	MRC_TOTAL_COLUMNS(X)
TABLE_DECLARE(flow_summary, FLOW_SUMMARY_COLUMNS);

/* Whether it is a mean or a percentile of slowdown, which unfinished flows may leave absent. */
bool is_slowdown_figure(const struct table *table, const char *column);
