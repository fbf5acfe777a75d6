/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The state that the files of this folder share. */

#include "base/heap.h"
#include "base/index.h"
#include "fabric/fabric.h"
#include "fabric/skip_route.h"
#include "nic/skippable.h"

struct tracked_flow {
	struct skippable flow;
	struct skip_route *route;   /* NULL if its frames may go anywhere */
	struct skip_route *replies; /* NULL for a raw flow, and until its receiver is known */
	uint32_t port;
	uint32_t traced_in; /* the routing epoch of `route`; 0 before it is traced */
};

struct group_member {
	struct tracked_flow tracked;

	struct outlook outlook;
	bool shares_port;
	struct flow_counts mark; /* at the start of this span */
	struct flow_counts span; /* in the last one */
	struct flow_counts seen; /* in all the spans that have agreed */

	/* While it is held, its frames would start at this rate from `origin` on. */
	double rate; /* frames a picosecond */
	bool keeps_set_rate, is_held, is_drained;
	time_ps origin;
	uint64_t held_at, skipped; /* frames */
};

enum group_phase {
	GROUP_WARMS_UP, /* its links are filling again */
	GROUP_MEASURES,
	GROUP_HOLDS,
};

/* Flows that share no test port, and no link between switches, with any other. */
struct flow_group {
	uint32_t heap_slot;
	enum group_phase phase;
	bool is_congested; /* congestion control, and not a line or a setting, sets some rate */
	bool is_ending;    /* once its flows are released */
	time_ps due;
	time_ps span, round_trip;
	time_ps changes_at; /* the earliest of its members' */
	time_ps resume_at, drain_limit, settled_at;
	uint32_t count;
	struct group_member members[];
};

struct watched_port {
	struct nic_watcher watcher;
	struct nic_port *nic;
	struct raw_flows *raw;
	GArray *news; /* its worker's */
	uint32_t index, shard;
	bool captures;

	/* For adding up one group's senders. */
	uint32_t senders;
	double spare_bytes_per_ps, turn_bytes;
};

struct fast_forward {
	struct fabric *fabric;
	struct watched_port *ports;
	uint32_t port_count;
	bool samples_queues;
	bool is_multipath; /* so all the links between switches count as one */
	GArray **news;     /* of each worker */
	unsigned worker_count;
	uint32_t routing_epoch;
	time_ps next_fault;

	GArray *ungrouped; /* of struct tracked_flow */
	guint purge_at;    /* that many */
	time_ps regroup_at, regroup_delay;
	int64_t regroup_credit; /* frames */

	struct heap groups;                 /* by when they are due */
	uint32_t flows_grouped, flows_held; /* the latter in groups that hold */
	time_ps usual_step;                 /* the fabric's longest */
	struct flow_group **owners;         /* of each resource, or NULL */
	uint32_t *first_users;              /* likewise while grouping; else NO_INDEX */
	double *loads;                      /* of each channel while one group is checked; else 0 */
	uint64_t frames_skipped;
};

static inline uint32_t links_between_switches(const struct skip_route *route)
{
	return route ? route->link_count - MIN(route->link_count, 2) : 0;
}

/* What flows may share: the test ports, and then each direction of the links between switches. */
static inline uint32_t resource_count(const struct fast_forward *forward,
                                      const struct tracked_flow *tracked)
{
	uint32_t links =
		links_between_switches(tracked->route) + links_between_switches(tracked->replies);

	return 2 + (forward->is_multipath ? MIN(links, 1) : links);
}

static inline uint32_t resource_at(const struct fast_forward *forward,
                                   const struct tracked_flow *tracked, uint32_t index)
{
	const struct skip_route *route = tracked->route;
	uint32_t link = index - 2, outward = links_between_switches(route);

	if (index < 2)
		return index ? route->to : route->from;
	if (forward->is_multipath)
		return forward->port_count;
	return forward->port_count + (link < outward ? route->links[link + 1]
	                                             : tracked->replies->links[link - outward + 1]);
}

#define FOR_EACH_MEMBER(member, group)                       \
	for (struct group_member *member = (group)->members; \
	     member < (group)->members + (group)->count; member++)

static inline bool member_is_skippable(const struct group_member *member)
{
	return member->outlook.sending == SENDING_SKIPPABLE;
}
