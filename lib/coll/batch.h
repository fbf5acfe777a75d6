/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Messages of a transfer that are posted together, and dealt to its connection's channels. */

#include "coll/connection_extras.h"

struct batch {
	uint64_t first, bytes;
	uint32_t stripes;
};

/*
 * A connection deals its messages to its channels in turn, from one transfer into the next. These
 * are the bytes of a transfer that go the way of its message number `stripe`, which is below
 * `channels`.
 */
static inline uint64_t stripe_bytes(uint64_t bytes, uint32_t message_bytes, uint32_t channels,
                                    uint32_t stripe)
{
	uint64_t whole = bytes / message_bytes, extra = whole % channels;

	return (whole / channels + (stripe < extra)) * message_bytes +
	       (stripe == extra ? bytes % message_bytes : 0);
}

/* The most channels that a batch uses; with credits, also its messages. */
static inline uint32_t width_of(const struct connection *connection, const struct credits *credits)
{
	return credits->window && credits->per_stream ? 1 : connection->channel_count;
}

static inline uint32_t batch_width(const struct connection_state *state)
{
	return width_of(state->connection, &state->owner->communicator->credits);
}

static inline struct batch whole_batch(const struct connection_state *state,
                                       const struct transfer *transfer)
{
	return (struct batch){
		0, transfer->bytes,
		(uint32_t)MIN(messages_of(state, transfer), state->connection->channel_count)};
}

static inline uint32_t qp_of_stripe(const struct connection_state *state,
                                    const struct transfer *transfer, uint32_t stripe)
{
	return connection_qp(state->connection,
	                     (transfer->first_place + stripe) % state->connection->channel_count);
}

/* With no `requests`, the batch has one stripe, and takes the transfer's own work. */
void post_batch(struct connection_state *state, struct batch batch, struct request *requests,
                time_ps now);
void expect_batch(struct connection_state *state, struct batch batch, struct request *requests,
                  time_ps now);
