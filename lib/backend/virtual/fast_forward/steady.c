/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/virtual/fast_forward/steady.h"

#include <math.h>

#include "roce/pacer.h"

/* A span ends within a frame, and on a shared port within a turn. */
#define SLACK_FRAMES 2
#define LEAST_FRAMES 32

/* A count of replies may be out by one at each end of a span. */
#define SLACK_WIRE_BYTES 256
#define SET_RATE_ERROR 1e-9

/* Under congestion control, rates swing. These are shares of a flow's rate, and of their sum. */
#define FLOW_TOLERANCE 0.05
#define GROUP_TOLERANCE 0.005
#define MARKS_TOLERANCE 0.25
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

static bool meets_congestion(const struct flow_counts *counts)
{
	const uint64_t *spent = &counts->of[FLOW_SPENT];

	return counts->of[FLOW_MARKS] || spent[QP_PACED] || spent[QP_AWAITS_WINDOW] ||
	       spent[QP_AWAITS_ACK];
}

/* Slowed, with too few marks to tell whether its rate is held down or is still rising. */
static bool is_recovering(const struct group_member *member)
{
	return member->span.of[FLOW_SPENT + QP_PACED] &&
	       member->span.of[FLOW_MARKS] < LEAST_MARKS && !member->outlook.hears_acks;
}

static bool span_is_sound(const struct group_member *member, double tolerance)
{
	const struct flow_counts *span = &member->span;

	return span->of[FLOW_DELIVERED] >= LEAST_FRAMES && !span->of[FLOW_UPSETS] &&
	       !is_recovering(member) &&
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

static bool spans_agree(struct flow_group *group, double tolerance)
{
	double lately = 0, before = 0, marks = 0, marks_before = 0;

	FOR_EACH_SKIPPABLE (member, group) {
		const struct flow_counts *seen = &member->seen;

		if (!seen->of[FLOW_TIME] ||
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
		group->is_congested |= meets_congestion(&member->span);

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

/* Returns whether all the links can carry what they have been given. A `load` of 0 clears them. */
static bool load_route(struct fast_forward *forward, const struct skip_route *route, double load)
{
	bool fits = true;

	for (uint32_t i = 0; route && i < route->link_count; i++) {
		double *sum = &forward->loads[route->links[i].channel];

		if (route->spreads && i && i + 1 < route->link_count)
			continue;
		*sum = load > 0 ? *sum + load : 0;
		fits &= *sum <= route->links[i].bytes_per_ps * (1 + SET_RATE_ERROR);
	}
	return fits;
}

/* A queue that grows too slowly to show in a span would still fill in the time that is skipped. */
static bool links_have_room(struct fast_forward *forward, struct flow_group *group)
{
	bool fits = true;

	FOR_EACH_MEMBER (member, group) {
		const struct outlook *outlook = &member->outlook;
		bool is_measured = member_is_skippable(member) && !member->keeps_set_rate;
		double load =
			(is_measured ? member->rate : outlook->set_rate) * outlook->wire_bytes;

		if (is_measured)
			load -= SLACK_WIRE_BYTES / (double)member->seen.of[FLOW_TIME];
		if (load > 0)
			fits &= load_route(forward, member->tracked.route, load);
		if (member->seen.of[FLOW_REPLY_WIRE_BYTES])
			fits &= load_route(forward, member->replies,
			                   per_ps(&member->seen, FLOW_REPLY_WIRE_BYTES));
	}
	FOR_EACH_MEMBER (member, group) {
		load_route(forward, member->tracked.route, 0);
		load_route(forward, member->replies, 0);
	}
	return fits;
}

/* Its queues drain while it is skipped, so whatever would look at them must not be misled. */
static bool queues_are_watched(const struct fast_forward *forward, struct flow_group *group)
{
	FOR_EACH_MEMBER (member, group)
		if (member->outlook.sending == SENDING_SLIGHT)
			return true;
	return forward->samples_queues;
}

time_ps steady_judge(struct fast_forward *forward, struct flow_group *group)
{
	time_ps trusted = TIME_NEVER;

	if (!take_span(group) || !set_rates(forward, group) ||
	    (group->is_congested ? queues_are_watched(forward, group)
	                         : !links_have_room(forward, group)))
		return 0;
	FOR_EACH_SKIPPABLE (member, group) {
		double times = group->is_congested ? TRUST_IF_CONGESTED : TRUST_AT_LINE_RATE;
		double length = times * (double)member->seen.of[FLOW_TIME];

		if (group->is_congested || !member->keeps_set_rate || member->replies)
			trusted = time_min(trusted, (time_ps)MIN(length, 0x1p63));
	}
	return trusted;
}
