/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each resource first claims the time that it would cost by itself: the busiest line, the busiest
 * link, a slow receiver, a time-out. Claims that overlap are scaled down together. What they leave
 * is time in which the bottleneck stood idle, and goes by what the senders were waiting for.
 */

#include "record/diagnosis/apportion.h"

#include "record/diagnosis/bottleneck.h"

/* The QPs of a subject's steps are held one after another, but the longest hold is a fair part. */
#define MOST_HOLDS_IN_A_ROW 4

/* Senders that were never held cannot have lost time to a link, whoever else loaded it. */
static double while_held(const struct subject *subject, double time)
{
	return fmin(positive(time), subject->usage->held.sum);
}

static void claim_at_ports(struct subject *subject)
{
	const struct usage *usage = subject->usage;
	/* A job's ideal time has its compute in it, and all the payload of every port. */
	double ideal = subject->run->plan->workload.job ? usage->line.payload : usage->ideal;
	double excess = positive(usage->line.payload - ideal);
	double copies = fmin(usage_extra_copies(usage, subject->run->plan), excess);
	bool is_incast = usage->line.inbound && usage->operation->algorithm == POINT_TO_POINT;
	bool copies_in_phases =
		usage->operation && algorithm_get(usage->operation->algorithm)->copies_in_phases;

	subject->times[is_incast ? SHARED_RECEIVER : EXTRA_COPIES] = copies;
	subject->times[SLOW_PORT] = excess - copies;
	subject->times[SMALL_MESSAGES] = positive(usage->line.first - ideal - excess);
	subject->times[SLOW_GENERATOR] = usage->late;
	subject->times[subject->run->ending.generator_limited ? SLOW_GENERATOR : SHARED_SENDER] +=
		usage->crowded_out.most;
	subject->times[SLOW_INTERCONNECT] = copies_in_phases
	                                            ? usage->interconnect
	                                            : positive(usage->interconnect - usage->ideal);
	subject->times[SLOW_DRAIN] =
		positive(usage->draining.most - fmax(subject->line, usage->receiving.most));
	subject->times[RECEIVER_NOT_READY] = usage->not_ready.most;
	subject->times[ROUND_TRIPS] = usage->round_trips.most;
	subject->recovery = usage->line.repeated + usage->timeouts.most + usage->lost_frames;
}

static void claim_at_links(struct subject *subject)
{
	if (subject->bottleneck)
		subject->sharing =
			while_held(subject, busy_during_subject(subject, subject->bottleneck) -
		                                    line_time_beside_bottleneck(subject));
	else
		subject->times[SHARED_RECEIVER] +=
			while_held(subject, subject->usage->receiving.most - subject->line);
	if (subject->paused_link)
		subject->times[PAUSING_PORT] =
			while_held(subject, during_subject(subject, subject->paused_link,
		                                           subject->paused_link->paused));
}

static enum mechanism reason_for_pauses(const struct subject *subject)
{
	if (subject->times[SLOW_DRAIN] > 0)
		return SLOW_DRAIN;
	return subject->paused_link ? PAUSING_PORT : SPREADING_PAUSES;
}

/*
 * Senders that slow down too far would not have slowed at all but for a link that is too full. So
 * the two share this time, as long as that no more than doubles what the link costs by itself.
 */
static void blame_throttling(struct subject *subject, double time)
{
	double provoked =
		is_between_switches(subject->bottleneck) ? fmin(time / 2, subject->sharing) : 0;

	subject->sharing += provoked;
	subject->times[THROTTLING] += time - provoked;
}

/*
 * Senders that repeated frames and saw no marks were slowed by loss. But MRC's senders also slow
 * down for delay, and for the trims of a last hop.
 */
static bool was_slowed_by_loss(const struct subject *subject)
{
	const struct qp_counters *totals = &subject->usage->totals;

	if (!totals->source.frames_retx || totals->destination.ecn_ce_rx)
		return false;
	if (!plan_uses_mrc(subject->run->plan))
		return true;
	if (totals->destination.trimmed_rx)
		return is_between_switches(subject->bottleneck);
	return subject->usage->frames_missing || totals->source.timeouts;
}

