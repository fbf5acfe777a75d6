/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What QPs, ports and flows counted. Bytes are whole frames with their FCS. */

#include "metrics/collective_tables.h"

#define DELAY_COLUMNS(X)                                                         \
	X(min_latency_ns, INT, "one way; absent unless both ends share a clock") \
	X(avg_latency_ns, INT, "the mean")                                       \
	X(max_latency_ns, INT, "the greatest")

#define QP_SOURCE_COLUMNS(X)                                                             \
	X(messages_sent, INT, "messages acknowledged")                                   \
	X(messages_failed, INT, "messages given up")                                     \
	X(frames_tx, INT, "data frames that the source sent, those sent again included") \
	X(bytes_tx, INT, "their bytes")                                                  \
	X(frames_retx, INT, "data frames sent again")                                    \
	X(ack_rx, INT, "ACKs that the source received")                                  \
	X(nack_rx, INT, "NAKs that it received, or MRC's NACKs")                         \
	X(nack_rnr_rx, INT, "RNR NAKs that it received")                                 \
	X(cnp_rx, INT, "CNPs that it received")                                          \
	X(timeouts, INT, "times that its retransmission timer ran out")

#define QP_DESTINATION_COLUMNS(X)                                            \
	X(messages_received, INT, "messages that the destination completed") \
	X(frames_rx, INT, "data frames that it received, in order or not")   \
	X(bytes_rx, INT, "their bytes")                                      \
	X(frames_seq_error, INT, "gaps in the PSNs that drew a NAK")         \
	X(reordered_rx, INT, "frames ahead of the expected PSN")             \
	X(duplicate_rx, INT, "frames that it already had")                   \
	X(ecn_ce_rx, INT, "frames marked CE")                                \
	X(ack_tx, INT, "ACKs that it sent")                                  \
	X(nack_tx, INT, "NAKs or NACKs that it sent")                        \
	X(cnp_tx, INT, "CNPs that it sent")

/* These are absent with RC. */
#define MRC_SOURCE_COLUMNS(X)                                                                  \
	X(sack_rx, INT, "SACKs that the source received")                                      \
	X(losses_inferred, INT, "frames that it took for lost because later ones were SACKed") \
	X(probes_tx, INT, "probes that it sent")                                               \
	X(paths_left, INT, "times that it assumed an entropy value to be bad")

#define MRC_DESTINATION_COLUMNS(X)                         \
	X(sack_tx, INT, "SACKs that the destination sent") \
	X(probes_rx, INT, "probes that it received")       \
	X(trimmed_rx, INT, "trimmed frames that it received, which frames_rx leaves out")

/* Together, the time from the source's first work to its last. */
#define QP_TIME_COLUMNS(X)                                                                       \
	X(sending_us, REAL, "for which its frames were on the line, for the first time")         \
	X(resending_us, REAL, "for which it sent frames again")                                  \
	X(port_wait_us, REAL, "for which it was ready, and its port sent other frames")          \
	X(paced_us, REAL, "for which congestion control held its next frame back")               \
	X(rate_limited_us, REAL, "for which its own rate limit or an RNR NAK did")               \
	X(paused_us, REAL, "for which a pause, a full device queue or a link that was down did") \
	X(window_wait_us, REAL, "for which the window of congestion control was full")           \
	X(ack_wait_us, REAL, "for which it had sent all that it could, and awaited ACKs")        \
	X(timeout_wait_us, REAL,                                                                 \
	  "of those two waits, the parts that ended in a time-out; not counted twice")           \
	X(work_wait_us, REAL, "for which it had no work")

#define QP_TRAFFIC_COLUMNS(X)                                                                 \
	QP_SOURCE_COLUMNS(X)                                                                  \
	QP_DESTINATION_COLUMNS(X)                                                             \
	X(frames_delta, INT, "frames_tx less frames_rx")                                      \
	DELAY_COLUMNS(X)                                                                      \
	X(rtt_ns, INT, "the mean time from a frame that asks for an ACK to that ACK")         \
	QP_TIME_COLUMNS(X)                                                                    \
	X(reorder_depth, INT, "the most PSNs by which a frame was ahead of the expected one") \
	MRC_SOURCE_COLUMNS(X)                                                                 \
	MRC_DESTINATION_COLUMNS(X)

