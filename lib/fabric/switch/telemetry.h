/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* In-band telemetry: a port tells of its load in the feedback trailer of a frame that leaves. */

#include "fabric/switch/state.h"

/*
 * `frame` has just been put on the line, and left `depth` bytes in its queue. The port's counters
 * still lack `uncounted` frames of its length.
 */
void telemetry_add(const struct fabric_switch *sw, const struct switch_port *port,
                   struct frame *frame, uint64_t depth, uint64_t uncounted);
