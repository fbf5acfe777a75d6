/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a collective did, from the whole of a size down to each flow. Names and units are OTG's. */

#include "metrics/table.h"

#define OPERATION_COLUMNS(X)                                                                      \
	X(workload_set, TEXT, "in a mix, the name of the tenant that ran the operation")          \
	X(process_group, TEXT, "in a mix, the name of the group of ranks that ran the operation") \
	X(operation, INT, "in a mix, the operation's number, from 0 in the config's order")       \
	X(data_size, INT, "bytes: the size of the collective, as nccl-tests counts it")           \
	X(collective, TEXT, "the name of the collective's algorithm")

#define ROUND_COLUMNS(X)                                                          \
	OPERATION_COLUMNS(X)                                                      \
	X(epoch, INT, "in a mix, the number of earlier visits to this operation") \
	X(iteration, INT, "the iteration's number, from 0")

#define SIGNAL_COLUMNS(X)                                                                \
	X(pfc_rx, INT, "pause frames, resumes included, that the ranks' ports received") \
	X(ecn_ce_rx, INT, "data frames that arrived with the ECN mark CE")               \
	X(frames_retx, INT, "data frames that were retransmitted")                       \
	X(total_time, REAL,                                                              \
	  "seconds: the time from the first iteration's start to the last one's end")    \
	X(duty_cycle, REAL, "%: the share of `total_time` that was spent inside collectives")

/* Sums over QPs. They are absent with RC. */
#define MRC_TOTAL_COLUMNS(X)                                                                       \
	X(trimmed_rx, INT, "with MRC, the data frames that arrived trimmed")                       \
	X(sack_rx, INT, "with MRC, the SACKs that the senders received")                           \
	X(probes_tx, INT, "with MRC, the probes sent to test a path or to ask for a missing SACK") \
	X(reorder_depth, INT,                                                                      \
	  "with MRC, the most PSNs by which a frame came ahead of the expected one")

#define SUMMARY_COLUMNS(X)                                                                    \
	OPERATION_COLUMNS(X)                                                                  \
	X(ranks, INT, "the number of ranks that took part")                                   \
	X(epochs, INT, "in a mix, the number of visits to this operation")                    \
	X(iterations, INT, "the number of iterations that finished")                          \
	X(completion_time, REAL,                                                              \
	  "ms: the mean time from the ranks' common start until the last rank has finished")  \
	X(algo_bw, REAL,                                                                      \
	  "GB/s: the algorithm bandwidth, which is `data_size` over `completion_time`")       \
	X(bus_bw, REAL,                                                                       \
	  "GB/s: the bus bandwidth, which is `algo_bw` times nccl-tests' factor for the "     \
	  "collective")                                                                       \
	X(ideal, REAL,                                                                        \
	  "%: `bus_bw` as a share of the payload rate that the slowest rank's line allows")   \
	SIGNAL_COLUMNS(X)                                                                     \
	X(total_bytes_tx, INT, "the bytes of all data frames sent, retransmissions included") \
	X(total_bytes_rx, INT, "the bytes of all data frames received")                       \
	X(cnp_tx, INT, "CNPs that the receivers sent")                                        \
	X(cnp_rx, INT, "CNPs that the senders received")                                      \
	X(network_bytes, INT, "the payload that finished iterations moved between hosts")     \
	X(interconnect_bytes, INT, "the payload that finished iterations moved inside hosts") \
	MRC_TOTAL_COLUMNS(X)
TABLE_DECLARE(summary, SUMMARY_COLUMNS);

#define ITERATIONS_SUMMARY_COLUMNS(X)                                                             \
	OPERATION_COLUMNS(X)                                                                      \
	X(epoch, INT, "in a mix, the number of earlier visits to this operation")                 \
	X(iterations, INT, "the number of iterations that finished")                              \
	X(min_cct, REAL, "ms: the collective completion time (CCT) of the fastest iteration")     \
	X(avg_cct, REAL, "ms: the mean completion time of the iterations")                        \
	X(max_cct, REAL, "ms: the completion time of the slowest iteration")                      \
	X(min_algo_bw, REAL, "GB/s: the algorithm bandwidth of the slowest iteration")            \
	X(avg_algo_bw, REAL,                                                                      \
	  "GB/s: the algorithm bandwidth at the mean completion time, as in `summary`")           \
	X(max_algo_bw, REAL, "GB/s: the algorithm bandwidth of the fastest iteration")            \
	X(min_bus_bw, REAL, "GB/s: the bus bandwidth of the slowest iteration")                   \
	X(avg_bus_bw, REAL,                                                                       \
	  "GB/s: the bus bandwidth at the mean completion time, as in `summary`")                 \
	X(max_bus_bw, REAL, "GB/s: the bus bandwidth of the fastest iteration")                   \
	X(min_ideal, REAL, "%: the slowest iteration's share of the ideal bus bandwidth")         \
	X(avg_ideal, REAL, "%: the share of the ideal bus bandwidth at the mean completion time") \
	X(max_ideal, REAL, "%: the fastest iteration's share of the ideal bus bandwidth")         \
	X(start_ms, REAL, "ms: when the first iteration began, from the start of the run")        \
	X(end_ms, REAL, "ms: when the last iteration ended, from the start of the run")           \
	SIGNAL_COLUMNS(X)
