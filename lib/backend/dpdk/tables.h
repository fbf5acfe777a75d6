/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "metrics/table.h"

#define CORES_COLUMNS(X)                                                                \
	X(process, INT, "the process that it belongs to")                               \
	X(worker, INT, "the poll core, from 0")                                         \
	X(cpu, INT, "the CPU that it is pinned to, if any")                             \
	X(numa_node, INT, "that CPU's NUMA node")                                       \
	X(locations, TEXT, "the ports that it polls")                                   \
	X(busy_percent, REAL,                                                           \
	  "the share of the time from its first frame to its last that went on frames") \
	X(frames_tx, INT, "frames that it sent")                                        \
	X(frames_rx, INT, "frames that its NICs received")                              \
	X(handed_off, INT, "frames that it passed to the core that owns their NIC")     \
	X(longest_stall_ns, INT, "the longest that one round of its loop took")
TABLE_DECLARE(cores, CORES_COLUMNS);

#define DEVICES_COLUMNS(X)                                                                     \
	X(port, TEXT, "the port")                                                              \
	X(process, INT, "the process that owns it")                                            \
	X(device, TEXT, "as in the testbed")                                                   \
	X(cores, INT, "poll cores that use it")                                                \
	X(pfc, TEXT, "what honours pauses: software, nic, or off")                             \
	X(pause_reaction_mean_ns, REAL,                                                        \
	  "in software, the most that a pause frame can have waited, on average")              \
	X(pause_reaction_max_ns, REAL, "and at worst")                                         \
	X(catch_up_ns, REAL, "the most line time that is sent in one burst")                   \
	X(timestamps, TEXT, "what stamps arrivals: nic or software")                           \
	X(ip_checksum, TEXT, "nic, if it checks the checksums of arriving IPv4 headers")       \
	X(shortfall_ns, REAL, "line time that went unused because a core was late")            \
	X(shortfall_percent, REAL, "its share of the time from the first frame to the last")   \
	X(driver, TEXT, "DPDK's driver for it")                                                \
	X(speed_gbps, REAL, "the speed that its link negotiated, if it is a physical one")     \
	X(mtu, INT, "the longest packet that it carries")                                      \
	X(rx_queues, INT, "receive queues in use")                                             \
	X(tx_queues, INT, "send queues in use")                                                \
	X(flow_rules, INT, "rules that it took, to steer frames to their cores")               \
	X(flow_rules_refused, INT, "and those that it refused")                                \
	X(nic_pfc, TEXT, "the priorities on which the NIC obeys PFC, or off, if it says")      \
	X(nic_global_pause, TEXT, "whether the NIC obeys 802.3x pause, on or off, if it says") \
	X(trust, TEXT, "what gives a frame its priority in the NIC, dscp or pcp, if it says")
TABLE_DECLARE(devices, DEVICES_COLUMNS);

#define PROCESSES_COLUMNS(X)                        \
	X(process, INT, "its MPI rank")             \
	X(host, TEXT, "the server that it runs on") \
	X(clock_uncertainty_ns, REAL,               \
	  "the most that its clock can have differed from process 0's when measured")
TABLE_DECLARE(processes, PROCESSES_COLUMNS);
