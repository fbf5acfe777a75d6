/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The parts of the virtual backend. Each shard has its own clock state. */

#include "backend/virtual/lookahead.h"
#include "fabric/fabric.h"
#include "shard/shard.h"

struct edge_port {
	struct nic_port *nic;
	const struct frame *arrivals;
	unsigned count, taken;
	uint32_t port;
	bool captures_sent, captures_received;
};

struct shard_clock {
	struct shard *shard;
	struct edge_port *edges;
	uint32_t edge_count;
	uint32_t index;
	struct record_sink sink;
	struct virtual_backend *backend;
	struct worker_output *output;
};

struct virtual_backend {
	struct backend backend;
	struct backend_request request;
	struct fabric *fabric;
	struct shard_clock *clocks;
	struct edge_port *edges;
	struct edge_port **edge_of_port;
	struct window_output *output;
	struct fast_forward *forward; /* or NULL */
	bool starts_flows;            /* the command at hand */
	struct lookahead lookahead;
	time_ps next_sample;
	struct fabric_host_port *ports;
	struct fabric_address *addresses;
};

/* For the fabric, whose context is the backend. Different shards may run at once. */
time_ps shard_clock_run(void *context, uint32_t index, time_ps now, time_ps until);
void shard_clock_prefetch(void *context, uint32_t index, unsigned pass);

void shard_clock_keep_record(struct record_sink *sink, const struct record *record);

time_ps shard_clock_deadline(const struct shard_clock *clock);
