/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The parts of the virtual backend. Each shard has its own clock state. */

#include <stdatomic.h>

#include "backend/backend.h"
#include "fabric/fabric.h"
#include "shard/shard.h"

struct edge_port {
	struct nic_port *nic;
	const struct frame *arrivals;
	unsigned count, taken;
	uint32_t port;
	bool captures_sent, captures_received;
};

struct captured_frame {
	struct frame frame;
	uint32_t port;
	bool received;
	uint8_t data[FRAME_CM_HEAD_BYTES];
};

struct shard_clock {
	struct shard *shard;
	struct edge_port *edges;
	uint32_t edge_count;
	bool has_output;
	struct record_sink sink;
	struct virtual_backend *backend;
	GArray *records, *frames; /* of this window */
};

struct virtual_backend {
	struct backend backend;
	struct backend_request request;
	struct fabric *fabric;
	struct shard_clock *clocks;
	struct edge_port *edges;
	struct edge_port **edge_of_port;
	uint32_t *with_output; /* the shards that have kept something in this window */
	atomic_uint with_output_count;
	bool must_return; /* the session has a decision to make */
	time_ps next_sample;
	GPtrArray *records; /* those and their frames, while they are sorted */
	GArray *frames;
	struct fabric_host_port *ports;
	struct fabric_address *addresses;
};

/* For the fabric, whose context is the backend. Different shards may run at once. */
time_ps shard_clock_run(void *context, uint32_t index, time_ps now, time_ps until);
void shard_clock_prefetch(void *context, uint32_t index, unsigned pass);

void shard_clock_keep_record(struct record_sink *sink, const struct record *record);

time_ps shard_clock_deadline(const struct shard_clock *clock);

/* Between windows: pass on the records and frames that the shards have kept, in time order. */
void shard_clocks_deliver(struct virtual_backend *backend);

/*
 * Pass on the captured frames that end before a time, in order. One that is still leaving its port
 * must wait, as a shorter frame of the next window may end first.
 */
void shard_clocks_deliver_frames(struct virtual_backend *backend, time_ps before);
