/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Flows that arrive as a Poisson process at a set load. */

#include "workload/flows/destinations.h"

struct arrivals {
	const char *sizes; /* as sizes_load() takes it */
	double load;       /* payload, as a share of the ranks' line rates */
	struct destination_settings destinations;
	uint32_t incast_senders; /* 0: no incasts */
	uint64_t incast_bytes;   /* from each */
	double incast_load;
};

/* A list in order of time, for the plan's ranks. It may add warnings to the plan. */
struct flow_list *arrivals_draw(const struct arrivals *arrivals, struct plan *plan,
                                const struct flow_settings *settings, time_ps duration,
                                uint64_t seed, GError **error);
