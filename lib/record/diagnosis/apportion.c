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

/* Links whose loads differ by less than this are evenly used. */
#define EVEN_LOAD 0.02

struct job {
	const struct run_evidence *run;
	const struct usage *usage;
	const struct link_load *bottleneck, *paused_link;
	double line;      /* what the job needed of its busiest test port */
	double run_share; /* of the links' totals, the part that fell in this job's time */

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

/* Senders that were never held cannot have lost time to a link, whoever else loaded it. */
static double while_held(const struct job *job, double time)
{
	return fmin(positive(time), job->usage->held.sum);
}

static bool carries_other_traffic(const struct job *job, const struct link_load *edge)
{
	return edge->busy * job->run_share > (1 + EVEN_LOAD) * job->line;
}

/*
 * A link to a test port is always among the busiest, with the job's own frames. So it is the
 * bottleneck only if others load it too, or if the deeper queue was there.
 */
static const struct link_load *find_bottleneck(const struct job *job)
{
	const struct link_load *inner = job->run->network->busiest_inner;
	const struct link_load *edge = network_busiest_edge(job->run->network, job->usage->ports);

	if (!inner || !edge)
		return inner ?: edge;
	if (edge->busy < inner->busy)
		return inner;
	return carries_other_traffic(job, edge) ||
	                       edge->peak_queue_bytes > job->run->network->deepest_inner_queue
	               ? edge
	               : inner;
}

static void claim_at_ports(struct job *job)
{
	const struct usage *usage = job->usage;
	double copies = positive(usage->line.payload - usage->ideal);

	job->times[EXTRA_COPIES] = copies;
	job->times[SMALL_MESSAGES] = positive(usage->line.first - usage->ideal - copies);
	job->times[SLOW_GENERATOR] = usage->late;
	job->times[job->run->ending.generator_limited ? SLOW_GENERATOR : SHARED_SENDER] +=
		usage->crowded_out.most;
	job->times[SLOW_INTERCONNECT] = positive(usage->interconnect - usage->ideal);
	job->times[SLOW_DRAIN] = positive(usage->draining.most - job->line);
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
	            link->busy * job->run_share * group->bytes / link->bytes * link->gbps / gbps);
}

static void claim_at_links(struct job *job)
{
	if (job->bottleneck)
		job->sharing = while_held(job, job->bottleneck->busy * job->run_share -
		                                       line_time_beside_bottleneck(job));
	else
		job->times[SHARED_RECEIVER] =
			while_held(job, job->usage->receiving.most - job->line);
	if (job->paused_link)
		job->times[PAUSING_PORT] =
			while_held(job, job->paused_link->paused * job->run_share);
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

/* Senders were held although no link was full. */
static void blame_holding(struct job *job, double held)
{
	const struct usage *usage = job->usage;
	const struct qp_source_counters *sent = &usage->totals.source;
	double paused = usage->paused.most +
	                (job->bottleneck ? job->bottleneck->paused * job->run_share : 0);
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
		job->times[THROTTLING] += held * fraction(throttled, waits);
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

/* Of the time lost at a link between switches, what an even spread over its group would save. */
static double collision_time(const struct job *job)
{
	const struct link_load *link = job->bottleneck;
	const struct link_group *group = &job->run->network->busiest_group;
	double unevenness = 1 - fraction(group->bytes / group->count, link->bytes);

	if (unevenness < EVEN_LOAD &&
	    (group->count == 1 || job->run->options->testbed->fabric->balance == BALANCE_SPRAY))
		return 0;
	if (group->gbps >= group->gbps_below && group->switch_name &&
	    link->gbps == group->fastest_gbps)
		return job->sharing;
	/* A slow link loses time with no more than its share of the bytes. */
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
	job->times[HASH_COLLISION] = collision_time(job);
	job->times[THIN_LINKS] = job->sharing - job->times[HASH_COLLISION];
}

static void blame_drops(struct job *job, double time)
{
	static const enum mechanism mechanisms[DROP_SIDES] = {
		[DROPS_IN_NETWORK] = LOST_FRAMES,
		[DROPS_AT_SLOW_RECEIVER] = SLOW_DRAIN,
		[DROPS_IN_TESTER] = TESTER_DROPS,
	};
	const uint64_t *drops = job->run->network->drops;
	/* A real switch's drops are seen only as frames that went missing. */
	double all =
		fmax((double)job->usage->frames_missing, (double)(drops[0] + drops[1] + drops[2]));

	job->times[LOST_FRAMES] += time;
	for (enum drop_side side = DROPS_IN_NETWORK + 1; side < DROP_SIDES; side++) {
		job->times[mechanisms[side]] += time * fraction((double)drops[side], all);
		job->times[LOST_FRAMES] -= time * fraction((double)drops[side], all);
	}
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
		.paused_link = network_paused_link(run->network, run->plan, usage->ports),
		.line = usage->line.first + usage->line.repeated,
		.run_share = fraction(usage->elapsed, run->span),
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
