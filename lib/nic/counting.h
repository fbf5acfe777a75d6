/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How a port counts the frames that it has sent and received. */

#include "nic/port_state.h"

extern uint8_t size_bins[FRAME_PATTERN_BYTES];

static inline unsigned size_bin(uint32_t bytes)
{
	return size_bins[MIN(bytes, sizeof(size_bins) - 1)];
}

static inline void count_received(struct nic_port *port, uint8_t priority, uint64_t frames,
                                  uint32_t bytes_each)
{
	port->counters.priority[priority].frames_rx += frames;
	port->counters.priority[priority].bytes_rx += frames * bytes_each;
	port->counters.frames_rx_by_size[size_bin(bytes_each)] += frames;
}

static inline void count_sent(struct nic_port *port, uint8_t priority, uint64_t frames,
                              uint32_t bytes_each)
{
	port->counters.priority[priority].frames_tx += frames;
	port->counters.priority[priority].bytes_tx += frames * bytes_each;
}

/* By its DSCP, or else by its VLAN tag. */
static inline uint8_t priority_of_packet(const struct nic_port *port, const struct packet *packet)
{
	return packet->l4 || !packet->vlan.tpid ? priority_of_class(port, packet->traffic_class)
	                                        : (uint8_t)(packet->vlan.tci >> 13);
}
