/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The state that a connection makes on demand, and what all kinds of transfer share. */

#include "coll/connection_state.h"

/* One cache line. */
struct request {
	struct work work;
	struct connection_state *state;
};

/* How far a transfer with credits has got. */
struct progress {
	uint64_t posted; /* messages */
	uint32_t slot;   /* of the next batch */
};

struct credits_out {
	struct progress progress;
	uint32_t *pending_of_slot; /* requests */
	struct request credit;     /* the wait for a clear-to-send */
	bool awaits_credit, has_credit;
};

struct slot {
	struct request clear_to_send;
	bool unacknowledged;
	time_ps free_at;
};

struct credits_in {
	struct progress progress;
	uint64_t batch_bytes;
	uint32_t batch_slot;
	bool in_batch;
	struct slot *slots;
	uint32_t next_grant, unacknowledged;
	uint64_t granted; /* messages */
};

struct connection_extras {
	struct connection_state *state;
	/* A batch's; to send with credits, a batch's for each slot. NULL until needed. */
	struct request *sending, *receiving;
	struct timer timer; /* for the end of a copy, or for a slot to be free */
	struct connection_state *twin;
	uint32_t early_copies; /* that the interconnect delivered before they were asked for */
	struct credits_out out;
	struct credits_in in;
};

static inline uint32_t credit_window(const struct connection_state *state)
{
	return state->owner->communicator->credits.window;
}

static inline uint32_t message_bytes(const struct connection_state *state)
{
	return state->owner->communicator->transport.message_bytes;
}

static inline uint64_t messages_of(const struct connection_state *state,
                                   const struct transfer *transfer)
{
	return transfer->bytes <= message_bytes(state)
	               ? 1
	               : (transfer->bytes - 1) / message_bytes(state) + 1;
}

static inline struct connection_extras *need_extras(struct connection_state *state)
{
	if (!state->extras) {
		state->extras = g_new0(struct connection_extras, 1);
		state->extras->state = state;
	}
	return state->extras;
}

/* Returns who waited for it. */
static inline struct transfer_waiter *close_transfer(const struct connection_state *state,
                                                     struct transfer *transfer)
{
	uint32_t channels = state->connection->channel_count;

	if (channels > 1)
		transfer->first_place =
			(uint32_t)((transfer->first_place + messages_of(state, transfer)) %
		                   channels);
	transfer->bytes = 0;
	return g_steal_pointer(&transfer->waiter);
}

static inline void end_transfer(const struct connection_state *state, struct transfer *transfer,
                                time_ps now)
{
	struct transfer_waiter *waiter = close_transfer(state, transfer);

	waiter->done(waiter, now);
}
