/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A flow together with its way through the fabric. */

#include "backend/virtual/fast_forward/state.h"

/* Bring its routes up to date. It must not have ended. */
void tracked_flow_trace(const struct fast_forward *forward, struct tracked_flow *tracked);

/* As the flow's own, with what its route and its ports rule out. */
struct outlook tracked_flow_outlook(const struct fast_forward *forward,
                                    const struct tracked_flow *tracked);

void tracked_flow_clear(struct tracked_flow *tracked);