/* Senders were held although no link was full. */
static void blame_holding(struct subject *subject, double held)
{
	const struct usage *usage = subject->usage;
	const struct qp_source_counters *sent = &usage->totals.source;
	double paused = usage->paused.most + (subject->bottleneck
	                                              ? during_subject(subject, subject->bottleneck,
	                                                               subject->bottleneck->paused)
	                                              : 0);
	double throttled = usage->throttled.most;
	bool sees_links = subject->run->network->links->len;
	double waits = throttled + paused + usage->queued.most;

	if (subject->run->ending.generator_limited && !usage->pause_frames && !sent->cnp_rx) {
		subject->times[SLOW_GENERATOR] += held;
		return;
	}
	if (was_slowed_by_loss(subject))
		subject->recovery += held * fraction(throttled, waits);
	else
		blame_throttling(subject, held * fraction(throttled, waits));
	subject->times[reason_for_pauses(subject)] += held * fraction(paused, waits);
	/* The subject's own senders may meet at a port in one step, and idle it in the next. */
	if (subject->bottleneck && (subject->bottleneck->test_port == NO_INDEX ||
	                            carries_other_traffic(subject, subject->bottleneck)))
		subject->sharing += held * fraction(usage->queued.most, waits);
	else
		subject->times[sees_links ? ROUND_TRIPS : UNSEEN_QUEUE] +=
			held * fraction(usage->queued.most, waits);
}

/* For time in which no sender had anything to send. */
static enum mechanism reason_for_idling(const struct subject *subject)
{
	const struct usage *usage = subject->usage;

	if (subject->run->ending.generator_limited)
		return SLOW_GENERATOR;
	if (!usage->operation)
		return ROUND_TRIPS;

	const struct credits *credits =
		&communicator_of(&subject->run->plan->workload, usage->operation)->credits;

	if (credits->window && (credits->compute_delay || credits->compute_bytes_per_second))
		return SLOW_CREDITS;
	return usage->interconnect > usage->round_trips.most ? SLOW_INTERCONNECT : ROUND_TRIPS;
}

/* A rank that waits for work waits for another, so the longest waits of any QP speak for all. */
static void blame_waits(struct subject *subject, double unclaimed)
{
	const struct usage *usage = subject->usage;
	double waits = usage->held.most + usage->recovering.most;
	double held = fmin(unclaimed * fraction(usage->held.most, waits),
	                   fmin(usage->held.sum, MOST_HOLDS_IN_A_ROW * usage->held.most));
	double recovering =
		fmin(unclaimed - held,
	             usage->recovering.sum + (double)usage->totals.source.nack_rx *
	                                             (double)usage->totals.source.rtt.min);

	blame_holding(subject, held);
	subject->recovery += recovering;
	subject->times[reason_for_idling(subject)] += unclaimed - held - recovering;
}

/* A sender whose range of PSNs is full counts as waiting for ACKs, but waits for one late frame. */
static void blame_full_range(struct subject *subject)
{
	const struct usage *usage = subject->usage;
	const struct mrc_settings *mrc =
		subject->run->plan->ports[usage->line.port].settings.roce.mrc;

	if (!mrc || !usage_filled_psn_range(usage, mrc) || usage->frames_missing)
		return;
	subject->times[REORDERED_FRAMES] +=
		subject->times[ROUND_TRIPS] + subject->times[UNSEEN_QUEUE];
	subject->times[ROUND_TRIPS] = subject->times[UNSEEN_QUEUE] = 0;
}

void apportion_lost_time(const struct run_evidence *run, const struct usage *usage,
                         struct findings *findings)
{
	struct subject subject = {
		.run = run,
		.usage = usage,
		.paused_link = network_use_paused_link(run->network, run->plan, usage->ports),
		.line = usage->line.first + usage->line.repeated,
	};

	subject.bottleneck = find_bottleneck(&subject);
	if (run->options->unshaped) {
		subject.times[UNSHAPED] = usage->elapsed;
	} else if (usage->elapsed > usage->ideal) {
		claim_at_ports(&subject);
		claim_at_links(&subject);
		blame_waits(&subject, subject_fit_claims(&subject, usage->elapsed - usage->ideal));
		split_bottleneck_sharing(&subject);
		subject_split_recovery(&subject);
		blame_full_range(&subject);
		subject_blame_lost_link(&subject, fmin(usage->link_lost.most,
		                                       usage->held.most + usage->timeouts.most));
	}
	findings->ideal += run->options->unshaped ? 0 : usage->ideal;
	subject_add_to_findings(&subject, findings);
}
