/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The priority on which each frame of a raw flow is sent. */

#include "nic/raw/settings.h"

/* Fields that decide the priority are taken to repeat together within this many frames. */
#define RAW_PRIORITY_CYCLE_MAX (UINT32_C(1) << 20)

/* After how many frames its priorities repeat, or some number above RAW_PRIORITY_CYCLE_MAX. */
uint64_t raw_priority_cycle(const struct raw_flow_settings *flow);

/* The priority of each frame until they repeat. The caller frees it. */
uint8_t *raw_flow_priorities(const struct raw_flow_settings *flow, const uint8_t *dscp_to_priority,
                             uint32_t *count);
