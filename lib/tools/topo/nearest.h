/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/network.h"

/*
 * Reorder these ranks so that each is followed by the nearest of the rest, and of those equally
 * near by the earliest. This follows rails and hypercube edges.
 */
void order_by_nearness(const struct network *network, uint32_t *members, uint32_t count);
