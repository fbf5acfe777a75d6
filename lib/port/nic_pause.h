/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The counters of pauses that a physical NIC deals with by itself. */

#include "metrics/counters.h"
#include "port/settings.h"

/* Add its pause counters, from DPDK's extended statistics or else the kernel's. */
void nic_pause_add_counters(uint16_t port_id, const struct port_settings *settings,
                            struct port_counters *counters);

/* Whether DPDK counts pauses by priority on it, which shows that the NIC has PFC. */
bool nic_pause_counts_priorities(uint16_t port_id);

/* Add one statistic to a `struct port_counters`, if a known driver counts pauses by that name. */
void nic_pause_add_statistic(const char *name, uint64_t value, void *counters);