#define QP_NAME_COLUMNS(X)                                             \
	X(qp_name, TEXT, "of a QP that the config spells out")         \
	X(source_rank, INT, "the sender of the data")                  \
	X(destination_rank, INT, "its receiver")                       \
	X(source_qp_id, INT, "the sender's QP number")                 \
	X(destination_qp_id, INT, "the receiver's")                    \
	X(source_nic, INT, "the sender's NIC, counted over all ports") \
	X(destination_nic, INT, "the receiver's")

#define QPAIRS_COLUMNS(X)                                     \
	OPERATION_COLUMNS(X)                                  \
	QP_NAME_COLUMNS(X)                                    \
	X(source_port, TEXT, "the name of the sender's port") \
	X(destination_port, TEXT, "of the receiver's")        \
	X(source_ip, TEXT, "the sender's address")            \
	X(destination_ip, TEXT, "the receiver's")             \
	X(udp_source_port, INT, "of the data frames")         \
	X(carries, TEXT, "data or credits")                   \
	QP_TRAFFIC_COLUMNS(X)
TABLE_DECLARE(qpairs, QPAIRS_COLUMNS);

#define PATHS_COLUMNS(X)                                                               \
	OPERATION_COLUMNS(X)                                                           \
	QP_NAME_COLUMNS(X)                                                             \
	X(ev, INT, "the entropy value, from 0")                                        \
	X(udp_source_port, INT, "of its frames")                                       \
	X(frames_tx, INT, "data frames sent with it, those sent again included")       \
	X(share_pct, REAL, "% of the QP's frames_tx")                                  \
	X(marks, INT, "SACKs that reported a mark on it")                              \
	X(trims, INT, "NACKs that reported a trim on it, before the last hop")         \
	X(losses, INT, "its frames that the source took for lost, having had no NACK") \
	X(times_left, INT, "times that the source assumed it to be bad")               \
	X(times_taken_back, INT, "times that an answer then showed it to be good")     \
	X(route, TEXT, "the built-in switches that ECMP leads it through, with every link up")
TABLE_DECLARE(paths, PATHS_COLUMNS);

