/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/bottleneck.h"

#include "record/qp_totals.h"

/* A QP that has work for this much of a subject's time takes part in all its steps. */
#define STEADY_SHARE 0.75

double during_subject(const struct subject *subject, const struct link_load *link, double time)
{
	return fmin(time * fraction(subject->usage->elapsed, link_span(subject->run, link)),
	            subject->usage->elapsed);
}

static bool runs_alone(const struct subject *subject)
{
	const struct plan *plan = subject->run->plan;
	const struct operation *operation = subject->usage->operation;

	return operation && plan->workload.tenant_count == 1 && !plan_flow_count(plan) &&
	       !stage_of(&plan->workload, operation)->parallel;
}

double busy_during_subject(const struct subject *subject, const struct link_load *link)
{
	if (link->test_port != NO_INDEX && runs_alone(subject))
		return subject->usage->receiving.most;
	return during_subject(subject, link, link->busy);
}

bool carries_other_traffic(const struct subject *subject, const struct link_load *edge)
{
	return busy_during_subject(subject, edge) > (1 + EVEN_LOAD) * subject->line;
}

/*
 * A link to a test port is always among the busiest, with the subject's own frames. So it is the
 * bottleneck only if others load it too, or if the deeper queue was there.
 */
const struct link_load *find_bottleneck(const struct subject *subject)
{
	const struct link_load *inner = subject->run->network->busiest_inner;
	const struct link_load *edge =
		network_use_busiest_edge(subject->run->network, subject->usage->ports);

	if (!inner || !edge)
		return inner ?: edge;
	if (busy_during_subject(subject, edge) < busy_during_subject(subject, inner))
		return inner;
	return carries_other_traffic(subject, edge) ||
	                       edge->peak_queue_bytes > subject->run->network->deepest_inner_queue
	               ? edge
	               : inner;
}

/*
 * If ranks change peers from step to step, the bottleneck is not in use for all of their time. That
 * part then follows from what the link's whole group carried.
 */
double line_time_beside_bottleneck(const struct subject *subject)
{
	const struct link_load *link = subject->bottleneck;
	const struct link_group *group = &subject->run->network->busiest_group;

	if (link->test_port != NO_INDEX ||
	    subject->usage->active.most > STEADY_SHARE * subject->usage->elapsed)
		return subject->line;

	double gbps = fmax(group->gbps, group->gbps_below);

	return fmin(subject->line, busy_during_subject(subject, link) * group->bytes / link->bytes *
	                                   link->gbps / gbps);
}

/* Of the time lost at a link between switches, what the speed of the others in its group would
 * save. */
static double slowness_time(const struct subject *subject)
{
	const struct link_load *link = subject->bottleneck;
	double slowness =
		1 - link->gbps / link_due_gbps(link, &subject->run->network->busiest_group);

	if (slowness < EVEN_LOAD)
		return 0;
	return fmin(subject->sharing,
	            (line_time_beside_bottleneck(subject) + subject->sharing) * slowness);
}

/* Of the rest, what an even spread over its group would save. */
static double collision_time(const struct subject *subject)
{
	const struct link_load *link = subject->bottleneck;
	const struct link_group *group = &subject->run->network->busiest_group;
	double unevenness = 1 - fraction(group->bytes / group->count, link->bytes);
	bool sprays = subject->run->options->testbed->fabric->balance == BALANCE_SPRAY;

	if (unevenness < EVEN_LOAD && (group->count == 1 || sprays))
		return 0;
	if (group->are_uplinks && group->gbps >= group->gbps_below)
		return subject->sharing;
	return fmin(subject->sharing,
	            (line_time_beside_bottleneck(subject) + subject->sharing) * unevenness);
}

/*
 * Returns the time that moves from sharing to recovery. RC's repeats load the bottleneck again. MRC
 * repeats only what did not get through, and its trims between switches come of that link's load.
 */
static double repeats_at_bottleneck(const struct subject *subject)
{
	const struct qp_counters *totals = &subject->usage->totals;
	const struct network_use *network = subject->run->network;

	if (!plan_uses_mrc(subject->run->plan))
		return subject->sharing * repeated_share(&totals->source);

	double trims = is_between_switches(subject->bottleneck) ? (double)network->inner_trims : 0;

	return subject->sharing * fraction((double)totals->destination.duplicate_rx,
	                                   (double)totals->source.frames_tx) -
	       subject->recovery * fraction(trims, (double)network->drops[DROPS_IN_NETWORK]);
}

void split_bottleneck_sharing(struct subject *subject)
{
	if (!subject->bottleneck)
		return;

	double repeats = repeats_at_bottleneck(subject);

	subject->recovery += repeats;
	subject->sharing -= repeats;
	if (subject->bottleneck->test_port != NO_INDEX) {
		subject->times[SHARED_RECEIVER] += subject->sharing;
		return;
	}
	subject->times[SLOW_LINK] = slowness_time(subject);
	subject->sharing -= subject->times[SLOW_LINK];
	subject->times[HASH_COLLISION] = collision_time(subject);
	subject->times[THIN_LINKS] = subject->sharing - subject->times[HASH_COLLISION];
}
