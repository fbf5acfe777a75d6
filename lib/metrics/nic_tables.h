/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What QPs, ports and flows counted. Bytes are whole frames with their FCS. */

#include "metrics/collective_tables.h"

#define DELAY_COLUMNS(X)                                                             \
	X(min_latency_ns, INT,                                                       \
	  "ns: the shortest one-way latency; absent unless both ends share a clock") \
	X(avg_latency_ns, INT,                                                       \
	  "ns: the mean one-way latency; absent unless both ends share a clock")     \
	X(max_latency_ns, INT,                                                       \
	  "ns: the longest one-way latency; absent unless both ends share a clock")

#define QP_SOURCE_COLUMNS(X)                                                            \
	X(messages_sent, INT, "messages that the source sent and had acknowledged")     \
	X(messages_failed, INT, "messages that the source gave up on")                  \
	X(frames_tx, INT, "data frames that the source sent, retransmissions included") \
	X(bytes_tx, INT, "the bytes of the data frames that the source sent")           \
	X(frames_retx, INT, "data frames that the source retransmitted")                \
	X(ack_rx, INT, "ACKs that the source received")                                 \
	X(nack_rx, INT, "NAKs, or MRC's NACKs, that the source received")               \
	X(nack_rnr_rx, INT, "RNR (receiver not ready) NAKs that the source received")   \
	X(cnp_rx, INT, "CNPs that the source received")                                 \
	X(timeouts, INT, "the number of times that the source's retransmission timer ran out")

#define QP_DESTINATION_COLUMNS(X)                                                         \
	X(messages_received, INT, "messages that the destination completed")              \
	X(frames_rx, INT, "data frames that the destination received, in order or not")   \
	X(bytes_rx, INT, "the bytes of the data frames that the destination received")    \
	X(frames_seq_error, INT, "gaps in the PSNs that made the destination send a NAK") \
	X(reordered_rx, INT, "frames that arrived ahead of the expected PSN")             \
	X(duplicate_rx, INT, "frames that arrived when the destination already had them") \
	X(ecn_ce_rx, INT, "frames that arrived with the ECN mark CE")                     \
	X(ack_tx, INT, "ACKs that the destination sent")                                  \
	X(nack_tx, INT, "NAKs, or MRC's NACKs, that the destination sent")                \
	X(cnp_tx, INT, "CNPs that the destination sent")

/* These are absent with RC. */
#define MRC_SOURCE_COLUMNS(X)                                                                     \
	X(sack_rx, INT, "with MRC, the SACKs that the source received; `ack_rx` leaves them out") \
	X(losses_inferred, INT,                                                                   \
	  "with MRC, the frames that the source took for lost because later ones had arrived")    \
	X(probes_tx, INT, "with MRC, the probes that the source sent")                            \
	X(paths_left, INT,                                                                        \
	  "with MRC, the number of times that the source stopped using an entropy value")

#define MRC_DESTINATION_COLUMNS(X)                                              \
	X(sack_tx, INT, "with MRC, the SACKs that the destination sent")        \
	X(probes_rx, INT, "with MRC, the probes that the destination received") \
	X(trimmed_rx, INT, "with MRC, the frames that arrived trimmed; `frames_rx` leaves them out")

/* Together, the time from the source's first work to its last. */
#define QP_TIME_COLUMNS(X)                                                                         \
	X(sending_us, REAL,                                                                        \
	  "us: the time that the source spent sending frames for the first time")                  \
	X(resending_us, REAL, "us: the time that the source spent retransmitting frames")          \
	X(port_wait_us, REAL,                                                                      \
	  "us: the time for which the source was ready, but its port sent other frames")           \
	X(paced_us, REAL,                                                                          \
	  "us: the time for which congestion control held the source's next frame back")           \
	X(rate_limited_us, REAL,                                                                   \
	  "us: the time for which the QP's own rate limit or an RNR NAK held the source back")     \
	X(paused_us, REAL,                                                                         \
	  "us: the time for which a pause, a full device queue or a link that was down held the "  \
	  "source back")                                                                           \
	X(window_wait_us, REAL, "us: the time for which the source's congestion window was full")  \
	X(ack_wait_us, REAL,                                                                       \
	  "us: the time for which the source had sent all that it could, and waited for ACKs")     \
	X(timeout_wait_us, REAL,                                                                   \
	  "us: the waits for the window or for ACKs that ended in a time-out; `window_wait_us` "   \
	  "and `ack_wait_us` leave them out")                                                      \
	X(work_wait_us, REAL,                                                                      \
	  "us: the time for which the source had nothing to send, between its first work and its " \
	  "last")

