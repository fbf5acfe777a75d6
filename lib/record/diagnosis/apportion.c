/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each resource first claims the time that it would cost by itself: the busiest line, the busiest
 * link, a slow receiver, a time-out. Claims that overlap are scaled down together. What they leave
 * is time in which the bottleneck stood idle, and goes by what the senders were waiting for.
 */

#include "record/diagnosis/apportion.h"

#include "record/qp_totals.h"

/* The QPs of a subject's steps are held one after another, but the longest hold is a fair part. */
#define MOST_HOLDS_IN_A_ROW 4

/* A QP that has work for this much of a subject's time takes part in all its steps. */
#define STEADY_SHARE 0.75

struct subject {
	const struct run_evidence *run;
	const struct usage *usage;
	const struct link_load *bottleneck, *paused_link;
	double line; /* what the subject needed of its busiest test port */

	/* These two are split up last. */
	double sharing;  /* the bottleneck was busy with other senders' frames */
	double recovery; /* from frames that were lost or out of order */
	double times[MECHANISMS];
};

static double positive(double value)
{
	return fmax(value, 0);
}

static double fraction(double part, double whole)
{
	return whole > 0 ? fmin(part / whole, 1) : 0;
}

static bool is_between_switches(const struct link_load *link)
{
	return link && link->test_port == NO_INDEX;
}

/* Of one of a link's totals, the part that fell in this subject's time. */
static double during_subject(const struct subject *subject, const struct link_load *link,
                             double time)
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

static double busy_during_subject(const struct subject *subject, const struct link_load *link)
{
	if (link->test_port != NO_INDEX && runs_alone(subject))
		return subject->usage->receiving.most;
	return during_subject(subject, link, link->busy);
}

/* Senders that were never held cannot have lost time to a link, whoever else loaded it. */
static double while_held(const struct subject *subject, double time)
{
	return fmin(positive(time), subject->usage->held.sum);
}

static bool carries_other_traffic(const struct subject *subject, const struct link_load *edge)
{
	return busy_during_subject(subject, edge) > (1 + EVEN_LOAD) * subject->line;
}

/*
 * A link to a test port is always among the busiest, with the subject's own frames. So it is the
 * bottleneck only if others load it too, or if the deeper queue was there.
 */
static const struct link_load *find_bottleneck(const struct subject *subject)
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

/*
 * What the test ports needed while the bottleneck was in use. If ranks change peers from step to
 * step, that is not all of their time: it follows from what the link's whole group carried.
 */
static double line_time_beside_bottleneck(const struct subject *subject)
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

/* Returns the time that no claim covers. */
static double fit_claims(struct subject *subject, double lost)
{
	double claimed = subject->sharing + subject->recovery;

	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++)
		claimed += subject->times[mechanism];
	if (claimed <= lost)
		return lost - claimed;
	subject->sharing *= lost / claimed;
	subject->recovery *= lost / claimed;
	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++)
		subject->times[mechanism] *= lost / claimed;
	return 0;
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

/* With no marks, it was. But MRC's senders also heed delay, and the trims of a last hop. */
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
	/* The subject's own senders may meet at a port in one step, and leave it idle in the next.
	 */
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

/* Of the time lost at a link between switches, what the speed of its like would save. */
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

static void split_sharing(struct subject *subject)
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

/* Missing frames that no test port dropped were lost in the network. */
static void blame_drops(struct subject *subject, double time)
{
	const struct usage *usage = subject->usage;
	const uint64_t *drops =
		usage->reaches_any_port ? subject->run->network->drops : usage->drops;
	double slow = (double)drops[DROPS_AT_SLOW_RECEIVER],
	       tester = (double)drops[DROPS_IN_TESTER];
	double all = fmax((double)usage->frames_missing, slow + tester);

	subject->times[SLOW_DRAIN] += time * fraction(slow, all);
	subject->times[TESTER_DROPS] += time * fraction(tester, all);
	subject->times[LOST_FRAMES] += time * (1 - fraction(slow + tester, all));
}

/* MRC's receivers do not mind a gap, but its senders may infer a loss from one. */
static bool was_misled_by_order(const struct subject *subject)
{
	const struct qp_counters *totals = &subject->usage->totals;

	if (plan_uses_mrc(subject->run->plan))
		return 2 * totals->source.losses_inferred > totals->source.frames_retx ||
		       !totals->source.timeouts;
	return totals->destination.frames_seq_error;
}

/* A missing frame explains one gap or time-out, or one of MRC's repeats. The others came although
 * all frames arrived. */
