/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "metrics/table.h"

#define CORES_COLUMNS(X)                                                                       \
	X(process, INT, "the MPI process that the poll core belongs to; 0 without MPI")        \
	X(worker, INT, "the poll core's number in its process, from 0")                        \
	X(cpu, INT, "the CPU that the core is pinned to; absent if it is not pinned")          \
	X(numa_node, INT, "the NUMA node of that CPU")                                         \
	X(locations, TEXT, "the locations of the ports that the core polls")                   \
	X(busy_percent, REAL,                                                                  \
	  "%: the share of the time from the core's first frame to its last that it spent on " \
	  "frames")                                                                            \
	X(frames_tx, INT, "frames that the core sent")                                         \
	X(frames_rx, INT, "frames that the core's emulated NICs received")                     \
	X(handed_off, INT,                                                                     \
	  "frames that the core received and passed to the core that runs their emulated NIC") \
	X(longest_stall_ns, INT, "ns: the longest time that one pass of the core's poll loop took")
TABLE_DECLARE(cores, CORES_COLUMNS);

#define DEVICES_COLUMNS(X)                                                                       \
	X(port, TEXT, "the port's name in the config")                                           \
	X(process, INT, "the MPI process that owns the port; 0 without MPI")                     \
	X(device, TEXT, "the port's device, as written in the testbed")                          \
	X(cores, INT, "the number of poll cores that use the port")                              \
	X(pfc, TEXT, "what obeys pause frames: software, nic, or off")                           \
	X(pause_reaction_mean_ns, REAL,                                                          \
	  "ns: the mean of the longest time that each pause frame can have waited before "       \
	  "software obeyed it")                                                                  \
	X(pause_reaction_max_ns, REAL,                                                           \
	  "ns: the longest time that any pause frame can have waited before software obeyed it") \
	X(catch_up_ns, REAL, "ns: the most line time that a late core may make up in one burst") \
	X(timestamps, TEXT, "what timestamps arriving frames: nic or software")                  \
	X(ip_checksum, TEXT,                                                                     \
	  "`nic` if the NIC checks the checksums of arriving IPv4 headers; otherwise absent")    \
	X(shortfall_ns, REAL, "ns: line time that went unused because a poll core was late")     \
	X(shortfall_percent, REAL,                                                               \
	  "%: shortfall_ns as a share of the time from the first frame sent to the last")        \
	X(driver, TEXT, "the DPDK driver of the device")                                         \
	X(speed_gbps, REAL, "Gb/s: the link's negotiated speed; absent for a software device")   \
	X(mtu, INT,                                                                              \
	  "the longest packet that the device carries, in bytes, without its Ethernet header")   \
	X(rx_queues, INT, "the number of receive queues in use")                                 \
	X(tx_queues, INT, "the number of send queues in use")                                    \
	X(flow_rules, INT,                                                                       \
	  "flow rules that the NIC accepted, which steer frames to their poll cores")            \
	X(flow_rules_refused, INT, "flow rules that the NIC refused")                            \
	X(nic_pfc, TEXT,                                                                         \
	  "the priorities on which the NIC itself obeys PFC, or off; absent if the driver does " \
	  "not say")                                                                             \
	X(nic_global_pause, TEXT,                                                                \
	  "whether the NIC itself obeys 802.3x pause: on or off; absent if the driver does not " \
	  "say")                                                                                 \
	X(trust, TEXT,                                                                           \
	  "the field from which the NIC takes a frame's priority: dscp or pcp; absent if the "   \
	  "driver does not say")
TABLE_DECLARE(devices, DEVICES_COLUMNS);

#define PROCESSES_COLUMNS(X)                                                                       \
	X(process, INT, "the process's MPI rank")                                                  \
	X(host, TEXT, "the name of the server that the process runs on")                           \
	X(clock_uncertainty_ns, REAL,                                                              \
	  "ns: the most that the process's clock can have differed from process 0's when the two " \
	  "were compared")
TABLE_DECLARE(processes, PROCESSES_COLUMNS);
