/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Collectives as fluids. Each loads its links in fixed proportions, and moves at the pace of the
 * one that is slowest for it. A link is divided evenly among the flows that cross it.
 */

#include "coll/timer.h"

#include <glib.h>

struct link_demand {
	uint32_t link;
	float flows; /* its bytes on the link, over those of its largest flow */
};

struct link_user;

struct fluid_operation {
	struct timer drained; /* give its `fire`, which has to call link_sharing_remove() */

	/* The sharing's own. */
	const struct link_demand *demands;
	uint32_t demand_count;
	struct link_user *users; /* one for each demand */
	uint32_t user_capacity;
	uint32_t bottleneck;
	bool may_speed_up;
	double bytes_left, rate; /* of its largest flow, as of `updated` */
	time_ps updated;
};

/* It is all zeros at first, and can be added again once it has been removed. */
static inline void fluid_operation_clear(struct fluid_operation *operation)
{
	g_free(operation->users);
}

struct link_sharing;

/* `capacities` are in bytes a second. They and `timers` outlive it. */
struct link_sharing *link_sharing_new(const double *capacities, uint32_t link_count,
                                      struct heap *timers);
void link_sharing_free(struct link_sharing *sharing);

/* `bytes` are those of its largest flow. The demands, of which there is one at least, outlive it.
 */
void link_sharing_add(struct link_sharing *sharing, struct fluid_operation *operation,
                      const GArray *demands, double bytes, time_ps now);
void link_sharing_remove(struct link_sharing *sharing, struct fluid_operation *operation);

/* Give out what has been set free. Call it before time moves on from `now`. */
void link_sharing_settle(struct link_sharing *sharing, time_ps now);
