/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a collective did, from the whole of a size down to each flow. Names and units are OTG's. */

#include "metrics/table.h"

#define OPERATION_COLUMNS(X)                                        \
	X(workload_set, TEXT, "the tenant, in a mix")               \
	X(process_group, TEXT, "the group of ranks, in a mix")      \
	X(operation, INT, "the operation's place in a mix, from 0") \
	X(data_size, INT, "bytes, as nccl-tests counts the size")   \
	X(collective, TEXT, "the algorithm")

#define ROUND_COLUMNS(X)                                                     \
	OPERATION_COLUMNS(X)                                                 \
	X(epoch, INT, "how often the mix had come to this operation before") \
	X(iteration, INT, "from 0")

#define SIGNAL_COLUMNS(X)                                                                  \
	X(pfc_rx, INT, "pause frames that the ranks' ports received")                      \
	X(ecn_ce_rx, INT, "data frames that arrived marked CE")                            \
	X(frames_retx, INT, "data frames sent again")                                      \
	X(total_time, REAL, "seconds from the first start to the last end, gaps included") \
	X(duty_cycle, REAL, "% of total_time inside collectives")

/* Sums over QPs. They are absent with RC. */
#define MRC_TOTAL_COLUMNS(X)                                             \
	X(trimmed_rx, INT, "with MRC: data frames that arrived trimmed") \
	X(sack_rx, INT, "with MRC: SACKs that senders received")         \
	X(probes_tx, INT, "with MRC: probes that they sent")             \
	X(reorder_depth, INT, "with MRC: the most PSNs by which a frame came early")

#define SUMMARY_COLUMNS(X)                                                                         \
	OPERATION_COLUMNS(X)                                                                       \
	X(ranks, INT, "how many took part")                                                        \
	X(epochs, INT, "times that the mix came to this operation")                                \
	X(iterations, INT, "how many finished")                                                    \
	X(completion_time, REAL, "mean ms from the common start until the last rank has finished") \
	X(algo_bw, REAL, "GB/s (10^9 bytes): data_size over completion_time")                      \
	X(bus_bw, REAL, "GB/s: algo_bw times the collective's bus factor")                         \
	X(ideal, REAL, "%: bus_bw over the payload rate that the slowest rank's line allows")      \
	SIGNAL_COLUMNS(X)                                                                          \
	X(total_bytes_tx, INT, "whole data frames sent, those sent again included")                \
	X(total_bytes_rx, INT, "whole data frames received")                                       \
	X(cnp_tx, INT, "CNPs sent")                                                                \
	X(cnp_rx, INT, "CNPs received")                                                            \
	X(network_bytes, INT, "payload that finished iterations moved over the network")           \
	X(interconnect_bytes, INT, "payload that they moved inside hosts")                         \
	MRC_TOTAL_COLUMNS(X)
TABLE_DECLARE(summary, SUMMARY_COLUMNS);

#define ITERATIONS_SUMMARY_COLUMNS(X)                                        \
	OPERATION_COLUMNS(X)                                                 \
	X(epoch, INT, "how often the mix had come to this operation before") \
	X(iterations, INT, "how many finished")                              \
	X(min_cct, REAL, "ms that the quickest iteration took")              \
	X(avg_cct, REAL, "ms, the mean")                                     \
	X(max_cct, REAL, "ms that the slowest took")                         \
	X(min_algo_bw, REAL, "GB/s at max_cct")                              \
	X(avg_algo_bw, REAL, "GB/s at avg_cct, as in summary")               \
	X(max_algo_bw, REAL, "GB/s at min_cct")                              \
	X(min_bus_bw, REAL, "GB/s at max_cct")                               \
	X(avg_bus_bw, REAL, "GB/s at avg_cct")                               \
	X(max_bus_bw, REAL, "GB/s at min_cct")                               \
	X(min_ideal, REAL, "% at max_cct")                                   \
	X(avg_ideal, REAL, "% at avg_cct")                                   \
	X(max_ideal, REAL, "% at min_cct")                                   \
	X(start_ms, REAL, "when the first iteration began")                  \
	X(end_ms, REAL, "when the last ended")                               \
	SIGNAL_COLUMNS(X)
TABLE_DECLARE(iterations_summary, ITERATIONS_SUMMARY_COLUMNS);

#define ITERATION_COLUMNS(X)                                               \
	ROUND_COLUMNS(X)                                                   \
	X(collective_start_time_ms, REAL, "from the start of the run")     \
	X(collective_end_time_ms, REAL, "when the last rank had finished") \
	X(collective_completion_time_ms, REAL, "end less start")           \
	X(algo_bw, REAL, "GB/s")                                           \
	X(bus_bw, REAL, "GB/s")                                            \
	X(ideal, REAL, "%")                                                \
	X(min_fct, REAL, "ms that the quickest flow took")                 \
	X(p50_fct, REAL, "ms; percentiles are exact, by nearest rank")     \
	X(p95_fct, REAL, "ms")                                             \
	X(p99_fct, REAL, "ms")                                             \
	X(p99_99_fct, REAL, "ms")                                          \
	X(max_fct, REAL, "ms that the slowest flow took")
TABLE_DECLARE(iteration, ITERATION_COLUMNS);

#define TRANSFER_COLUMNS(X)                                                                \
	ROUND_COLUMNS(X)                                                                   \
	X(data_chunk_transfer_id, INT, "the transfer, unique in its iteration")            \
	X(source_rank, INT, "the sender")                                                  \
	X(destination_rank, INT, "the receiver")                                           \
	X(source_nic, INT, "the sender's NIC, counted over all ports")                     \
	X(destination_nic, INT, "the receiver's NIC")                                      \
	X(channel_id, INT, "which of the algorithm's rings or trees")                      \
	X(buffer_offset, INT, "the first chunk moved")                                     \
	X(chunk_count, INT, "chunks moved")                                                \
	X(start_ms, REAL, "when the sender posted it, from the start of the run")          \
	X(end_ms, REAL, "when the sender had the last ACK")                                \
	X(completion_time_ms, REAL, "end less start")                                      \
	X(transmit_type, TEXT, "network or interconnect")                                  \
	X(emulated_tx_component, TEXT, "the sending NIC's Ethernet name, or interconnect") \
	X(hop_count, INT, "switches crossed, on the built-in fabric")                      \
	X(hop_latency_us, REAL, "the link delay that they add, without queueing")

#define DATA_CHUNK_COLUMNS(X)                              \
	TRANSFER_COLUMNS(X)                                \
	X(name, TEXT, "the step of the sender's program")  \
	X(chunk_size, INT, "bytes in a chunk, rounded up") \
	X(payload_bytes, INT, "bytes moved")
TABLE_DECLARE(data_chunk, DATA_CHUNK_COLUMNS);

#define FLOWS_COLUMNS(X)                             \
	TRANSFER_COLUMNS(X)                          \
	X(qp_id, INT, "the destination QP's number") \
	X(flow_size, INT, "payload bytes on this QP")
TABLE_DECLARE(flows, FLOWS_COLUMNS);

#define PROTOCOLS_COLUMNS(X)                                                          \
	X(min_size, INT, "bytes in the smallest transfer sent this way")              \
	X(max_size, INT, "bytes in the largest")                                      \
	X(protocol, TEXT, "the way of sending; a transfer may use several")           \
	X(resources, TEXT,                                                            \
	  "the sender's NICs and QPs, or the interconnect, with shares of the bytes") \
	X(use_count, INT, "transfers")
TABLE_DECLARE(protocols, PROTOCOLS_COLUMNS);
