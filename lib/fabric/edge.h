/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a fabric is told of the test ports around it, and of the shards that own them. */

#include "fabric/topology/cabling.h"
#include "wire/packet.h"

#define PREFETCH_PASSES 6

struct fabric_address {
	uint32_t port;
	struct mac_addr mac;
	struct ip_addr ip, gateway;
	struct vlan_tag vlan;
};

struct fabric_edge {
	const struct fabric_host_port *ports;
	uint32_t port_count;
	const struct fabric_address *addresses;
	uint32_t address_count;
	uint32_t shard_count;
	uint32_t max_frame_bytes;
	uint32_t buffer_bytes;  /* of the stored part of a frame */
	const uint8_t *pattern; /* of the part that is not; NULL for zeros */
	/*
	 * Take the shard's arrivals and send its frames for [now, until), and return when it next
	 * has work of its own. Different shards may run on different threads at once.
	 */
	time_ps (*run_shard)(void *context, uint32_t shard, time_ps now, time_ps until);
	/* Optional. Before shards run, each is called for passes 0 to PREFETCH_PASSES - 1. */
	void (*prefetch_shard)(void *context, uint32_t shard, unsigned pass);
	/* Optional. The latest end of a step that begins at `start`, which is later than that. */
	time_ps (*step_end)(void *context, time_ps start);
	void *context;
};
