/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One end of a connection, with its transfer in each direction. */

#include "coll/qp_access.h"
#include "coll/timer.h"
#include "metrics/record.h"

/* What the connections of one scheduler share. */
struct transfer_context {
	const struct channel_map *channel_map;
	struct qp_access *qps;
	struct record_sink *records;
	struct heap timers;
	byte_time interconnect_rate;
	bool stopped;
};

/* When an XPU's two directions on the interconnect are next idle. */
struct xpu {
	time_ps egress_free, ingress_free;
};

/* What the connections of one member share. */
struct connection_owner {
	struct transfer_context *context;
	const struct communicator *communicator;
	struct xpu *xpu;
	uint32_t member;
};

/* Whoever began a transfer. It keeps what its transfers have in common. */
struct transfer_waiter {
	void (*done)(struct transfer_waiter *waiter, time_ps now);
	/*
	 * For a send: give its record the round, the step, the program, and an `id` that tells it
	 * from the member's other sends in the round.
	 */
	void (*describe)(const struct transfer_waiter *waiter, uint32_t serial,
	                 struct transfer_record *record);
};

/* The `id` of a work is the stripe whose flow it ends, or NO_INDEX. */
struct transfer {
	struct transfer_waiter *waiter; /* NULL unless it is under way */
	uint64_t bytes;                 /* 0 once it has ended */
	uint32_t first_place;           /* among the channels */
	uint32_t pending_requests;
	struct work work; /* if it needs only one */
};

/* What the record of a send says of it alone. */
struct send_details {
	time_ps start;
	uint32_t serial; /* the waiter's */
	uint32_t first_chunk, chunk_count;
	uint8_t protocols;
};

struct connection_state {
	struct transfer in;
	struct connection_owner *owner;
	const struct connection *connection;
	/* For stripes, credits and the interconnect. NULL until one of them is used. */
	struct connection_extras *extras;
	struct send_details details;
	struct transfer out;
};
