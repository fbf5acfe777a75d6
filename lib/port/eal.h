/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* DPDK's environment, which a process can start only once. */

#include "port/placement.h"

/*
 * `memory_bytes` is what pools will take. The calling thread, and those that it starts, are then
 * kept off the poll cores if any other CPU is left.
 */
bool eal_start(const struct device_settings *settings, const struct core_plan *cores,
               size_t memory_bytes, GError **error);
void eal_stop(void);

/*
 * Park DPDK's interrupt thread, or let it go on. When a memif peer hangs up, that thread unmaps the
 * rings without regard to whoever is polling them, so it must not run while one is polled.
 */
void eal_hold_events(bool hold);
bool eal_events_are_held(void);
