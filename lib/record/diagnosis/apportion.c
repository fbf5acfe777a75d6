/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each resource first claims the time that it would cost by itself: the busiest line, the busiest
 * link, a slow receiver, a time-out. Claims that overlap are scaled down together. What they leave
 * is time in which the bottleneck stood idle, and goes by what the senders were waiting for.
 */

#include "record/diagnosis/apportion.h"

#include "record/qp_totals.h"

/* The QPs of a job's steps are held one after another, but the longest hold is a fair part. */
#define MOST_HOLDS_IN_A_ROW 4

/* A QP that has work for this much of a job's time takes part in all its steps. */
#define STEADY_SHARE 0.75

struct job {
	const struct run_evidence *run;
	const struct usage *usage;
	const struct link_load *bottleneck, *paused_link;
	double line; /* what the job needed of its busiest test port */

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

/* Of one of a link's totals, the part that fell in this job's time. */
static double during_job(const struct job *job, const struct link_load *link, double time)
{
	return fmin(time * fraction(job->usage->elapsed, link_span(job->run, link)),
	            job->usage->elapsed);
}

static bool runs_alone(const struct job *job)
{
	const struct plan *plan = job->run->plan;
	const struct operation *operation = job->usage->operation;

	return operation && plan->workload.tenant_count == 1 && !plan_flow_count(plan) &&
	       !stage_of(&plan->workload, operation)->parallel;
}

static double busy_during_job(const struct job *job, const struct link_load *link)
{
	if (link->test_port != NO_INDEX && runs_alone(job))
		return job->usage->receiving.most;
	return during_job(job, link, link->busy);
}

/* Senders that were never held cannot have lost time to a link, whoever else loaded it. */
static double while_held(const struct job *job, double time)
{
	return fmin(positive(time), job->usage->held.sum);
}

static bool carries_other_traffic(const struct job *job, const struct link_load *edge)
{
	return busy_during_job(job, edge) > (1 + EVEN_LOAD) * job->line;
}

/*
 * A link to a test port is always among the busiest, with the job's own frames. So it is the
 * bottleneck only if others load it too, or if the deeper queue was there.
 */
static const struct link_load *find_bottleneck(const struct job *job)
{
	const struct link_load *inner = job->run->network->busiest_inner;
	const struct link_load *edge =
		network_use_busiest_edge(job->run->network, job->usage->ports);

	if (!inner || !edge)
		return inner ?: edge;
	if (busy_during_job(job, edge) < busy_during_job(job, inner))
		return inner;
	return carries_other_traffic(job, edge) ||
	                       edge->peak_queue_bytes > job->run->network->deepest_inner_queue
	               ? edge
	               : inner;
}

static void claim_at_ports(struct job *job)
{
	const struct usage *usage = job->usage;
	double excess = positive(usage->line.payload - usage->ideal);
	double copies = fmin(usage_extra_copies(usage, job->run->plan), excess);
	bool is_incast = usage->line.inbound && usage->operation->algorithm == POINT_TO_POINT;
	bool copies_in_phases =
		usage->operation && algorithm_get(usage->operation->algorithm)->copies_in_phases;

	job->times[is_incast ? SHARED_RECEIVER : EXTRA_COPIES] = copies;
	job->times[SLOW_PORT] = excess - copies;
	job->times[SMALL_MESSAGES] = positive(usage->line.first - usage->ideal - excess);
	job->times[SLOW_GENERATOR] = usage->late;
	job->times[job->run->ending.generator_limited ? SLOW_GENERATOR : SHARED_SENDER] +=
		usage->crowded_out.most;
	job->times[SLOW_INTERCONNECT] = copies_in_phases
	                                        ? usage->interconnect
	                                        : positive(usage->interconnect - usage->ideal);
	job->times[SLOW_DRAIN] =
		positive(usage->draining.most - fmax(job->line, usage->receiving.most));
	job->times[RECEIVER_NOT_READY] = usage->not_ready.most;
	job->times[ROUND_TRIPS] = usage->round_trips.most;
	job->recovery = usage->line.repeated + usage->timeouts.most + usage->lost_frames;
}

/*
 * What the test ports needed while the bottleneck was in use. If ranks change peers from step to
 * step, that is not all of their time: it follows from what the link's whole group carried.
 */
static double line_time_beside_bottleneck(const struct job *job)
{
	const struct link_load *link = job->bottleneck;
	const struct link_group *group = &job->run->network->busiest_group;

	if (link->test_port != NO_INDEX ||
	    job->usage->active.most > STEADY_SHARE * job->usage->elapsed)
		return job->line;

	double gbps = fmax(group->gbps, group->gbps_below);

	return fmin(job->line,
	            busy_during_job(job, link) * group->bytes / link->bytes * link->gbps / gbps);
}

static void claim_at_links(struct job *job)
{
	if (job->bottleneck)
		job->sharing = while_held(job, busy_during_job(job, job->bottleneck) -
		                                       line_time_beside_bottleneck(job));
	else
		job->times[SHARED_RECEIVER] +=
			while_held(job, job->usage->receiving.most - job->line);
	if (job->paused_link)
		job->times[PAUSING_PORT] = while_held(
			job, during_job(job, job->paused_link, job->paused_link->paused));
}

/* Returns the time that no claim covers. */
static double fit_claims(struct job *job, double lost)
{
	double claimed = job->sharing + job->recovery;

	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++)
		claimed += job->times[mechanism];
	if (claimed <= lost)
		return lost - claimed;
	job->sharing *= lost / claimed;
	job->recovery *= lost / claimed;
	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++)
		job->times[mechanism] *= lost / claimed;
	return 0;
}

