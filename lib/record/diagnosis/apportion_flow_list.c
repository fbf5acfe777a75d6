/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/apportion.h"
#include "record/diagnosis/subject.h"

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

	double rest = subject_fit_claims(&subject, usage->elapsed - usage->ideal);

	if (run->plan->flow_list->settings.transport.reuse_qps)
		subject.times[FLOWS_SHARE_QP] =
			fmin(rest, positive(usage->elapsed - usage->late - usage->active.sum));
	subject.times[blames_tester ? SLOW_GENERATOR : FLOWS_QUEUED] +=
		rest - subject.times[FLOWS_SHARE_QP];
	blame_overload(&subject);
	subject_split_recovery(&subject);
	subject_blame_lost_link(&subject, 0);
	findings->ideal += usage->ideal;
	subject_add_to_findings(&subject, findings);
}
