/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a raw flow's headers hold where the flow gives no value. */

#include "otg/plan/header_stack.h"

void write_header_defaults(struct planner *planner, const struct header_stack *stack,
                           struct raw_direction direction, uint8_t *header);

/*
 * For a flow that gives no destination MAC: broadcast for ARP, or else the NIC whose next hop
 * supplies it. `out` has its ports and its finished headers.
 */
void choose_destination_mac(const struct planner *planner, const struct header_stack *stack,
                            struct raw_direction direction, struct raw_flow_settings *out);