static enum mechanism reason_for_pauses(const struct job *job)
{
	if (job->times[SLOW_DRAIN] > 0)
		return SLOW_DRAIN;
	return job->paused_link ? PAUSING_PORT : SPREADING_PAUSES;
}

/*
 * Senders that slow down too far would not have slowed at all but for a link that is too full. So
 * the two share this time, as long as that no more than doubles what the link costs by itself.
 */
static void blame_throttling(struct job *job, double time)
{
	bool is_inner = job->bottleneck && job->bottleneck->test_port == NO_INDEX;
	double provoked = is_inner ? fmin(time / 2, job->sharing) : 0;

	job->sharing += provoked;
	job->times[THROTTLING] += time - provoked;
}

/* Senders were held although no link was full. */
static void blame_holding(struct job *job, double held)
{
	const struct usage *usage = job->usage;
	const struct qp_source_counters *sent = &usage->totals.source;
	double paused =
		usage->paused.most +
		(job->bottleneck ? during_job(job, job->bottleneck, job->bottleneck->paused) : 0);
	double throttled = usage->throttled.most;
	bool sees_links = job->run->network->links->len;
	double waits = throttled + paused + usage->queued.most;

	if (job->run->ending.generator_limited && !usage->pause_frames && !sent->cnp_rx) {
		job->times[SLOW_GENERATOR] += held;
		return;
	}
	/* With no marks, it was loss that slowed the senders. */
	if (sent->frames_retx && !usage->totals.destination.ecn_ce_rx)
		job->recovery += held * fraction(throttled, waits);
	else
		blame_throttling(job, held * fraction(throttled, waits));
	job->times[reason_for_pauses(job)] += held * fraction(paused, waits);
	/* The job's own senders may meet at a port in one step, and leave it idle in the next. */
	if (job->bottleneck &&
	    (job->bottleneck->test_port == NO_INDEX || carries_other_traffic(job, job->bottleneck)))
		job->sharing += held * fraction(usage->queued.most, waits);
	else
		job->times[sees_links ? ROUND_TRIPS : UNSEEN_QUEUE] +=
			held * fraction(usage->queued.most, waits);
}

/* For time in which no sender had anything to send. */
static enum mechanism reason_for_idling(const struct job *job)
{
	const struct usage *usage = job->usage;

	if (job->run->ending.generator_limited)
		return SLOW_GENERATOR;
	if (!usage->operation)
		return ROUND_TRIPS;

	const struct credits *credits =
		&communicator_of(&job->run->plan->workload, usage->operation)->credits;

	if (credits->window && (credits->compute_delay || credits->compute_bytes_per_second))
		return SLOW_CREDITS;
	return usage->interconnect > usage->round_trips.most ? SLOW_INTERCONNECT : ROUND_TRIPS;
}

/* A rank that waits for work waits for another, so the longest waits of any QP speak for all. */
static void blame_waits(struct job *job, double unclaimed)
{
	const struct usage *usage = job->usage;
	double waits = usage->held.most + usage->recovering.most;
	double held = fmin(unclaimed * fraction(usage->held.most, waits),
	                   fmin(usage->held.sum, MOST_HOLDS_IN_A_ROW * usage->held.most));
	double recovering =
		fmin(unclaimed - held,
	             usage->recovering.sum + (double)usage->totals.source.nack_rx *
	                                             (double)usage->totals.source.rtt.min);

	blame_holding(job, held);
	job->recovery += recovering;
	job->times[reason_for_idling(job)] += unclaimed - held - recovering;
}

