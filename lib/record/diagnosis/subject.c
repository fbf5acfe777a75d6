/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/subject.h"

double subject_fit_claims(struct subject *subject, double lost)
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

/*
 * Each missing frame explains one gap or time-out, or one of MRC's repeats. Any further ones came
 * although all frames had arrived.
 */
void subject_split_recovery(struct subject *subject)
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

/*
 * A port without a link holds its senders as a pause would, and frames to it are lost. It takes
 * those claims, and then as much of the others as its senders waited while it was down.
 */
void subject_blame_lost_link(struct subject *subject, double waited)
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

void subject_add_to_findings(const struct subject *subject, struct findings *findings)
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
