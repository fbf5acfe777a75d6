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

#include "coll/connection_state.h"

void connection_init(struct connection_state *state, struct connection_owner *owner,
                     const struct connection *connection);
void connection_clear(struct connection_state *state);

/* The most that it allocates besides its state. */
size_t connection_extra_bytes(const struct connection *connection, const struct credits *credits);

/* Send `out.bytes`, with the `details` but for their `start`. It never ends before this returns. */
void connection_send(struct connection_state *state, struct transfer_waiter *waiter, time_ps now);

/* Receive `in.bytes`. If they are here already, it returns true and does not tell the waiter. */
bool connection_receive(struct connection_state *state, struct transfer_waiter *waiter,
                        time_ps now);
