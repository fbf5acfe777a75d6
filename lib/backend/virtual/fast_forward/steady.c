/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/virtual/fast_forward/steady.h"

#include <math.h>

#include "roce/pacer.h"

/* A span ends within a frame, and on a shared port within a turn. */
#define SLACK_FRAMES 2
#define LEAST_FRAMES 32

/* A count of replies may be out by one at each end of a span. */
#define SLACK_WIRE_BYTES 256

#define LATENCY_TOLERANCE 0.1

/* Under congestion control all figures swing. These are the shares by which spans may differ. */
#define FLOW_TOLERANCE 0.05
#define GROUP_TOLERANCE 0.005
#define MARKS_TOLERANCE 0.25
#define CONGESTED_LATENCY_TOLERANCE 0.5
#define CONGESTED_SPAN_ROUND_TRIPS 64
#define LEAST_MARKS 8

/* How far measured rates are trusted, in times the length of the measurement. */
#define TRUST_AT_LINE_RATE 1024
#define TRUST_IF_CONGESTED 4

#define FOR_EACH_SKIPPABLE(member, group) \
	FOR_EACH_MEMBER (member, group)   \
		if (member_is_skippable(member))

static double per_ps(const struct flow_counts *counts, enum flow_count count)
{
	return (double)counts->of[count] / (double)counts->of[FLOW_TIME];
}

static double slack_frames(const struct group_member *member)
{
	return SLACK_FRAMES + (member->shares_port ? TURN_FRAMES : 0);
}

/* Whether `rate` accounts for the frames that were counted. */
static bool explains(double rate, const struct flow_counts *counts, enum flow_count count,
                     double slack, double tolerance)
{
	double frames = (double)counts->of[count];

	return fabs(rate * (double)counts->of[FLOW_TIME] - frames) <= slack + tolerance * frames;
}

static bool is_held_back(const struct flow_counts *counts)
{
	const uint64_t *spent = &counts->of[FLOW_SPENT];

	return spent[QP_PACED] || spent[QP_AWAITS_WINDOW] || spent[QP_AWAITS_ACK];
}

/*
 * Its algorithm has not settled: a window is shrinking towards the frames in flight, or a rate has
 * too few marks to tell whether it is held down or is still rising.
 */
static bool is_adapting(const struct group_member *member)
{
	const struct flow_counts *span = &member->span;

	if (member->outlook.hears_acks)
		return span->of[FLOW_MARKS] && !is_held_back(span);
	return span->of[FLOW_SPENT + QP_PACED] && span->of[FLOW_MARKS] < LEAST_MARKS;
}

static bool span_is_sound(const struct group_member *member, double tolerance)
{
	const struct flow_counts *span = &member->span;

	return span->of[FLOW_DELIVERED] >= LEAST_FRAMES && !span->of[FLOW_UPSETS] &&
	       !is_adapting(member) &&
	       explains(per_ps(span, FLOW_FRAMES), span, FLOW_DELIVERED, slack_frames(member),
	                tolerance);
}

static bool spans_are_sound(struct flow_group *group, double tolerance)
{
	FOR_EACH_SKIPPABLE (member, group)
		if (!span_is_sound(member, tolerance))
			return false;
	return !group->is_congested ||
	       group->span >= CONGESTED_SPAN_ROUND_TRIPS * group->round_trip;
}

static double mean_latency(const struct flow_counts *counts)
{
	return (double)counts->of[FLOW_LATENCY_NS] / (double)counts->of[FLOW_LATENCIES];
}

/* Rates agree too while a queue grows, and while frames that waited out a pause arrive. */
static bool latencies_agree(const struct group_member *member, double tolerance)
{
	if (!member->span.of[FLOW_LATENCIES] || !member->seen.of[FLOW_LATENCIES])
		return true;

	double lately = mean_latency(&member->span), before = mean_latency(&member->seen);

	return fabs(lately - before) <= tolerance * MIN(lately, before);
}

static bool spans_agree(struct flow_group *group, double tolerance)
{
	double lately = 0, before = 0, marks = 0, marks_before = 0;

	FOR_EACH_SKIPPABLE (member, group) {
		const struct flow_counts *seen = &member->seen;

		if (!seen->of[FLOW_TIME] ||
		    !latencies_agree(member, group->is_congested ? CONGESTED_LATENCY_TOLERANCE
		                                                 : LATENCY_TOLERANCE) ||
		    !explains(per_ps(seen, FLOW_DELIVERED), &member->span, FLOW_DELIVERED,
		              2 * slack_frames(member), tolerance))
			return false;
		lately += per_ps(&member->span, FLOW_DELIVERED) * member->outlook.wire_bytes;
		before += per_ps(seen, FLOW_DELIVERED) * member->outlook.wire_bytes;
		marks += per_ps(&member->span, FLOW_MARKS);
		marks_before += per_ps(seen, FLOW_MARKS);
	}
	return !group->is_congested ||
	       (fabs(lately - before) <= GROUP_TOLERANCE * before &&
	        fabs(marks - marks_before) <= MARKS_TOLERANCE * marks_before);
}

