/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/virtual/fast_forward/grouping.h"

#include "backend/virtual/fast_forward/flow_group.h"
#include "backend/virtual/fast_forward/tracked_flow.h"
#include "base/compiler.h"
#include "base/index.h"
#include "base/sets.h"

/* A flow with fewer frames ahead of it would end before it had been measured. */
#define LEAST_FRAMES 1024

/* From a change to the next look for groups. Each look that leaves flows over doubles it. */
#define FIRST_REGROUP_DELAY (2 * PS_PER_US)

/*
 * Looks are paid for by the frames of long flows, so that they stay a small part of any run. One
 * look at one flow costs about as much as simulating three frames.
 */
#define REGROUP_COST_FRAMES 256
#define MOST_CREDIT_FRAMES 65536

#define LEAST_PURGE_FLOWS 1024

static struct tracked_flow *ungrouped_at(const struct fast_forward *forward, guint index)
{
	return &g_array_index(forward->ungrouped, struct tracked_flow, index);
}

/* What happens in a step is known only once that ends. Waiting longer hides where it ended. */
static time_ps after_step(const struct fast_forward *forward, time_ps at, time_ps delay)
{
	return at + time_max(delay, fabric_longest_step(forward->fabric));
}

static void regroup_soon(struct fast_forward *forward, time_ps at)
{
	if (forward->regroup_credit >= 0)
		forward->regroup_delay = FIRST_REGROUP_DELAY;
	forward->regroup_at =
		time_min(forward->regroup_at, after_step(forward, at, forward->regroup_delay));
}

static void set_owner(struct fast_forward *forward, struct flow_group *group,
                      struct flow_group *owner)
{
	FOR_EACH_MEMBER (member, group)
		for (uint32_t i = 0; i < resource_count(forward, &member->tracked); i++)
			forward->owners[resource_at(forward, &member->tracked, i)] = owner;
}

static void dissolve(struct fast_forward *forward, struct flow_group *group, time_ps at)
{
	set_owner(forward, group, NULL);
	forward->flows_grouped -= group->count;
	FOR_EACH_MEMBER (member, group) {
		g_array_append_val(forward->ungrouped, member->tracked);
		forward->regroup_credit += (int64_t)MIN(member->skipped, MOST_CREDIT_FRAMES);
	}
	heap_release(&forward->groups, &group->heap_slot);
	g_free(group);
	regroup_soon(forward, at);
}

/*
 * A flow that joins a held group has the links to itself until the step ends. Short steps are
 * slower, which is worth it while most flows are held.
 */
static void choose_step(const struct fast_forward *forward)
{
	bool most_are_held =
		2 * forward->flows_held >= forward->flows_grouped + forward->ungrouped->len;
	time_ps step = forward->flows_held && most_are_held ? fabric_shortest_delay(forward->fabric)
	                                                    : TIME_NEVER;

	fabric_limit_window(forward->fabric, time_min(step, forward->usual_step));
}

static void run_group(struct fast_forward *forward, struct flow_group *group)
{
	if (flow_group_run(forward, group))
		heap_set(&forward->groups, &group->heap_slot, group->due);
	else
		dissolve(forward, group, fabric_now(forward->fabric));
	choose_step(forward);
}

static void end_hold_at(struct fast_forward *forward, struct flow_group *group, time_ps at)
{
	group->is_ending = true;
	group->resume_at = time_min(group->resume_at, at);
	group->due = time_min(group->due, at);
	heap_set(&forward->groups, &group->heap_slot, group->due);
}

/* For what happened at `at`, within the last step. `group` may be NULL. */
static void disturb(struct fast_forward *forward, struct flow_group *group, time_ps at)
{
	if (group && group->phase == GROUP_HOLDS)
		end_hold_at(forward, group, after_step(forward, at, 0));
	else if (group)
		dissolve(forward, group, at);
}

void grouping_interrupt(struct fast_forward *forward, struct flow_group *group)
{
	time_ps now = fabric_now(forward->fabric);

	if (group->phase != GROUP_HOLDS) {
		dissolve(forward, group, now);
		return;
	}
	end_hold_at(forward, group, now);
	run_group(forward, group);
}

static GPtrArray *list_groups(const struct fast_forward *forward)
{
	GPtrArray *groups = g_ptr_array_sized_new(forward->groups.count);

	for (uint32_t i = 1; i <= forward->groups.count; i++)
		g_ptr_array_add(groups, CONTAINER_OF(forward->groups.entries[i].slot,
		                                     struct flow_group, heap_slot));
	return groups;
}