TABLE_DECLARE(iterations_summary, ITERATIONS_SUMMARY_COLUMNS);

#define ITERATION_COLUMNS(X)                                                                  \
	ROUND_COLUMNS(X)                                                                      \
	X(collective_start_time_ms, REAL,                                                     \
	  "ms: when the iteration began, from the start of the run")                          \
	X(collective_end_time_ms, REAL,                                                       \
	  "ms: when the last rank had finished, from the start of the run")                   \
	X(collective_completion_time_ms, REAL,                                                \
	  "ms: the time from the iteration's start to its end")                               \
	X(algo_bw, REAL,                                                                      \
	  "GB/s: the algorithm bandwidth, which is `data_size` over the completion time")     \
	X(bus_bw, REAL,                                                                       \
	  "GB/s: the bus bandwidth, which is `algo_bw` times nccl-tests' factor for the "     \
	  "collective")                                                                       \
	X(ideal, REAL,                                                                        \
	  "%: `bus_bw` as a share of the payload rate that the slowest rank's line allows")   \
	X(min_fct, REAL,                                                                      \
	  "ms: the shortest flow completion time (FCT), from posting a flow to its last ACK") \
	X(p50_fct, REAL, "ms: the median flow completion time, by nearest rank")              \
	X(p95_fct, REAL, "ms: the 95th percentile of the flow completion times")              \
	X(p99_fct, REAL, "ms: the 99th percentile of the flow completion times")              \
	X(p99_99_fct, REAL, "ms: the 99.99th percentile of the flow completion times")        \
	X(max_fct, REAL, "ms: the longest flow completion time")
TABLE_DECLARE(iteration, ITERATION_COLUMNS);

#define TRANSFER_COLUMNS(X)                                                                       \
	ROUND_COLUMNS(X)                                                                          \
	X(data_chunk_transfer_id, INT, "the transfer's number, which is unique in its iteration") \
	X(source_rank, INT, "the rank that sent the data")                                        \
	X(destination_rank, INT, "the rank that received the data")                               \
	X(source_nic, INT, "the number of the sender's NIC, counted over all ports")              \
	X(destination_nic, INT, "the number of the receiver's NIC, counted over all ports")       \
	X(channel_id, INT,                                                                        \
	  "the number of the algorithm's ring or tree that the transfer belongs to")              \
	X(buffer_offset, INT, "the index of the first chunk that the transfer moved")             \
	X(chunk_count, INT, "the number of chunks that the transfer moved")                       \
	X(start_ms, REAL, "ms: when the sender posted the data, from the start of the run")       \
	X(end_ms, REAL, "ms: when the sender had the last ACK, from the start of the run")        \
	X(completion_time_ms, REAL, "ms: the time from `start_ms` to `end_ms`")                   \
	X(transmit_type, TEXT,                                                                    \
	  "`network` if the data went between hosts, or `interconnect` if it stayed in one")      \
	X(emulated_tx_component, TEXT, "the Ethernet name of the sending NIC, or `interconnect`") \
	X(hop_count, INT, "on the built-in fabric, the number of switches on the shortest path")  \
	X(hop_latency_us, REAL,                                                                   \
	  "us: the link delay that those switches add to the path, without queueing")

#define DATA_CHUNK_COLUMNS(X)                                                      \
	TRANSFER_COLUMNS(X)                                                        \
	X(name, TEXT, "the step of the sender's algorithm that made the transfer") \
	X(chunk_size, INT, "bytes: the size of one chunk, rounded up")             \
	X(payload_bytes, INT, "the payload that the transfer moved")
TABLE_DECLARE(data_chunk, DATA_CHUNK_COLUMNS);

#define FLOWS_COLUMNS(X)                                  \
	TRANSFER_COLUMNS(X)                               \
	X(qp_id, INT, "the number of the destination QP") \
	X(flow_size, INT, "bytes: the payload that the transfer moved on this QP")
TABLE_DECLARE(flows, FLOWS_COLUMNS);

#define PROTOCOLS_COLUMNS(X)                                                                  \
	X(min_size, INT, "bytes: the size of the smallest transfer that was sent this way")   \
	X(max_size, INT, "bytes: the size of the largest transfer that was sent this way")    \
	X(protocol, TEXT, "the way of sending, of which one transfer may use several")        \
	X(resources, TEXT,                                                                    \
	  "the sender's NICs and QPs, or the interconnect, each with its share of the bytes") \
	X(use_count, INT, "the number of transfers that were sent this way")
TABLE_DECLARE(protocols, PROTOCOLS_COLUMNS);
