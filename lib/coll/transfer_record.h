/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The records of a connection's sends. */

#include "coll/connection_state.h"

void put_transfer_record(const struct connection_state *state, enum record_kind kind,
                         const struct transfer_record *transfer, time_ps now);

struct transfer_record describe_send(const struct connection_state *state);

/* The record of `bytes` of the transfer, as sent on the channel of this stripe. */
struct transfer_record describe_flow(const struct connection_state *state, uint32_t stripe,
                                     uint64_t bytes);
