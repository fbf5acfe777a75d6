/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The transfers of one pairing: at most one at a time in each direction.
 *
 * On the network, a transfer's messages move in batches. Without credits it is all one batch. With
 * them, a batch is one message for each lane, or a single message, and takes one of the receiver's
 * slots:
 *
 *   slot free --clear-to-send--> batch posted --last message arrives--> compute delay --> slot free
 */

#include "coll/pairing.h"
#include "coll/scheduler.h"
#include "coll/timer.h"

/* What the links of one scheduler share. */
struct state_context {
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

/* The program that a link serves. */
struct state_owner {
	struct state_context *context;
	const struct operation *operation;
	struct xpu *xpu;
	void (*transfer_done)(struct state_owner *owner, time_ps now);
};

struct request {
	struct work work;
	struct connection_state *state;
	uint32_t slot, stripe;
	bool ends_flow;
};

/* How far a transfer has got, in messages. */
struct progress {
	uint64_t bytes, messages, posted;
	uint32_t first_place;
	uint32_t slot; /* of the next batch */
	uint32_t pending_requests;
	bool active;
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
	bool in_batch;
	struct slot *slots;
	uint32_t next_grant, unacknowledged;
	uint64_t granted; /* messages */
	struct timer slot_freed;
	uint32_t early_copies; /* that the interconnect delivered before they were asked for */
};

struct connection_state {
	struct state_owner *owner;
	const struct connection *connection;
	struct connection_state *twin; /* the peer's, over the interconnect */
	struct outbound out;
	struct inbound in;
};

void state_init(struct connection_state *state, struct state_owner *owner,
                const struct connection *connection);
void state_clear(struct connection_state *state);

/* Send what out.record describes. It never ends before this returns. */
void state_send(struct connection_state *state, time_ps now);

/* Receive in.progress.bytes. If they are here already, it returns true and tells nobody. */
bool state_receive(struct connection_state *state, time_ps now);
