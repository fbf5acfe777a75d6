/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "fabric/topology/cabling.h"

/* The most of each, which need not be on the same path. */
struct longest_path {
	time_ps rtt;
	uint32_t switches;
};

/*
 * Among the paths of fewest links between any two test ports. The round trip is that of an idle
 * network, for a frame that takes `data_bytes` of the line and an answer that takes `ack_bytes`.
 */
struct longest_path topology_longest_path(const struct topology *topology, uint32_t data_bytes,
                                          uint32_t ack_bytes);
