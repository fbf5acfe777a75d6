/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/link_sharing.h"

#include <math.h>

#include "base/units.h"

struct link_user {
	struct fluid_operation *operation;
	struct link_user *next, **link_to_it;
};

struct shared_link {
	double flows;
	struct link_user *users;
};

struct link_sharing {
	const double *capacities;
	struct heap *timers;
	GArray *relieved; /* links that have lost flows since they were last settled */
	GPtrArray *unsettled;
	struct shared_link links[];
};

struct link_sharing *link_sharing_new(const double *capacities, uint32_t link_count,
                                      struct heap *timers)
{
	struct link_sharing *sharing =
		g_malloc0(sizeof(*sharing) + link_count * sizeof(*sharing->links));

	*sharing = (struct link_sharing){
		capacities, timers, g_array_new(false, false, sizeof(uint32_t)), g_ptr_array_new()};
	return sharing;
}

void link_sharing_free(struct link_sharing *sharing)
{
	g_array_unref(sharing->relieved);
	g_ptr_array_unref(sharing->unsettled);
	g_free(sharing);
}

/* In bytes a picosecond. */
static double fair_rate(const struct link_sharing *sharing, uint32_t link)
{
	return sharing->capacities[link] / PS_PER_S / sharing->links[link].flows;
}

static void limit_to(struct link_sharing *sharing, struct fluid_operation *operation, uint32_t link,
                     time_ps now)
{
	operation->bytes_left -= operation->rate * (double)(now - operation->updated);
	operation->updated = now;
	operation->bottleneck = link;
	operation->rate = fair_rate(sharing, link);
	timer_set(sharing->timers, &operation->drained,
	          now + (time_ps)llround(CLAMP(operation->bytes_left / operation->rate, 0,
	                                       (double)DURATION_MAX)));
}

static void find_bottleneck(struct link_sharing *sharing, struct fluid_operation *operation,
                            time_ps now)
{
	uint32_t slowest = operation->demands[0].link;
	double least = INFINITY;

	for (uint32_t i = 0; i < operation->demand_count; i++) {
		double rate = fair_rate(sharing, operation->demands[i].link);

		if (rate < least) {
			least = rate;
			slowest = operation->demands[i].link;
		}
	}
	limit_to(sharing, operation, slowest, now);
}

void link_sharing_add(struct link_sharing *sharing, struct fluid_operation *operation,
                      const GArray *demands, double bytes, time_ps now)
{
	if (operation->user_capacity < demands->len)
		operation->users = g_renew(struct link_user, operation->users, demands->len);
	*operation = (struct fluid_operation){
		.drained.fire = operation->drained.fire,
		.demands = (const struct link_demand *)(void *)demands->data,
		.demand_count = demands->len,
		.users = operation->users,
		.user_capacity = MAX(operation->user_capacity, demands->len),
		.bytes_left = bytes,
		.updated = now,
	};
	for (uint32_t i = 0; i < demands->len; i++) {
		uint32_t index = operation->demands[i].link;
		struct shared_link *link = &sharing->links[index];
		struct link_user *user = &operation->users[i];

		link->flows += operation->demands[i].flows;
		for (struct link_user *other = link->users; other; other = other->next)
			if (fair_rate(sharing, index) < other->operation->rate)
				limit_to(sharing, other->operation, index, now);
		*user = (struct link_user){operation, link->users, &link->users};
		if (link->users)
			link->users->link_to_it = &user->next;
		link->users = user;
	}
	find_bottleneck(sharing, operation, now);
}

void link_sharing_remove(struct link_sharing *sharing, struct fluid_operation *operation)
{
	for (uint32_t i = 0; i < operation->demand_count; i++) {
		struct shared_link *link = &sharing->links[operation->demands[i].link];
		struct link_user *user = &operation->users[i];

		*user->link_to_it = user->next;
		if (user->next)
			user->next->link_to_it = user->link_to_it;
		/* Rounding must not leave load on an idle link. */
		link->flows = link->users ? link->flows - operation->demands[i].flows : 0;
		if (link->users)
			g_array_append_val(sharing->relieved, operation->demands[i].link);
	}
}

void link_sharing_settle(struct link_sharing *sharing, time_ps now)
{
	if (!sharing->relieved->len)
		return;
	for (guint i = 0; i < sharing->relieved->len; i++) {
		uint32_t link = g_array_index(sharing->relieved, uint32_t, i);

		for (struct link_user *user = sharing->links[link].users; user; user = user->next)
			if (user->operation->bottleneck == link && !user->operation->may_speed_up) {
				user->operation->may_speed_up = true;
				g_ptr_array_add(sharing->unsettled, user->operation);
			}
	}
	for (guint i = 0; i < sharing->unsettled->len; i++) {
		struct fluid_operation *operation = sharing->unsettled->pdata[i];

		operation->may_speed_up = false;
		find_bottleneck(sharing, operation, now);
	}
	g_array_set_size(sharing->relieved, 0);
	g_ptr_array_set_size(sharing->unsettled, 0);
}