/* Of the time lost at a link between switches, what the speed of its like would save. */
static double slowness_time(const struct job *job)
{
	const struct link_load *link = job->bottleneck;
	double slowness = 1 - link->gbps / link_due_gbps(link, &job->run->network->busiest_group);

	if (slowness < EVEN_LOAD)
		return 0;
	return fmin(job->sharing, (line_time_beside_bottleneck(job) + job->sharing) * slowness);
}

/* Of the rest, what an even spread over its group would save. */
static double collision_time(const struct job *job)
{
	const struct link_load *link = job->bottleneck;
	const struct link_group *group = &job->run->network->busiest_group;
	double unevenness = 1 - fraction(group->bytes / group->count, link->bytes);
	bool sprays = job->run->options->testbed->fabric->balance == BALANCE_SPRAY;

	if (unevenness < EVEN_LOAD && (group->count == 1 || sprays))
		return 0;
	if (group->are_uplinks && group->gbps >= group->gbps_below)
		return job->sharing;
	return fmin(job->sharing, (line_time_beside_bottleneck(job) + job->sharing) * unevenness);
}

static void split_sharing(struct job *job)
{
	if (!job->bottleneck)
		return;

	double repeats = job->sharing * repeated_share(&job->usage->totals.source);

	job->recovery += repeats;
	job->sharing -= repeats;
	if (job->bottleneck->test_port != NO_INDEX) {
		job->times[SHARED_RECEIVER] += job->sharing;
		return;
	}
	job->times[SLOW_LINK] = slowness_time(job);
	job->sharing -= job->times[SLOW_LINK];
	job->times[HASH_COLLISION] = collision_time(job);
	job->times[THIN_LINKS] = job->sharing - job->times[HASH_COLLISION];
}

/* Missing frames that no test port dropped were lost in the network. */
static void blame_drops(struct job *job, double time)
{
	const struct usage *usage = job->usage;
	const uint64_t *drops = usage->reaches_any_port ? job->run->network->drops : usage->drops;
	double slow = (double)drops[DROPS_AT_SLOW_RECEIVER],
	       tester = (double)drops[DROPS_IN_TESTER];
	double all = fmax((double)usage->frames_missing, slow + tester);

	job->times[SLOW_DRAIN] += time * fraction(slow, all);
	job->times[TESTER_DROPS] += time * fraction(tester, all);
	job->times[LOST_FRAMES] += time * (1 - fraction(slow + tester, all));
}

/* A missing frame explains one gap or time-out. The others came although all frames arrived. */
static void split_recovery(struct job *job)
{
	const struct usage *usage = job->usage;
	const struct qp_counters *totals = &usage->totals;
	double alarms = (double)(totals->destination.frames_seq_error + totals->source.timeouts);
	bool sees_both_ends = totals->destination.frames_rx;
	double lost = alarms && sees_both_ends
	                      ? job->recovery * fraction((double)usage->frames_missing, alarms)
	                      : job->recovery;

	blame_drops(job, lost);
	job->times[totals->destination.frames_seq_error ? REORDERED_FRAMES : EARLY_TIMEOUTS] +=
		job->recovery - lost;
}

static void add_to_findings(const struct job *job, struct findings *findings)
{
	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++) {
		struct finding *finding = &findings->of[mechanism];
		double time = positive(job->times[mechanism]);

		if (time > finding->worst_time)
			*finding = (struct finding){finding->time, time, *job->usage,
			                            job->bottleneck, job->paused_link};
		finding->time += time;
	}
}

void apportion_lost_time(const struct run_evidence *run, const struct usage *usage,
                         struct findings *findings)
{
	struct job job = {
		.run = run,
		.usage = usage,
		.paused_link = network_use_paused_link(run->network, run->plan, usage->ports),
		.line = usage->line.first + usage->line.repeated,
	};

	job.bottleneck = find_bottleneck(&job);
	if (run->options->unshaped) {
		job.times[UNSHAPED] = usage->elapsed;
	} else if (usage->elapsed > usage->ideal) {
		claim_at_ports(&job);
		claim_at_links(&job);
		blame_waits(&job, fit_claims(&job, usage->elapsed - usage->ideal));
		split_sharing(&job);
		split_recovery(&job);
	}
	findings->ideal += run->options->unshaped ? 0 : usage->ideal;
	add_to_findings(&job, findings);
}