void grouping_interrupt_all(struct fast_forward *forward)
{
	g_autoptr(GPtrArray) groups = list_groups(forward);

	for (guint i = 0; i < groups->len; i++)
		grouping_interrupt(forward, groups->pdata[i]);
}

static void disturb_route(struct fast_forward *forward, const struct tracked_flow *tracked,
                          time_ps at)
{
	if (tracked->route) {
		for (uint32_t i = 0; i < resource_count(forward, tracked); i++)
			disturb(forward, forward->owners[resource_at(forward, tracked, i)], at);
		return;
	}

	g_autoptr(GPtrArray) groups = list_groups(forward);

	for (guint i = 0; i < groups->len; i++)
		disturb(forward, groups->pdata[i], at);
}

/* It needs no route. */
static struct outlook own_outlook(const struct fast_forward *forward,
                                  const struct tracked_flow *tracked)
{
	return tracked->flow.ops->outlook(&tracked->flow, fabric_now(forward->fabric));
}

static bool is_long(const struct outlook *outlook)
{
	return outlook->frames_left >= LEAST_FRAMES && outlook->sending != SENDING_SPARSE;
}

/* Forget the flows that have ended. Returns whether any of the others is long. */
static bool purge(struct fast_forward *forward)
{
	guint kept = 0;
	bool any_is_long = false;

	for (guint i = 0; i < forward->ungrouped->len; i++) {
		struct tracked_flow *tracked = ungrouped_at(forward, i);
		struct outlook outlook = own_outlook(forward, tracked);

		any_is_long |= is_long(&outlook);
		if (outlook.sending == SENDING_ENDED)
			tracked_flow_clear(tracked);
		else
			*ungrouped_at(forward, kept++) = *tracked;
	}
	g_array_set_size(forward->ungrouped, kept);
	forward->purge_at = 2 * kept + LEAST_PURGE_FLOWS;
	return any_is_long;
}

static void note_work(struct fast_forward *forward, uint64_t frames, time_ps at)
{
	if (frames < LEAST_FRAMES)
		return;
	forward->regroup_credit += (int64_t)MIN(frames, MOST_CREDIT_FRAMES);
	regroup_soon(forward, at);
}

void grouping_add(struct fast_forward *forward, struct tracked_flow *tracked, uint64_t frames,
                  time_ps at)
{
	if (forward->groups.count && own_outlook(forward, tracked).sending != SENDING_ENDED) {
		tracked_flow_trace(forward, tracked);
		disturb_route(forward, tracked, at);
	}
	g_array_append_val(forward->ungrouped, *tracked);
	note_work(forward, frames, at);
}

/* Its other links are those of its port's group, or of none. */
void grouping_renew(struct fast_forward *forward, uint32_t port, uint64_t frames, time_ps at)
{
	disturb(forward, forward->owners[port], at);
	note_work(forward, frames, at);
}

/*
 * A flow's ACKs are traced only once its receiver is open, and may then be found to cross a group.
 * False if that has added flows, or if some flow may go anywhere.
 */
static bool trace_flows(struct fast_forward *forward)
{
	guint count = forward->ungrouped->len;

	for (guint flow = 0; flow < count; flow++) {
		tracked_flow_trace(forward, ungrouped_at(forward, flow));

		/* The array may move. */
		const struct tracked_flow tracked = *ungrouped_at(forward, flow);

		if (!tracked.route)
			return false;
		disturb_route(forward, &tracked, fabric_now(forward->fabric));
	}
	return forward->ungrouped->len == count;
}

/* The sets of ungrouped flows that share resources. */
static uint32_t *join_flows(struct fast_forward *forward)
{
	guint count = forward->ungrouped->len;
	uint32_t *sets = sets_new(count);

	for (guint flow = 0; flow < count; flow++) {
		const struct tracked_flow *tracked = ungrouped_at(forward, flow);

		for (uint32_t i = 0; i < resource_count(forward, tracked); i++) {
			uint32_t *first = &forward->first_users[resource_at(forward, tracked, i)];

			*first = MIN(*first, flow);
			sets_join(sets, *first, flow);
		}
	}
	for (guint flow = 0; flow < count; flow++) {
		const struct tracked_flow *tracked = ungrouped_at(forward, flow);

		for (uint32_t i = 0; i < resource_count(forward, tracked); i++)
			forward->first_users[resource_at(forward, tracked, i)] = NO_INDEX;
	}
	return sets;
}

/* What the flows of one set allow, and where they come once they are sorted by set. */
struct candidate {
	bool has_skippable, is_barred;
	uint32_t count, placed, first;
};

