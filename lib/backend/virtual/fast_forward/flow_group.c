/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/virtual/fast_forward/flow_group.h"

#include <math.h>

#include "backend/virtual/fast_forward/steady.h"
#include "backend/virtual/fast_forward/tracked_flow.h"
#include "roce/pacer.h"

#define FIRST_SPAN_FRAMES 256 /* of each flow, at line rate */

/* Before an event, frames flow again for a round trip and this many more. */
#define MARGIN_FRAMES 4

/* Fewer frames than this beyond those on the links are no queue, but the error of the count. */
#define LEAST_QUEUED_FRAMES 2

/* A raw flow's queue is lost in a skip, which must therefore be this many times as long. */
#define LOST_QUEUE_TIMES 200

/* Flows that have not drained in so many times the expected time are released. */
#define DRAIN_PATIENCE 8

static time_ps latency_of(const struct skip_route *route, double wire_bytes)
{
	return route->delay + (time_ps)(route->store_ps_per_byte * wire_bytes);
}

static void read_member(const struct fast_forward *forward, const struct group_member *member,
                        struct flow_counts *counts)
{
	const struct skippable *flow = &member->tracked.flow;

	flow->ops->read(flow, fabric_now(forward->fabric), counts);
}

/* The span ends, and the next begins. */
static void mark_members(const struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_MEMBER (member, group) {
		if (!member_is_skippable(member))
			continue;

		const struct skip_route *routes[] = {member->tracked.route,
		                                     member->tracked.replies};
		struct flow_counts counts;
		bool loses_frames = false;

		read_member(forward, member, &counts);
		for (size_t i = 0; i < G_N_ELEMENTS(routes) && routes[i]; i++) {
			struct skip_route_health health =
				skip_route_health(forward->fabric, routes[i]);

			counts.of[FLOW_UPSETS] += health.upsets;
			loses_frames |= health.loses_frames;
		}
		for (unsigned i = 0; i < FLOW_COUNTS; i++)
			member->span.of[i] = counts.of[i] - member->mark.of[i];
		member->span.of[FLOW_UPSETS] += loses_frames;
		member->mark = counts;
	}
}

static void set_first_span(struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_MEMBER (member, group)
		forward->ports[member->tracked.port].senders = 0;
	FOR_EACH_MEMBER (member, group)
		forward->ports[member->tracked.port].senders += member_is_skippable(member);
	FOR_EACH_MEMBER (member, group) {
		if (!member_is_skippable(member))
			continue;

		const struct skip_route *route = member->tracked.route;
		uint32_t senders = forward->ports[member->tracked.port].senders;
		double bytes = member->outlook.wire_bytes;

		member->shares_port = senders > 1;
		group->round_trip = time_max(group->round_trip, 2 * latency_of(route, bytes));
		group->span = time_max(group->span, (time_ps)(FIRST_SPAN_FRAMES * senders * bytes /
		                                              route->line_bytes_per_ps));
	}
	group->span = time_max(group->span, 2 * group->round_trip);
}

static void measure_from_now(const struct fast_forward *forward, struct flow_group *group,
                             enum group_phase phase)
{
	group->phase = phase;
	group->due = time_min(fabric_now(forward->fabric) + group->span, group->changes_at);
}

struct flow_group *flow_group_new(struct fast_forward *forward, const struct tracked_flow *flows,
                                  uint32_t count)
{
	struct flow_group *group = g_malloc0(sizeof(*group) + count * sizeof(struct group_member));

	group->count = count;
	group->changes_at = TIME_NEVER;
	FOR_EACH_MEMBER (member, group) {
		member->tracked = *flows++;
		member->outlook = tracked_flow_outlook(forward, &member->tracked);
		group->changes_at = time_min(group->changes_at, member->outlook.changes_at);
	}
	group->changes_at = time_max(group->changes_at, fabric_now(forward->fabric) + 1);
	set_first_span(forward, group);
	mark_members(forward, group);
	measure_from_now(forward, group, GROUP_MEASURES);
	return group;
}

/* False if the member sends in another way than it did. */
static bool review(const struct fast_forward *forward, struct group_member *member)
{
	struct outlook outlook = tracked_flow_outlook(forward, &member->tracked);

	if (outlook.sending != member->outlook.sending)
		return false;
	member->outlook = outlook;
	return true;
}

