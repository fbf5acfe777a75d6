/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Pauses that a physical NIC deals with by itself. */

#include "metrics/counters.h"
#include "port/settings.h"

/* Ask the NIC to honour them, and warn if that is up to the user. */
void nic_pause_enable(uint16_t port_id, const struct port_settings *settings, bool per_priority);

/* Add its pause counters, from DPDK's extended statistics or else the kernel's. */
void nic_pause_add_counters(uint16_t port_id, const struct port_settings *settings,
                            struct port_counters *counters);

/* Add one statistic to a `struct port_counters`, if a known driver counts pauses by that name. */
void nic_pause_add_statistic(const char *name, uint64_t value, void *counters);