static bool crosses_a_group(const struct fast_forward *forward, const struct tracked_flow *tracked)
{
	for (uint32_t i = 0; i < resource_count(forward, tracked); i++)
		if (forward->owners[resource_at(forward, tracked, i)])
			return true;
	return false;
}

/* Returns when the flow changes by the clock. */
static time_ps judge_flow(const struct fast_forward *forward, struct tracked_flow *tracked,
                          struct candidate *candidate)
{
	struct outlook outlook = tracked_flow_outlook(forward, tracked);
	bool is_skippable = outlook.sending == SENDING_SKIPPABLE;

	candidate->count++;
	candidate->has_skippable |= is_skippable;
	candidate->is_barred |= outlook.sending == SENDING_NEEDS_FRAMES ||
	                        (is_skippable && !is_long(&outlook)) ||
	                        crosses_a_group(forward, tracked);
	return outlook.changes_at;
}

static void add_group(struct fast_forward *forward, const struct tracked_flow *flows,
                      uint32_t count)
{
	struct flow_group *group = flow_group_new(forward, flows, count);

	set_owner(forward, group, group);
	forward->flows_grouped += count;
	heap_reserve(&forward->groups);
	heap_set(&forward->groups, &group->heap_slot, group->due);
}

/* Returns the earliest time at which a flow changes by the clock. */
static time_ps form_groups(struct fast_forward *forward)
{
	g_autofree uint32_t *sets = join_flows(forward);
	guint count = forward->ungrouped->len, grouped = 0, kept = 0;
	g_autofree struct candidate *candidates = g_new0(struct candidate, count);
	time_ps changes_at = TIME_NEVER;

	for (guint flow = 0; flow < count; flow++)
		changes_at = time_min(changes_at, judge_flow(forward, ungrouped_at(forward, flow),
		                                             &candidates[sets_lowest(sets, flow)]));
	for (struct candidate *each = candidates; each < candidates + count; each++) {
		each->is_barred |= !each->has_skippable;
		each->first = grouped;
		grouped += each->is_barred ? 0 : each->count;
	}

	g_autofree struct tracked_flow *sorted = g_new(struct tracked_flow, grouped);

	for (guint flow = 0; flow < count; flow++) {
		struct candidate *candidate = &candidates[sets_lowest(sets, flow)];

		if (candidate->is_barred) {
			*ungrouped_at(forward, kept++) = *ungrouped_at(forward, flow);
			continue;
		}
		sorted[candidate->first + candidate->placed++] = *ungrouped_at(forward, flow);
		if (candidate->placed == candidate->count)
			add_group(forward, sorted + candidate->first, candidate->count);
	}
	g_array_set_size(forward->ungrouped, kept);
	return changes_at;
}

static void regroup(struct fast_forward *forward)
{
	time_ps now = fabric_now(forward->fabric), changes_at = TIME_NEVER;
	bool any_is_long = purge(forward);
	int64_t cost = REGROUP_COST_FRAMES * (int64_t)forward->ungrouped->len;

	forward->regroup_at = TIME_NEVER;
	forward->regroup_credit = MAX(forward->regroup_credit - cost, -cost);
	forward->regroup_delay = time_min(2 * forward->regroup_delay, PS_PER_S);
	if (!any_is_long)
		return;
	if (trace_flows(forward))
		changes_at = time_max(form_groups(forward), now);
	if (!forward->ungrouped->len)
		return;
	forward->regroup_at = time_min(forward->regroup_at, now + forward->regroup_delay);
	if (changes_at < forward->regroup_at)
		regroup_soon(forward, changes_at);
}

void grouping_run(struct fast_forward *forward)
{
	time_ps now = fabric_now(forward->fabric);

	while (heap_earliest(&forward->groups) <= now)
		run_group(forward, CONTAINER_OF(forward->groups.entries[1].slot, struct flow_group,
		                                heap_slot));
	if (forward->regroup_at <= now)
		regroup(forward);
	else if (forward->ungrouped->len >= forward->purge_at)
		purge(forward);
}

void grouping_clear(struct fast_forward *forward)
{
	while (forward->groups.count)
		dissolve(
			forward,
			CONTAINER_OF(forward->groups.entries[1].slot, struct flow_group, heap_slot),
			0);
	for (guint i = 0; i < forward->ungrouped->len; i++) {
		g_free(ungrouped_at(forward, i)->route);
		g_free(ungrouped_at(forward, i)->replies);
	}
	heap_clear(&forward->groups);
}