#define QP_TRAFFIC_COLUMNS(X)                                                                 \
	QP_SOURCE_COLUMNS(X)                                                                  \
	QP_DESTINATION_COLUMNS(X)                                                             \
	X(frames_delta, INT, "`frames_tx` minus `frames_rx`")                                 \
	DELAY_COLUMNS(X)                                                                      \
	X(rtt_ns, INT, "ns: the mean time from a frame that asks for an ACK to that ACK")     \
	QP_TIME_COLUMNS(X)                                                                    \
	X(reorder_depth, INT, "the most PSNs by which a frame was ahead of the expected one") \
	MRC_SOURCE_COLUMNS(X)                                                                 \
	MRC_DESTINATION_COLUMNS(X)

#define QP_NAME_COLUMNS(X)                                                           \
	X(qp_name, TEXT, "the QP's name, if the config spells the QP out")           \
	X(source_rank, INT, "the rank that sends the data")                          \
	X(destination_rank, INT, "the rank that receives the data")                  \
	X(source_qp_id, INT, "the sender's QP number")                               \
	X(destination_qp_id, INT, "the receiver's QP number")                        \
	X(source_nic, INT, "the number of the sender's NIC, counted over all ports") \
	X(destination_nic, INT, "the number of the receiver's NIC, counted over all ports")

#define QPAIRS_COLUMNS(X)                                                              \
	OPERATION_COLUMNS(X)                                                           \
	QP_NAME_COLUMNS(X)                                                             \
	X(source_port, TEXT, "the name of the sender's port")                          \
	X(destination_port, TEXT, "the name of the receiver's port")                   \
	X(source_ip, TEXT, "the sender's IP address")                                  \
	X(destination_ip, TEXT, "the receiver's IP address")                           \
	X(udp_source_port, INT, "the UDP source port of the data frames")              \
	X(carries, TEXT, "what this direction of the QP carries: `data` or `credits`") \
	QP_TRAFFIC_COLUMNS(X)
TABLE_DECLARE(qpairs, QPAIRS_COLUMNS);

#define PATHS_COLUMNS(X)                                                                           \
	OPERATION_COLUMNS(X)                                                                       \
	QP_NAME_COLUMNS(X)                                                                         \
	X(ev, INT, "the number of the entropy value (EV), from 0")                                 \
	X(udp_source_port, INT, "the UDP source port that the EV gives its frames")                \
	X(frames_tx, INT, "data frames sent with the EV, retransmissions included")                \
	X(share_pct, REAL, "%: the EV's share of all the data frames that the QP sent")            \
	X(marks, INT, "SACKs that reported an ECN mark on the EV")                                 \
	X(trims, INT, "NACKs that reported a frame of the EV trimmed before the last hop")         \
	X(losses, INT, "frames of the EV that the source took for lost without a NACK")            \
	X(times_left, INT,                                                                         \
	  "the number of times that the source assumed the EV to be bad, and stopped using it")    \
	X(times_taken_back, INT,                                                                   \
	  "the number of times that an answer showed the EV to be good again")                     \
	X(route, TEXT,                                                                             \
	  "on the built-in fabric with ECMP, the switches that the EV's frames cross while every " \
	  "link is up")
TABLE_DECLARE(paths, PATHS_COLUMNS);

