/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What an operator can do to running switches: read their counters, and change settings. */

#include "fabric/topology.h"
#include "metrics/drops.h"
#include "wire/address.h"

struct fabric;

/* Of one priority of a switch port. */
struct priority_status {
	uint64_t frames_tx, bytes_tx, queue_bytes, ecn_marks;
	uint64_t pfc_frames_tx, pfc_frames_rx;
	uint64_t drops_buffer_full, drops_headroom, drops_watchdog, watchdog_storms;
	bool in_storm;
};

struct switch_port_status {
	bool link_up;
	uint64_t frames_rx, bytes_rx, frames_tx, bytes_tx;
	uint64_t drops[DROP_REASON_COUNT];
	struct priority_status priorities[PRIORITIES];
};

/* As which the switches answer for gateways. */
const struct mac_addr *fabric_gateway_mac(void);

const struct topology *fabric_topology(const struct fabric *fabric);

/* These two are for between steps. `port` is an index in the node's ports. */
struct switch_port_status fabric_port_status(const struct fabric *fabric, uint32_t node,
                                             uint32_t port);

/* The owner of the fabric's settings has changed their ECN, PFC threshold or watchdog. */
void fabric_apply_settings(struct fabric *fabric);
