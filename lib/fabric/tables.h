/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "metrics/table.h"

#define SWITCH_PORTS_COLUMNS(X)                                                                  \
	X(switch_name, TEXT, "the switch's name")                                                \
	X(port, INT, "the port's number on the switch, from 1")                                  \
	X(peer, TEXT, "the test port or switch at the other end of the link")                    \
	X(speed_gbps, REAL, "Gb/s: the link's speed at the end of the run")                      \
	X(configured_gbps, REAL, "Gb/s: the link's speed without faults")                        \
	X(link_state, TEXT, "the link's state at the end of the run: UP or DOWN")                \
	X(tier, INT, "the switch's tier: 1 at the edge, and higher towards the core")            \
	X(peer_tier, INT, "the peer's tier; 0 for a test port")                                  \
	X(frames_rx, INT, "frames received, not counting pause frames")                          \
	X(bytes_rx, INT, "the bytes of the frames received")                                     \
	X(frames_tx, INT, "frames sent, not counting pause frames")                              \
	X(bytes_tx, INT, "the bytes of the frames sent")                                         \
	X(busy_ns, REAL, "ns: the time that the port spent sending")                             \
	X(ecn_marks, INT, "frames that the port marked CE as they left")                         \
	X(pause_frames_tx, INT, "PFC frames sent, resumes included")                             \
	X(pause_frames_rx, INT, "PFC and 802.3x frames received, resumes included")              \
	X(paused_ns, REAL, "ns: the time for which the peer paused at least one priority")       \
	X(watchdog_storms, INT, "the number of times that the PFC watchdog fired")               \
	X(peak_queue_bytes, INT, "the most bytes that any one egress queue of the port held")    \
	X(peak_headroom_bytes, INT, "the most bytes of PFC headroom that any one priority used") \
	X(drops, INT, "frames dropped, for any reason")                                          \
	X(drops_buffer_full, INT,                                                                \
	  "frames dropped because their egress queue had used its share of the buffer")          \
	X(drops_headroom, INT, "lossless frames dropped because no PFC headroom was left")       \
	X(drops_watchdog, INT, "frames that the PFC watchdog discarded")                         \
	X(drops_loss, INT, "frames lost at random")                                              \
	X(drops_link_down, INT, "frames lost because the link was down")                         \
	X(drops_no_route, INT, "frames dropped because no path led to their destination")        \
	X(ecn_kmin_bytes, INT, "the queue depth above which the port begins to mark frames")     \
	X(ecn_kmax_bytes, INT, "the queue depth above which the port marks every frame")         \
	X(ecn_pmax, REAL, "the probability of a mark at a depth of ecn_kmax_bytes")              \
	X(trimmed, INT, "frames that the port trimmed because their queue had no room for them") \
	X(trimmed_sent, INT, "trimmed frames that the port then sent")                           \
	X(trimmed_dropped, INT,                                                                  \
	  "trimmed frames that the port then dropped; they count in drops too")
TABLE_DECLARE(switch_ports, SWITCH_PORTS_COLUMNS);

#define QUEUE_SERIES_COLUMNS(X)                                                        \
	X(time_ns, INT, "ns: the time of the sample, from when the config was loaded") \
	X(switch_name, TEXT, "the switch's name")                                      \
	X(port, INT, "the egress port's number on the switch, from 1")                 \
	X(peer, TEXT, "the test port or switch at the other end of the link")          \
	X(priority, INT, "the queue's priority")                                       \
	X(depth_bytes, INT, "the bytes that the queue held")
TABLE_DECLARE(queue_series, QUEUE_SERIES_COLUMNS);

#define QUEUE_DEPTHS_COLUMNS(X)                                                                    \
	X(depth_bytes, INT, "the upper edge of a range of queue depths; 0 is a range of its own")  \
	X(frames, INT, "frames that found a depth in this range when they joined an egress queue") \
	X(cumulative_pct, REAL,                                                                    \
	  "%: the share of all frames that found a depth of at most depth_bytes")
TABLE_DECLARE(queue_depths, QUEUE_DEPTHS_COLUMNS);

#define FAULTS_COLUMNS(X)                                                                         \
	X(time_ns, INT, "ns: when the fault happened, from the start of traffic")                 \
	X(target, TEXT, "the link, switch or test port that the fault applies to")                \
	X(action, TEXT, "what the fault did: down, up, loss or slow")                             \
	X(repaired_ns, INT,                                                                       \
	  "ns: when the routes were updated for the fault, from the start of traffic")            \
	X(routes_changed, INT, "the number of routing table entries that changed in that update") \
	X(frames_lost, INT, "frames that were lost because of the fault")                         \
	X(recovery_ns, REAL,                                                                      \
	  "ns: the time from the fault to the last frame that was lost because of it")
TABLE_DECLARE(faults, FAULTS_COLUMNS);
