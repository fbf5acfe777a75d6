/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Transfers whose batches each wait for a slot at the receiver. */

#include "coll/connection_state.h"

void init_credits(struct connection_state *state);

/* As far as credits allow. Returns whether all are posted. */
bool post_batches(struct connection_state *state, time_ps now);

/* With credits. Returns whether the transfer has ended. */
bool receive_batches(struct connection_state *state, time_ps now);

/* After anything that a receive may have waited for, with credits or without. */
void resume_receiving(struct connection_state *state, time_ps now);
