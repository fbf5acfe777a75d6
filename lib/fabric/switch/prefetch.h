/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A fabric of many switches outgrows the cache. Asked for together, the ports' misses overlap. */

#include "fabric/switch/state.h"

/* Before a run: the arrivals, and the queues that earlier runs have left frames in. */
void switch_prefetch(const struct fabric_switch *sw);

/* Once the arrivals are queued: the links that they leave by. */
void switch_prefetch_links(const struct fabric_switch *sw);
