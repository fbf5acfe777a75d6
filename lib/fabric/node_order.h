/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which worker runs each node, and in which order. */

#include "fabric/network.h"

/* Fill in the fabric's slots and `alternates`, and each worker's nodes, which have no switch yet.
 */
void node_order_assign(struct fabric *fabric, const struct fabric_edge *edge);