static void split_recovery(struct subject *subject)
{
	const struct usage *usage = subject->usage;
	const struct qp_counters *totals = &usage->totals;
	double alarms =
		(double)(plan_uses_mrc(subject->run->plan)
	                         ? totals->source.frames_retx
	                         : totals->destination.frames_seq_error + totals->source.timeouts);
	bool sees_both_ends = totals->destination.frames_rx;
	double lost = alarms && sees_both_ends
	                      ? subject->recovery * fraction((double)usage->frames_missing, alarms)
	                      : subject->recovery;

	blame_drops(subject, lost);
	subject->times[was_misled_by_order(subject) ? REORDERED_FRAMES : EARLY_TIMEOUTS] +=
		subject->recovery - lost;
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

/*
 * A port without a link holds its senders as a pause would, and frames to it are lost. It takes
 * those claims, and then as much of the others as its senders waited while it was down.
 */
static void blame_lost_link(struct subject *subject, double waited)
{
	const struct usage *usage = subject->usage;
	double *times = subject->times, taken = 0, others = 0;

	if (!(usage->link_lost.most > 0))
		return;
	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++) {
		bool is_pause = mechanism == SPREADING_PAUSES || mechanism == FLOWS_PAUSED;

		if (mechanism == LOST_FRAMES || mechanism == EARLY_TIMEOUTS ||
		    (is_pause && !usage->pause_frames)) {
			taken += times[mechanism];
			times[mechanism] = 0;
		}
		others += times[mechanism];
	}

	double share = fraction(positive(waited - taken), others);

	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++)
		times[mechanism] *= 1 - share;
	times[LOST_LINK] = taken + share * others;
}

static void add_to_findings(const struct subject *subject, struct findings *findings)
{
	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++) {
		struct finding *finding = &findings->of[mechanism];
		double time = positive(subject->times[mechanism]);

		if (time > finding->worst_time)
			*finding = (struct finding){finding->time, time, *subject->usage,
			                            subject->bottleneck, subject->paused_link};
		finding->time += time;
	}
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
		blame_waits(&subject, fit_claims(&subject, usage->elapsed - usage->ideal));
		split_sharing(&subject);
		split_recovery(&subject);
		blame_full_range(&subject);
		blame_lost_link(&subject, fmin(usage->link_lost.most,
		                               usage->held.most + usage->timeouts.most));
	}
	findings->ideal += run->options->unshaped ? 0 : usage->ideal;
	add_to_findings(&subject, findings);
}

/* Of what the network held flows back, the share that it could not carry as they came. */
static void blame_overload(struct subject *subject)
{
	static const enum mechanism holds[] = {FLOWS_THROTTLED, FLOWS_PAUSED, FLOWS_QUEUED};
	const GArray *links = subject->run->network->links;
	double offered_for = (double)subject->run->plan->flow_list->settings.arrival_time;
	double needed = offered_for;

	for (guint i = 0; offered_for > 0 && i < links->len; i++) {
		const struct link_load *link = &g_array_index(links, struct link_load, i);

		if (link->busy > needed) {
			needed = link->busy;
			subject->bottleneck = link;
		}
	}
	for (size_t i = 0; subject->bottleneck && i < G_N_ELEMENTS(holds); i++) {
		subject->times[FLOWS_OVERLOAD_LINK] +=
			subject->times[holds[i]] * (1 - offered_for / needed);
		subject->times[holds[i]] *= offered_for / needed;
	}
}

/*
 * QPs count their waits, so those need no estimate. A QP counts its time once, however many flows
 * wait on it. What is left was spent in queues.
 */
void apportion_flow_list(const struct run_evidence *run, const struct usage *usage,
                         struct findings *findings)
{
	struct subject subject = {
		.run = run,
		.usage = usage,
		.recovery = usage->line.repeated +
	                    (double)usage->totals.source.spent[QP_AWAITS_TIMEOUT],
		.times = {[FLOWS_THROTTLED] = usage->throttled.sum,
	                  [FLOWS_PAUSED] = usage->paused.sum,
	                  [SLOW_GENERATOR] = usage->late},
	};
	bool blames_tester = run->ending.generator_limited;

	subject.times[blames_tester ? SLOW_GENERATOR : FLOWS_SHARE_SENDER] +=
		usage->crowded_out.sum;

	double rest = fit_claims(&subject, usage->elapsed - usage->ideal);

	if (run->plan->flow_list->settings.transport.reuse_qps)
		subject.times[FLOWS_SHARE_QP] =
			fmin(rest, positive(usage->elapsed - usage->late - usage->active.sum));
	subject.times[blames_tester ? SLOW_GENERATOR : FLOWS_QUEUED] +=
		rest - subject.times[FLOWS_SHARE_QP];
	blame_overload(&subject);
	split_recovery(&subject);
	blame_lost_link(&subject, 0);
	findings->ideal += usage->ideal;
	add_to_findings(&subject, findings);
}
