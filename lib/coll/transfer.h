/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The transfers of one connection: at most one at a time in each direction. Both ends take them in
 * the same order, so messages that come early count towards the transfer that they belong to.
 *
 * On the network, a transfer's messages move in batches. Without credits it is all one batch. With
 * them, a batch is one message for each channel, or a single message, and takes one of the
 * receiver's slots:
 *
 *   slot free --clear-to-send--> batch posted --last message arrives--> compute delay --> slot free
 */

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
};

struct transfer_waiter {
	void (*done)(struct transfer_waiter *waiter, time_ps now);
};

/* One cache line. For data, the work's `id` is the stripe whose flow it ends, or NO_INDEX. */
struct request {
	struct work work;
	struct connection_state *state;
};

/* How far a transfer has got, in messages. */
struct progress {
	uint64_t bytes, messages, posted;
	uint32_t first_place;
	uint32_t slot; /* of the next batch */
	uint32_t pending_requests;
	bool active;
	struct transfer_waiter *waiter;
};

struct outbound {
	struct progress progress;
	struct transfer_record record;
	struct request *requests;  /* for each slot, a batch's */
	uint32_t *pending_of_slot; /* requests */
	struct request *credit;    /* the wait for a clear-to-send */
	bool awaits_credit, has_credit;
	struct timer copied;
};

struct slot {
	struct request clear_to_send;
	bool unacknowledged;
	time_ps free_at;
};

struct inbound {
	struct progress progress;
	struct request *requests; /* one batch's */
	uint64_t batch_bytes;
	uint32_t batch_slot;
	bool in_batch;
	struct slot *slots;
	uint32_t next_grant, unacknowledged;
	uint64_t granted; /* messages */
	struct timer slot_freed;
	uint32_t early_copies; /* that the interconnect delivered before they were asked for */
};

struct connection_state {
	struct connection_owner *owner;
	const struct connection *connection;
	struct connection_state *twin; /* the peer's, over the interconnect */
	struct outbound out;
	struct inbound in;
};

void connection_init(struct connection_state *state, struct connection_owner *owner,
                     const struct connection *connection);
void connection_clear(struct connection_state *state);

/* Send what out.record describes. It never ends before this returns. */
void connection_send(struct connection_state *state, struct transfer_waiter *waiter, time_ps now);

/* If the bytes are here already, it returns true and does not tell the waiter. */
bool connection_receive(struct connection_state *state, uint64_t bytes,
                        struct transfer_waiter *waiter, time_ps now);
