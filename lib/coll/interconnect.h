/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Transfers between two XPUs of one host, which are copies. */

#include "coll/connection_state.h"

/* Before the first send: `twin` is the peer's state. */
void connection_join(struct connection_state *state, struct connection_state *twin);

/* A copy takes its turn at both XPUs, and ends when it has had both. */
void start_copy(struct connection_state *state, time_ps now);