/* Add the span to those that were seen, or begin again from it. True if it agreed with them. */
static bool take_span(struct flow_group *group)
{
	bool was_congested = group->is_congested;

	group->is_congested = false;
	FOR_EACH_SKIPPABLE (member, group)
		group->is_congested |= is_held_back(&member->span);

	double tolerance = group->is_congested ? FLOW_TOLERANCE : 0;
	bool is_sound = spans_are_sound(group, tolerance), was_first = true;
	bool agrees =
		is_sound && was_congested == group->is_congested && spans_agree(group, tolerance);

	FOR_EACH_SKIPPABLE (member, group) {
		was_first = !member->seen.of[FLOW_TIME];
		for (unsigned i = 0; i < FLOW_COUNTS; i++)
			member->seen.of[i] = (agrees ? member->seen.of[i] : 0) +
			                     (is_sound ? member->span.of[i] : 0);
	}
	/* A longer span averages over slower swings. */
	if (!agrees && !(is_sound && was_first))
		group->span += group->span / 2;
	return agrees;
}

static struct watched_port *port_of(const struct fast_forward *forward,
                                    const struct group_member *member)
{
	return &forward->ports[member->tracked.port];
}

/*
 * Flows that wait only for their line take equal turns on it. Their sum is measured to within a
 * reply, and each one's share only to within a turn.
 */
static void share_lines(struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_SKIPPABLE (member, group)
		port_of(forward, member)->spare_bytes_per_ps =
			port_of(forward, member)->turn_bytes = 0;
	FOR_EACH_SKIPPABLE (member, group) {
		struct watched_port *port = port_of(forward, member);

		port->spare_bytes_per_ps += per_ps(&member->seen, FLOW_WIRE_BYTES);
		if (member->keeps_set_rate)
			port->spare_bytes_per_ps -= member->rate * member->outlook.wire_bytes;
		else
			port->turn_bytes += member->outlook.wire_bytes;
	}
	FOR_EACH_SKIPPABLE (member, group)
		if (!member->keeps_set_rate)
			member->rate = port_of(forward, member)->spare_bytes_per_ps /
			               port_of(forward, member)->turn_bytes;
}

static bool set_rates(struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_SKIPPABLE (member, group) {
		double set_rate = member->outlook.set_rate;

		member->keeps_set_rate =
			set_rate > 0 &&
			explains(set_rate, &member->seen, FLOW_FRAMES, slack_frames(member), 0);
		member->rate =
			member->keeps_set_rate ? set_rate : per_ps(&member->seen, FLOW_DELIVERED);
	}
	if (!group->is_congested)
		share_lines(forward, group);
	FOR_EACH_SKIPPABLE (member, group) {
		/* Above its set rate, a flow is making up for lost time. */
		if (member->outlook.set_rate > 0 && member->rate > member->outlook.set_rate)
			return false;
		if (!group->is_congested &&
		    !explains(member->rate, &member->seen, FLOW_FRAMES, slack_frames(member), 0))
			return false;
	}
	return true;
}

static void add_load(struct fast_forward *forward, const struct skip_route *route, double load,
                     bool *fits)
{
	if (route)
		*fits &= skip_route_load(forward->fabric, route, load, forward->loads);
}

/* In bytes a picosecond, less what the measurement may be out by. */
static double load_of(const struct flow_group *group, const struct group_member *member)
{
	const struct flow_counts *seen = &member->seen;

	if (!member_is_skippable(member) || member->keeps_set_rate)
		return member->outlook.set_rate * member->outlook.wire_bytes;
	return (group->is_congested ? per_ps(seen, FLOW_WIRE_BYTES)
	                            : member->rate * member->outlook.wire_bytes) -
	       SLACK_WIRE_BYTES / (double)seen->of[FLOW_TIME];
}

/*
 * A queue that grows too slowly to show in a span would still fill in the time that is skipped.
 * Only flows that are held back by congestion control make room for others.
 */
static bool links_have_room(struct fast_forward *forward, struct flow_group *group)
{
	bool fits = true;

	FOR_EACH_MEMBER (member, group) {
		if (is_held_back(&member->seen))
			continue;
		if (load_of(group, member) > 0)
			add_load(forward, member->tracked.route, load_of(group, member), &fits);
		if (member->seen.of[FLOW_REPLY_WIRE_BYTES])
			add_load(forward, member->tracked.replies,
			         per_ps(&member->seen, FLOW_REPLY_WIRE_BYTES), &fits);
	}
	FOR_EACH_MEMBER (member, group) {
		add_load(forward, member->tracked.route, 0, &fits);
		add_load(forward, member->tracked.replies, 0, &fits);
	}
	return fits;
}

/* Its queues drain while it is skipped, so whatever would look at them must not be misled. */
static bool queues_are_watched(const struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_MEMBER (member, group)
		if (member->outlook.sending == SENDING_SPARSE)
			return true;
	return forward->samples_queues;
}

time_ps steady_judge(struct fast_forward *forward, struct flow_group *group)
{
	time_ps longest = TIME_NEVER;

	if (!take_span(group) || !set_rates(forward, group) || !links_have_room(forward, group) ||
	    (group->is_congested && queues_are_watched(forward, group)))
		return 0;
	FOR_EACH_SKIPPABLE (member, group) {
		double times = group->is_congested ? TRUST_IF_CONGESTED : TRUST_AT_LINE_RATE;
		double length = times * (double)member->seen.of[FLOW_TIME];

		if (group->is_congested || !member->keeps_set_rate || member->tracked.replies)
			longest = time_min(longest, (time_ps)MIN(length, 0x1p63));
	}
	return longest;
}