#define PRIORITY_COLUMNS(X, P)                                                                    \
	X(bytes_tx_priority_##P, INT, "bytes sent with this priority")                            \
	X(bytes_rx_priority_##P, INT, "bytes received with this priority")                        \
	X(frames_tx_priority_##P, INT, "frames sent with this priority")                          \
	X(frames_rx_priority_##P, INT, "frames received with this priority")                      \
	X(pause_frames_tx_priority_##P, INT, "pause frames sent that name this priority")         \
	X(pause_frames_rx_priority_##P, INT, "pause frames received that name this priority")     \
	X(pause_duration_rx_priority_##P, INT, "us: the time for which this priority was paused") \
	X(pause_transition_rx_priority_##P, INT,                                                  \
	  "the number of times that this priority became paused")                                 \
	X(discards_rx_priority_##P, INT,                                                          \
	  "frames of this priority that a slow receiver had no room for")

#define PORTS_COLUMNS(X)                                                                          \
	X(port_name, TEXT, "the port's name in the config")                                       \
	X(port, TEXT, "the port's `location` in the config")                                      \
	X(device, TEXT, "the port's device in the testbed, or `fabric` for the built-in fabric")  \
	X(ranks, TEXT, "the ranks that use the port, separated by commas")                        \
	X(nic_name, TEXT, "the Ethernet names of the port's emulated NICs, separated by commas")  \
	X(server, TEXT, "the emulated hosts of the port's ranks, separated by commas")            \
	X(link_speed, TEXT, "the line rate, as text such as `400G`; absent with `--unshaped`")    \
	X(link_state, TEXT, "the state of the port's link: `UP` or `DOWN`")                       \
	X(frames_tx, INT, "frames of any kind that the port sent")                                \
	X(frames_rx, INT, "frames of any kind that the port received")                            \
	X(bytes_tx, INT, "bytes that the port sent")                                              \
	X(bytes_rx, INT, "bytes that the port received")                                          \
	X(pause_frames_tx, INT, "PFC and 802.3x pause frames that the port sent")                 \
	X(pause_frames_rx, INT, "PFC and 802.3x pause frames that the port received")             \
	X(global_pause_frames_rx, INT, "802.3x pause frames that the port received")              \
	X(ecn_ce_rx, INT, "frames that arrived with the ECN mark CE")                             \
	X(cnp_tx, INT, "CNPs that the port sent")                                                 \
	X(cnp_rx, INT, "CNPs that the port received")                                             \
	X(crc_errors, INT, "frames that arrived with a wrong ICRC")                               \
	X(discards_tx, INT,                                                                       \
	  "frames lost on the way out, to an impairment or because the device did not take them") \
	X(discards_rx, INT, "frames that the port dropped, other than those of `discards_tx`")    \
	X(link_down_events, INT, "the number of times that the link went down")                   \
	X(roce_v2_qps_configured, INT, "the number of QPs on the port")                           \
	X(roce_v2_qps_ready, INT,                                                                 \
	  "the number of the port's QPs that know their peer and have not failed")                \
	X(roce_v2_data_frames_tx, INT, "data frames that the port's QPs sent")                    \
	X(roce_v2_data_frames_rx, INT, "data frames that the port's QPs received")                \
	X(roce_v2_ack_tx, INT, "ACKs that the port's QPs sent")                                   \
	X(roce_v2_ack_rx, INT, "ACKs that the port's QPs received")                               \
	X(roce_v2_nack_tx, INT, "NAKs or NACKs that the port's QPs sent")                         \
	X(roce_v2_nack_rx, INT, "NAKs or NACKs that the port's QPs received")                     \
	X(roce_v2_nak_tx, INT, "OTG's other name for `roce_v2_nack_tx`")                          \
	X(roce_v2_nak_rx, INT, "OTG's other name for `roce_v2_nack_rx`")                          \
	X(roce_v2_frame_sequence_errors, INT,                                                     \
	  "gaps in the PSNs that made the port's QPs send a NAK")                                 \
	X(frames_retx, INT, "data frames that the port's QPs retransmitted")                      \
	X(queue_buffer_overflows_rx, INT,                                                         \
	  "frames that were lost because no receive buffer was free")                             \
	X(buffer_threshold_passed_rx, INT,                                                        \
	  "the number of times that a slow receiver began to pause its link partner")             \
	X(frames_rx_64b, INT, "frames received that were 64 bytes long")                          \
	X(frames_rx_65_127b, INT, "frames received that were 65 to 127 bytes long")               \
	X(frames_rx_128_255b, INT, "frames received that were 128 to 255 bytes long")             \
	X(frames_rx_256_511b, INT, "frames received that were 256 to 511 bytes long")             \
	X(frames_rx_512_1023b, INT, "frames received that were 512 to 1023 bytes long")           \
	X(frames_rx_1024_1518b, INT, "frames received that were 1024 to 1518 bytes long")         \
	X(frames_rx_1519_2047b, INT, "frames received that were 1519 to 2047 bytes long")         \
	X(frames_rx_2048_4095b, INT, "frames received that were 2048 to 4095 bytes long")         \
	X(frames_rx_4096_8191b, INT, "frames received that were 4096 to 8191 bytes long")         \
	X(frames_rx_8192_10239b, INT, "frames received that were 8192 to 10239 bytes long")       \
	X(frames_rx_4096_9216b, INT,                                                              \
	  "frames received that were 4096 to 9216 bytes long; this range overlaps others")        \
	X(frames_rx_9217_16383b, INT,                                                             \
	  "frames received that were 9217 to 16383 bytes long; this range overlaps others")       \
	PRIORITY_COLUMNS(X, 0)                                                                    \
	PRIORITY_COLUMNS(X, 1)                                                                    \
	PRIORITY_COLUMNS(X, 2)                                                                    \
	PRIORITY_COLUMNS(X, 3)                                                                    \
	PRIORITY_COLUMNS(X, 4)                                                                    \
	PRIORITY_COLUMNS(X, 5)                                                                    \
	PRIORITY_COLUMNS(X, 6)                                                                    \
	PRIORITY_COLUMNS(X, 7)                                                                    \
	X(sack_tx, INT, "with MRC, the SACKs that the port's QPs sent")                           \
	X(sack_rx, INT, "with MRC, the SACKs that the port's QPs received")                       \
	X(probes_tx, INT, "with MRC, the probes that the port's QPs sent")                        \
	X(probes_rx, INT, "with MRC, the probes that the port's QPs received")                    \
	X(trimmed_rx, INT, "frames of either transport that arrived trimmed")                     \
	X(reorder_depth, INT,                                                                     \
	  "the most PSNs by which a frame of any QP came ahead of the expected one")
TABLE_DECLARE(ports, PORTS_COLUMNS);

#define PACKET_DROP_COLUMNS(X)                                                                   \
	X(flow_index, INT, "the index of the QP among those between the two NICs")               \
	X(flow_source_nic, TEXT, "the Ethernet name of the NIC that sends the data")             \
	X(flow_destination_nic, TEXT, "the Ethernet name of the NIC that receives the data")     \
	X(impairment_location, TEXT, "the end that drops the frames: `Source` or `Destination`") \
	X(opcode, TEXT,                                                                          \
	  "the kinds of frame that were dropped, or the kinds to match if none was dropped")     \
	X(tx_drop_count, INT, "frames that the impairment dropped on the way out")               \
	X(rx_drop_count, INT, "frames that the impairment dropped on the way in")                \
	X(nack_timer_ns, REAL,                                                                   \
	  "ns: the time from the first drop to the arrival of a NAK; absent if no NAK came")
TABLE_DECLARE(packet_drop, PACKET_DROP_COLUMNS);

#define RAW_FLOWS_COLUMNS(X)                                                                     \
	X(name, TEXT, "the flow's name")                                                         \
	X(port_tx, TEXT, "the port that sends the flow")                                         \
	X(transmit, TEXT, "the flow's state: `started` or `stopped`")                            \
	X(frames_tx, INT, "frames of the flow that were sent")                                   \
	X(frames_rx, INT, "frames of the flow that were received")                               \
	X(bytes_tx, INT, "bytes of the flow that were sent")                                     \
	X(bytes_rx, INT, "bytes of the flow that were received")                                 \
	X(loss, REAL, "%: the share of `frames_tx` that was not received")                       \
	X(ecn_ce_rx, INT, "frames that arrived with the ECN mark CE")                            \
	X(rx_gbps, REAL,                                                                         \
	  "Gb/s: the received rate from the first arrival to the last, with preambles and gaps") \
	X(first_rx_ms, REAL, "ms: when the first frame arrived, from the start of the run")      \
	X(last_rx_ms, REAL, "ms: when the last frame arrived, from the start of the run")        \
	DELAY_COLUMNS(X)                                                                         \
	X(port_rx, TEXT, "the port that receives the flow, if the flow names only one")
TABLE_DECLARE(raw_flows, RAW_FLOWS_COLUMNS);

#define METRIC_TAGS_COLUMNS(X)                                                            \
	X(name, TEXT, "the flow's name")                                                  \
	X(port_tx, TEXT, "the port that sends the flow")                                  \
	X(port_rx, TEXT, "the port that receives the flow, if that is known")             \
	X(tags, TEXT, "each tag's name and value, as in `dscp=0x1a ecn=0x3`")             \
	X(frames_tx, INT,                                                                 \
	  "frames sent with these values; absent unless all the tags are on sent fields") \
	X(frames_rx, INT, "frames received with these values")                            \
	X(bytes_tx, INT,                                                                  \
	  "bytes sent with these values; absent unless all the tags are on sent fields")  \
	X(bytes_rx, INT, "bytes received with these values")                              \
	X(loss, REAL, "%: the share of `frames_tx` that was not received")                \
	DELAY_COLUMNS(X)
TABLE_DECLARE(metric_tags, METRIC_TAGS_COLUMNS);

#define ROCE_FLOWS_COLUMNS(X)                                                                      \
	X(name, TEXT, "the flow's name")                                                           \
	X(qp_name, TEXT, "the name of the QP that sends the flow's messages")                      \
	X(port_tx, TEXT, "the port of the QP that sends the flow's messages")                      \
	X(verb, TEXT,                                                                              \
	  "the RDMA operation: `write`, `write_with_immediate`, `send`, `send_with_immediate` or " \
	  "`read`")                                                                                \
	X(message_size, INT, "bytes: the payload of one message")                                  \
	QP_TRAFFIC_COLUMNS(X)
TABLE_DECLARE(roce_flows, ROCE_FLOWS_COLUMNS);

#define LINK_EVENTS_COLUMNS(X)                                                                \
	X(time_ms, REAL,                                                                      \
	  "ms: when rocemu saw the change, from the start of the run; absent before the run") \
	X(utc, TEXT,                                                                          \
	  "when rocemu saw the change by the server's clock, to match with a switch's log")   \
	X(port_name, TEXT, "the port's name in the config")                                   \
	X(link_state, TEXT, "the new state of the link: `UP` or `DOWN`")                      \
	X(speed_gbps, REAL, "Gb/s: the speed at which the link came up, if the device reports it")
TABLE_DECLARE(link_events, LINK_EVENTS_COLUMNS);

#define QP_SERIES_COLUMNS(X)                                                                 \
	X(time_ms, REAL, "ms: the end of the interval, from the start of the run")           \
	QP_NAME_COLUMNS(X)                                                                   \
	X(rate_gbps, REAL, "Gb/s: the rate that congestion control allows the QP")           \
	X(target_gbps, REAL, "Gb/s: the rate that congestion control is recovering towards") \
	X(alpha, REAL, "the algorithm's estimate of congestion, from 0 to 1")                \
	X(bytes_tx, INT, "bytes that the QP sent in the interval")                           \
	X(tx_gbps, REAL, "Gb/s: the rate at which the QP sent in the interval")              \
	X(window_bytes, REAL, "the payload that congestion control allows in flight")        \
	X(rtt_ns, INT, "ns: the mean of the round trips that were timed in the interval")
TABLE_DECLARE(qp_series, QP_SERIES_COLUMNS);

#define CC_SERIES_COLUMNS(X)                                                       \
	X(time_ms, REAL, "ms: the end of the interval, from the start of the run") \
	QP_NAME_COLUMNS(X)                                                         \
	X(series, TEXT, "the algorithm's name for the value")                      \
	X(value, REAL, "the value at the end of the interval")
TABLE_DECLARE(cc_series, CC_SERIES_COLUMNS);

#define PORT_SERIES_COLUMNS(X)                                                                 \
	X(time_ms, REAL, "ms: the end of the interval, from the start of the run")             \
	X(port_name, TEXT, "the port's name in the config")                                    \
	X(bytes_tx, INT, "bytes that the port sent in the interval")                           \
	X(bytes_rx, INT, "bytes that the port received in the interval")                       \
	X(tx_gbps, REAL, "Gb/s: the rate at which the port sent in the interval")              \
	X(rx_gbps, REAL, "Gb/s: the rate at which the port received in the interval")          \
	X(paused_us, REAL,                                                                     \
	  "us: the time in the interval for which the port's most paused priority was paused") \
	X(paused_pct, REAL, "%: `paused_us` as a share of the interval")
TABLE_DECLARE(port_series, PORT_SERIES_COLUMNS);
