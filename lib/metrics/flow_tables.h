/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How long the flows of `rocemu flows`, or of a replayed flow list, took. */

#include <stdbool.h>

#include "metrics/collective_tables.h"

#define FLOW_TIMES_COLUMNS(X)                                                                      \
	X(flow, INT, "the flow's id in an htsim matrix, or else its place in the list, from 1")    \
	X(src, INT, "the sending rank, or its node in a topology file")                            \
	X(dst, INT, "the receiving rank, or its node in a topology file")                          \
	X(bytes, INT, "the size of the flow's payload")                                            \
	X(start_us, REAL,                                                                          \
	  "us: when the flow was started, from the start of the run; absent if it never was")      \
	X(fct_us, REAL,                                                                            \
	  "us: the flow completion time, from its start to its last ACK; absent if it never "      \
	  "finished")                                                                              \
	X(ideal_fct_us, REAL,                                                                      \
	  "us: the completion time that the flow would have if it were alone on its path")         \
	X(slowdown, REAL, "`fct_us` divided by `ideal_fct_us`")                                    \
	X(role, TEXT,                                                                              \
	  "`measured`, or else `warm-up` or `incast` for a flow that the table `slowdown` leaves " \
	  "out")                                                                                   \
	X(priority, INT, "the priority of the flow's data frames")                                 \
	X(tag, INT,                                                                                \
	  "the destination port in HPCC's files, which is usually 100, and 200 in an incast")      \
	X(qp_id, INT, "the flow's QP number at both ends, as in `qp_series` and in captures")
TABLE_DECLARE(flow_times, FLOW_TIMES_COLUMNS);

#define SLOWDOWN_FIGURES(X)                                                                      \
	X(flows, INT, "the number of measured flows, finished or not")                           \
	X(unfinished, INT, "the number of flows that never finished, which rank as the slowest") \
	X(mean, REAL,                                                                            \
	  "the mean slowdown, which is completion time over the ideal; absent if a flow never "  \
	  "finished")                                                                            \
	X(p50, REAL, "the median slowdown, by nearest rank; absent if that flow never finished") \
	X(p95, REAL, "the 95th percentile of slowdown; absent if that flow never finished")      \
	X(p99, REAL, "the 99th percentile of slowdown; absent if that flow never finished")

#define SLOWDOWN_COLUMNS(X)                                             \
	X(size_from, INT, "bytes: the smallest flow size in the range") \
	X(size_to, INT, "bytes: the largest flow size in the range")    \
	SLOWDOWN_FIGURES(X)
TABLE_DECLARE(slowdown, SLOWDOWN_COLUMNS);

#define FLOW_SUMMARY_COLUMNS(X)                                                                   \
	SLOWDOWN_FIGURES(X)                                                                       \
	X(payload_bytes, INT, "the total payload of the measured flows")                          \
	X(offered_load, REAL,                                                                     \
	  "`payload_bytes` over what the hosts' lines could carry while flows arrived")           \
	X(end_ms, REAL, "ms: when the last flow of any role finished, from the start of the run") \
	X(pause_frames_rx, INT, "pause frames that the ports received in the whole run")          \
	X(ecn_ce_rx, INT, "frames that arrived with the ECN mark CE in the whole run")            \
	X(cnp_rx, INT, "CNPs that the senders received in the whole run")                         \
	X(frames_retx, INT, "frames that were retransmitted in the whole run")                    \
	X(incast_flows, INT,                                                                      \
	  "the number of flows of `--incast`, which the columns up to `offered_load` leave out")  \
	X(incast_unfinished, INT, "the number of incast flows that never finished")               \
	X(incast_p50, REAL, "the median slowdown of the incast flows")                            \
	X(incast_p99, REAL, "the 99th percentile of the incast flows' slowdown")                  \
	X(base_rtt_us, REAL,                                                                      \
	  "us: on devices, the round trip that is part of every `ideal_fct_us`")                  \
	X(skipped_s, INT,                                                                         \
	  "seconds: the idle time that was skipped before the first flow of an HPCC flow file")   \
	MRC_TOTAL_COLUMNS(X)
TABLE_DECLARE(flow_summary, FLOW_SUMMARY_COLUMNS);

/* Whether it is a mean or a percentile of slowdown, which unfinished flows may leave absent. */
bool is_slowdown_figure(const struct table *table, const char *column);