/*
 * Its queued frames drain while it is held, over links that its skipped frames are taken to fill.
 * So those start later by as long.
 */
static time_ps queueing_time(const struct group_member *member, time_ps now)
{
	const struct outlook *outlook = &member->outlook;
	time_ps on_links = time_max(outlook->next_start, now) - now +
	                   latency_of(member->tracked.route, outlook->wire_bytes);
	double queued = (double)outlook->in_flight - (double)on_links * member->rate;

	return queued < LEAST_QUEUED_FRAMES + (member->shares_port ? TURN_FRAMES : 0)
	               ? 0
	               : (time_ps)(queued / member->rate);
}

/* A raw flow keeps to its own times, so nothing can make up for its queue. */
static time_ps lost_queueing_time(const struct group_member *member)
{
	const uint64_t *seen = member->seen.of;

	if (member->tracked.replies || !seen[FLOW_LATENCIES])
		return 0;

	time_ps latency = seen[FLOW_LATENCY_NS] / seen[FLOW_LATENCIES] * PS_PER_NS;

	return latency -
	       time_min(latency, latency_of(member->tracked.route, member->outlook.wire_bytes));
}

static time_ps time_of_frame(const struct group_member *member, double frame)
{
	return member->origin + (time_ps)MIN(frame / member->rate, 0x1p62);
}

/* Sets when flows are released and when draining is given up. False if that is too soon to gain. */
static bool plan_skip(const struct fast_forward *forward, struct flow_group *group, time_ps longest)
{
	time_ps now = fabric_now(forward->fabric), drain = group->round_trip,
		shortest = group->span;
	time_ps event = time_min(group->changes_at, fabric_next_fault(forward->fabric));
	/* Queues must have formed again, if congestion control is to meet the event as it would. */
	time_ps margin = group->is_congested ? group->span / 2 : group->round_trip;

	FOR_EACH_MEMBER (member, group) {
		if (!member_is_skippable(member))
			continue;

		time_ps queueing = queueing_time(member, now);

		member->origin = member->outlook.next_start + queueing;
		drain = time_max(drain, group->round_trip + queueing);
		shortest = time_max(shortest, LOST_QUEUE_TIMES * lost_queueing_time(member));
		event = time_min(
			event,
			time_of_frame(member,
		                      MAX((double)member->outlook.frames_left - MARGIN_FRAMES, 0)));
	}
	shortest += 2 * drain;
	if (event < now + margin + shortest || longest < shortest)
		return false;
	group->is_ending = event - margin - now <= longest;
	group->resume_at = group->is_ending ? event - margin : now + longest;
	group->drain_limit = now + DRAIN_PATIENCE * drain;
	return true;
}

static void wake_port(const struct fast_forward *forward, const struct group_member *member)
{
	fabric_wake(forward->fabric, forward->ports[member->tracked.port].shard,
	            fabric_now(forward->fabric));
}

static uint64_t in_proportion(const struct flow_counts *seen, enum flow_count count,
                              uint64_t frames)
{
	uint64_t measured = seen->of[FLOW_DELIVERED];

	return (uint64_t)(((unsigned __int128)seen->of[count] * frames + measured / 2) / measured);
}

static void count_in_fabric(struct fast_forward *forward, const struct group_member *member,
                            const struct skipped_traffic *traffic)
{
	const struct skipped_frames *replies[] = {&traffic->acks, &traffic->cnps};
	const struct skip_route *route = member->tracked.route;

	skip_route_count(forward->fabric, route, route->priority, &traffic->data);
	for (size_t i = 0; member->tracked.replies && i < G_N_ELEMENTS(replies); i++)
		skip_route_count(forward->fabric, member->tracked.replies,
		                 skip_route_priority_of(forward->fabric, replies[i]->traffic_class),
		                 replies[i]);
	forward->frames_skipped +=
		traffic->data.frames + traffic->acks.frames + traffic->cnps.frames;
}

/* Returns the frames since it was held. They do not depend on how often this is called. */
static uint64_t settle(struct fast_forward *forward, const struct flow_group *group,
                       struct group_member *member)
{
	struct skippable *flow = &member->tracked.flow;
	time_ps now = fabric_now(forward->fabric);
	uint64_t due = (uint64_t)ceil((double)(now - time_min(now, member->origin)) * member->rate);
	struct flow_counts counts;