#define PRIORITY_COLUMNS(X, P)                                                     \
	X(bytes_tx_priority_##P, INT, "bytes sent")                                \
	X(bytes_rx_priority_##P, INT, "bytes received")                            \
	X(frames_tx_priority_##P, INT, "frames sent")                              \
	X(frames_rx_priority_##P, INT, "frames received")                          \
	X(pause_frames_tx_priority_##P, INT, "pause frames sent that name it")     \
	X(pause_frames_rx_priority_##P, INT, "pause frames received that name it") \
	X(pause_duration_rx_priority_##P, INT, "microseconds paused")              \
	X(pause_transition_rx_priority_##P, INT, "times that it became paused")    \
	X(discards_rx_priority_##P, INT, "frames that a slow receiver had no room for")

#define PORTS_COLUMNS(X)                                                                        \
	X(port_name, TEXT, "its name in the config")                                            \
	X(port, TEXT, "its location")                                                           \
	X(device, TEXT, "its device in the testbed, or fabric")                                 \
	X(ranks, TEXT, "the ranks on it, with commas between")                                  \
	X(nic_name, TEXT, "the Ethernet names of its NICs, likewise")                           \
	X(server, TEXT, "the emulated hosts of those ranks, likewise")                          \
	X(link_speed, TEXT, "such as 400G; absent if unshaped")                                 \
	X(link_state, TEXT, "UP or DOWN")                                                       \
	X(frames_tx, INT, "frames of any kind sent")                                            \
	X(frames_rx, INT, "frames of any kind received")                                        \
	X(bytes_tx, INT, "bytes sent")                                                          \
	X(bytes_rx, INT, "bytes received")                                                      \
	X(pause_frames_tx, INT, "802.1Qbb and 802.3x frames sent")                              \
	X(pause_frames_rx, INT, "and received")                                                 \
	X(global_pause_frames_rx, INT, "those of them that were 802.3x")                        \
	X(ecn_ce_rx, INT, "frames marked CE")                                                   \
	X(cnp_tx, INT, "CNPs sent")                                                             \
	X(cnp_rx, INT, "CNPs received")                                                         \
	X(crc_errors, INT, "frames with a wrong ICRC")                                          \
	X(discards_tx, INT, "frames lost on the way out: impaired, or not taken by the device") \
	X(discards_rx, INT, "every other frame that the port dropped")                          \
	X(link_down_events, INT, "times that the link went down")                               \
	X(roce_v2_qps_configured, INT, "QPs on the port")                                       \
	X(roce_v2_qps_ready, INT, "those that know their peer and have not failed")             \
	X(roce_v2_data_frames_tx, INT, "the sum of its QPs' frames_tx")                         \
	X(roce_v2_data_frames_rx, INT, "of their frames_rx")                                    \
	X(roce_v2_ack_tx, INT, "of their ack_tx")                                               \
	X(roce_v2_ack_rx, INT, "of their ack_rx")                                               \
	X(roce_v2_nack_tx, INT, "of their nack_tx")                                             \
	X(roce_v2_nack_rx, INT, "of their nack_rx")                                             \
	X(roce_v2_nak_tx, INT, "OTG's other name for roce_v2_nack_tx")                          \
	X(roce_v2_nak_rx, INT, "and for roce_v2_nack_rx")                                       \
	X(roce_v2_frame_sequence_errors, INT, "the sum of its QPs' frames_seq_error")           \
	X(frames_retx, INT, "of their frames_retx")                                             \
	X(queue_buffer_overflows_rx, INT, "frames lost for want of a receive buffer")           \
	X(buffer_threshold_passed_rx, INT, "times that a slow receiver began to pause")         \
	X(frames_rx_64b, INT, "frames received, by length")                                     \
	X(frames_rx_65_127b, INT, "likewise")                                                   \
	X(frames_rx_128_255b, INT, "likewise")                                                  \
	X(frames_rx_256_511b, INT, "likewise")                                                  \
	X(frames_rx_512_1023b, INT, "likewise")                                                 \
	X(frames_rx_1024_1518b, INT, "likewise")                                                \
	X(frames_rx_1519_2047b, INT, "likewise")                                                \
	X(frames_rx_2048_4095b, INT, "likewise")                                                \
	X(frames_rx_4096_8191b, INT, "likewise")                                                \
	X(frames_rx_8192_10239b, INT, "likewise")                                               \
	X(frames_rx_4096_9216b, INT, "a second series of bins, which overlaps the first")       \
	X(frames_rx_9217_16383b, INT, "likewise")                                               \
	PRIORITY_COLUMNS(X, 0)                                                                  \
	PRIORITY_COLUMNS(X, 1)                                                                  \
	PRIORITY_COLUMNS(X, 2)                                                                  \
	PRIORITY_COLUMNS(X, 3)                                                                  \
	PRIORITY_COLUMNS(X, 4)                                                                  \
	PRIORITY_COLUMNS(X, 5)                                                                  \
	PRIORITY_COLUMNS(X, 6)                                                                  \
	PRIORITY_COLUMNS(X, 7)                                                                  \
	X(sack_tx, INT, "the sum of its MRC QPs' sack_tx")                                      \
	X(sack_rx, INT, "of their sack_rx")                                                     \
	X(probes_tx, INT, "of their probes_tx")                                                 \
	X(probes_rx, INT, "of their probes_rx")                                                 \
	X(trimmed_rx, INT, "trimmed frames that came, of either transport")                     \
	X(reorder_depth, INT, "the greatest reorder_depth of its QPs")
TABLE_DECLARE(ports, PORTS_COLUMNS);

#define PACKET_DROP_COLUMNS(X)                                                     \
	X(flow_index, INT, "which QP between the two NICs")                        \
	X(flow_source_nic, TEXT, "the Ethernet name of the data's sender")         \
	X(flow_destination_nic, TEXT, "of its receiver")                           \
	X(impairment_location, TEXT, "Source or Destination")                      \
	X(opcode, TEXT, "the kinds of frame dropped, or those sought if none was") \
	X(tx_drop_count, INT, "frames dropped on the way out")                     \
	X(rx_drop_count, INT, "frames dropped on the way in")                      \
	X(nack_timer_ns, REAL, "from the first drop to the arrival of a NAK, if one came")
TABLE_DECLARE(packet_drop, PACKET_DROP_COLUMNS);

#define RAW_FLOWS_COLUMNS(X)                                                                  \
	X(name, TEXT, "the flow's name")                                                      \
	X(port_tx, TEXT, "the port that sends it")                                            \
	X(transmit, TEXT, "started or stopped")                                               \
	X(frames_tx, INT, "frames sent")                                                      \
	X(frames_rx, INT, "frames received")                                                  \
	X(bytes_tx, INT, "bytes sent")                                                        \
	X(bytes_rx, INT, "bytes received")                                                    \
	X(loss, REAL, "% of frames_tx not received")                                          \
	X(ecn_ce_rx, INT, "frames marked CE")                                                 \
	X(rx_gbps, REAL, "line taken, preamble and gap included, from first arrival to last") \
	X(first_rx_ms, REAL, "the first arrival, from the start of the run")                  \
	X(last_rx_ms, REAL, "the last")                                                       \
	DELAY_COLUMNS(X)                                                                      \
	X(port_rx, TEXT, "the port that receives it, if it names only one")
TABLE_DECLARE(raw_flows, RAW_FLOWS_COLUMNS);

#define METRIC_TAGS_COLUMNS(X)                                               \
	X(name, TEXT, "the flow's name")                                     \
	X(port_tx, TEXT, "the port that sends it")                           \
	X(port_rx, TEXT, "the port that receives it, if that is known")      \
	X(tags, TEXT, "each tag's name and value, as in dscp=0x1a ecn=0x3")  \
	X(frames_tx, INT, "frames sent, if all the tags are on sent fields") \
	X(frames_rx, INT, "frames received")                                 \
	X(bytes_tx, INT, "bytes sent, likewise")                             \
	X(bytes_rx, INT, "bytes received")                                   \
	X(loss, REAL, "% of frames_tx not received")                         \
	DELAY_COLUMNS(X)
TABLE_DECLARE(metric_tags, METRIC_TAGS_COLUMNS);

#define ROCE_FLOWS_COLUMNS(X)                                                           \
	X(name, TEXT, "the flow's name")                                                \
	X(qp_name, TEXT, "the QP that posts its messages")                              \
	X(port_tx, TEXT, "that QP's port")                                              \
	X(verb, TEXT, "write, write_with_immediate, send, send_with_immediate or read") \
	X(message_size, INT, "payload bytes in a message")                              \
	QP_TRAFFIC_COLUMNS(X)
TABLE_DECLARE(roce_flows, ROCE_FLOWS_COLUMNS);

#define LINK_EVENTS_COLUMNS(X)                                                             \
	X(time_ms, REAL, "when it was seen, from the start of the run, if that had begun") \
	X(utc, TEXT, "the same by the server's clock, to match with a switch's log")       \
	X(port_name, TEXT, "the port")                                                     \
	X(link_state, TEXT, "UP or DOWN")                                                  \
	X(speed_gbps, REAL, "the speed at which it came up, if the device says")
TABLE_DECLARE(link_events, LINK_EVENTS_COLUMNS);

#define QP_SERIES_COLUMNS(X)                                                          \
	X(time_ms, REAL, "the end of the interval, from the start of the run")        \
	QP_NAME_COLUMNS(X)                                                            \
	X(rate_gbps, REAL, "what congestion control allows")                          \
	X(target_gbps, REAL, "the rate that it is recovering towards")                \
	X(alpha, REAL, "its estimate of congestion, from 0 to 1")                     \
	X(bytes_tx, INT, "sent in the interval")                                      \
	X(tx_gbps, REAL, "the same, as a rate")                                       \
	X(window_bytes, REAL, "the payload that congestion control allows in flight") \
	X(rtt_ns, INT, "the mean of the round trips that were timed in the interval")
TABLE_DECLARE(qp_series, QP_SERIES_COLUMNS);

#define CC_SERIES_COLUMNS(X)                                                   \
	X(time_ms, REAL, "the end of the interval, from the start of the run") \
	QP_NAME_COLUMNS(X)                                                     \
	X(series, TEXT, "the name that the algorithm gives it")                \
	X(value, REAL, "at that time")
TABLE_DECLARE(cc_series, CC_SERIES_COLUMNS);

#define PORT_SERIES_COLUMNS(X)                                                 \
	X(time_ms, REAL, "the end of the interval, from the start of the run") \
	X(port_name, TEXT, "the port")                                         \
	X(bytes_tx, INT, "sent in the interval")                               \
	X(bytes_rx, INT, "received in it")                                     \
	X(tx_gbps, REAL, "bytes_tx as a rate")                                 \
	X(rx_gbps, REAL, "bytes_rx as a rate")                                 \
	X(paused_us, REAL, "how long its most paused priority was paused")     \
	X(paused_pct, REAL, "the same, as % of the interval")
TABLE_DECLARE(port_series, PORT_SERIES_COLUMNS);
