/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "metrics/table.h"

#define SWITCH_PORTS_COLUMNS(X)                                                          \
	X(switch_name, TEXT, "the switch")                                               \
	X(port, INT, "its port, from 1")                                                 \
	X(peer, TEXT, "the test port or switch at the other end")                        \
	X(speed_gbps, REAL, "the link's present speed")                                  \
	X(configured_gbps, REAL, "its speed without faults")                             \
	X(link_state, TEXT, "UP or DOWN, at the end")                                    \
	X(tier, INT, "the switch's: 1 at the edge, then upwards")                        \
	X(peer_tier, INT, "the peer's; 0 for a test port")                               \
	X(frames_rx, INT, "frames received, pause frames apart")                         \
	X(bytes_rx, INT, "their bytes")                                                  \
	X(frames_tx, INT, "frames sent, pause frames apart")                             \
	X(bytes_tx, INT, "their bytes")                                                  \
	X(busy_ns, REAL, "time spent sending")                                           \
	X(ecn_marks, INT, "frames marked CE on their way out")                           \
	X(pause_frames_tx, INT, "PFC frames sent, resumes included")                     \
	X(pause_frames_rx, INT, "PFC and 802.3x frames received, resumes included")      \
	X(paused_ns, REAL, "time for which the peer paused any priority")                \
	X(watchdog_storms, INT, "times that the PFC watchdog fired")                     \
	X(peak_queue_bytes, INT, "the most that one egress queue held")                  \
	X(peak_headroom_bytes, INT, "the most headroom that one priority used")          \
	X(drops, INT, "frames dropped, for any reason")                                  \
	X(drops_buffer_full, INT, "those over their egress queue's share of the buffer") \
	X(drops_headroom, INT, "those that arrived with no headroom left")               \
	X(drops_watchdog, INT, "those that the PFC watchdog discarded")                  \
	X(drops_loss, INT, "those lost at random")                                       \
	X(drops_link_down, INT, "those lost because the link was down")                  \
	X(drops_no_route, INT, "those with no path to their destination")                \
	X(ecn_kmin_bytes, INT, "the depth above which it begins to mark")                \
	X(ecn_kmax_bytes, INT, "the depth above which it marks every frame")             \
	X(ecn_pmax, REAL, "the share that it marks at that depth")                       \
	X(trimmed, INT, "frames that it trimmed, having no place for them")              \
	X(trimmed_sent, INT, "those that it then sent")                                  \
	X(trimmed_dropped, INT, "those that it then dropped; they count in drops too")
TABLE_DECLARE(switch_ports, SWITCH_PORTS_COLUMNS);

#define QUEUE_SERIES_COLUMNS(X)                                   \
	X(time_ns, INT, "when")                                   \
	X(switch_name, TEXT, "the switch")                        \
	X(port, INT, "its egress port")                           \
	X(peer, TEXT, "the test port or switch at the other end") \
	X(priority, INT, "the queue")                             \
	X(depth_bytes, INT, "what it held")
TABLE_DECLARE(queue_series, QUEUE_SERIES_COLUMNS);

#define QUEUE_DEPTHS_COLUMNS(X)                                                             \
	X(depth_bytes, INT, "the upper edge of a range of depths; 0 is a range of its own") \
	X(frames, INT, "frames that found such a depth as they joined an egress queue")     \
	X(cumulative_pct, REAL, "% of all frames that found at most depth_bytes")
TABLE_DECLARE(queue_depths, QUEUE_DEPTHS_COLUMNS);

#define FAULTS_COLUMNS(X)                                              \
	X(time_ns, INT, "when it happened, from the start of traffic") \
	X(target, TEXT, "the link, switch or test port")               \
	X(action, TEXT, "down, up, loss or slow")                      \
	X(repaired_ns, INT, "when the routes took it in")              \
	X(routes_changed, INT, "table entries that changed then")      \
	X(frames_lost, INT, "frames lost to it")                       \
	X(recovery_ns, REAL, "from the fault until the last of them")
TABLE_DECLARE(faults, FAULTS_COLUMNS);