	read_member(forward, member, &counts);

	uint64_t done = counts.of[FLOW_FRAMES] - member->held_at;
	uint64_t frames = MIN(due - MIN(due, done), member->outlook.frames_left);

	for (unsigned i = 0; i < FLOW_SPENT; i++)
		counts.of[i] = in_proportion(&member->seen, i, member->skipped + frames) -
		               in_proportion(&member->seen, i, member->skipped);
	counts.of[FLOW_FRAMES] = frames;
	member->skipped += frames;

	struct skipped_traffic traffic =
		flow->ops->advance(flow, &counts, &member->seen, group->is_congested, now);

	count_in_fabric(forward, member, &traffic);
	if (member->outlook.longest_hold != TIME_NEVER)
		wake_port(forward, member);
	return done + frames;
}

void flow_group_settle(struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_MEMBER (member, group)
		if (member->is_held && member->is_drained && review(forward, member))
			settle(forward, group, member);
}

static void release(const struct fast_forward *forward, struct group_member *member, time_ps start)
{
	time_ps now = fabric_now(forward->fabric);

	member->is_held = false;
	member->tracked.flow.ops->release(&member->tracked.flow, time_max(start, now), now);
	wake_port(forward, member);
}

/* A member that cannot be advanced ends the skip of them all. */
static void check_held(const struct fast_forward *forward, struct flow_group *group,
                       struct group_member *member)
{
	struct skippable *flow = &member->tracked.flow;
	time_ps now = fabric_now(forward->fabric);

	if (review(forward, member)) {
		member->is_drained = member->is_drained || flow->ops->is_drained(flow, now);
		if (member->is_drained || now < group->drain_limit)
			return;
	}
	release(forward, member, now);
	group->is_ending = true;
	group->resume_at = now;
}

/* Returns when the member, which is held, must next be looked at; or TIME_NEVER. */
static time_ps run_held(struct fast_forward *forward, struct flow_group *group,
                        struct group_member *member)
{
	time_ps now = fabric_now(forward->fabric);

	if (!member->is_drained)
		return now + group->round_trip;
	if (now >= group->resume_at) {
		release(forward, member,
		        time_of_frame(member, (double)settle(forward, group, member)));
		return TIME_NEVER;
	}
	if (member->outlook.longest_hold == TIME_NEVER)
		return group->resume_at;
	settle(forward, group, member);
	return time_min(group->resume_at, now + member->outlook.longest_hold);
}

static bool run_holding(struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_MEMBER (member, group)
		if (member->is_held)
			check_held(forward, group, member);
	group->due = TIME_NEVER;
	FOR_EACH_MEMBER (member, group)
		if (member->is_held)
			group->due = time_min(group->due, run_held(forward, group, member));
	if (group->due != TIME_NEVER)
		return true;
	forward->flows_held -= group->count;
	measure_from_now(forward, group, GROUP_WARMS_UP);
	return !group->is_ending;
}

static bool hold(struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_MEMBER (member, group) {
		if (!member_is_skippable(member))
			continue;
		member->is_held = true;
		member->is_drained = false;
		member->held_at = member->mark.of[FLOW_FRAMES];
		member->skipped = 0;
		member->tracked.flow.ops->hold(&member->tracked.flow, fabric_now(forward->fabric));
	}
	group->phase = GROUP_HOLDS;
	forward->flows_held += group->count;
	return run_holding(forward, group);
}

bool flow_group_run(struct fast_forward *forward, struct flow_group *group)
{
	if (group->phase == GROUP_HOLDS)
		return run_holding(forward, group);
	if (fabric_now(forward->fabric) >= group->changes_at)
		return false;
	FOR_EACH_MEMBER (member, group)
		if (!review(forward, member))
			return false;
	mark_members(forward, group);

	time_ps longest = group->phase == GROUP_MEASURES ? steady_judge(forward, group) : 0;

	if (longest && plan_skip(forward, group, longest))
		return hold(forward, group);
	measure_from_now(forward, group, GROUP_MEASURES);
	return true;
}
