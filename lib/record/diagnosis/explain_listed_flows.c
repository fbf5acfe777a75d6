/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explain_listed_flows.h"

/* "WHAT for 40% of the time, and most at this port." */
static struct explanation longest_at(const struct run_evidence *run, const struct finding *finding,
                                     const struct spread *waits, const char *what)
{
	struct explanation out = {.place = test_port_place(run->plan, waits->at)};

	say(&out.evidence, "%s for %s. The wait was longest at this port.", what,
	    of_elapsed(finding, waits->sum).text);
	return out;
}

struct explanation explain_flows_throttled(const struct run_evidence *run,
                                           const struct finding *finding)
{
	struct explanation out = longest_at(run, finding, &finding->usage.throttled,
	                                    "Flows were held back by congestion control");

	say(&out.advice, "Flows that share a link must slow down. See whether another algorithm "
	                 "slows them less: `--vary cc=dcqcn,dcqcn:scaled,hpcc`.");
	return out;
}

struct explanation explain_flows_paused(const struct run_evidence *run,
                                        const struct finding *finding)
{
	struct explanation out =
		longest_at(run, finding, &finding->usage.paused, "Flows were paused");

	say(&out.advice, "Have congestion control act before PFC does: lower the switch's ECN "
	                 "thresholds, or choose an algorithm with a window.");
	return out;
}

struct explanation explain_flows_share_sender(const struct run_evidence *run,
                                              const struct finding *finding)
{
	struct explanation out = longest_at(run, finding, &finding->usage.crowded_out,
	                                    "Flows waited while their own ports sent other frames");

	say(&out.advice,
	    "This wait follows from the load: only fewer flows or faster ports shorten it.");
	return out;
}

struct explanation explain_flows_share_qp(const struct run_evidence *run,
                                          const struct finding *finding)
{
	struct explanation out = {.place = test_port_place(run->plan, finding->usage.line.port)};

	say(&out.evidence,
	    "Flows waited behind earlier flows on their QPs for %s. This port's QPs were the "
	    "busiest.",
	    of_elapsed(finding, finding->time).text);
	say(&out.advice,
	    "Spread each pair's flows over more QPs with --qps, or leave out --reuse-qps.");
	return out;
}

struct explanation explain_flows_overload_link(const struct run_evidence *run,
                                               const struct finding *finding)
{
	struct explanation out = {.place = link_place(finding->bottleneck)};

	say(&out.evidence,
	    "This link needed %s to carry what arrived in %s, so flows waited longer and longer.",
	    duration(finding->bottleneck->busy).text,
	    duration((double)run->plan->flow_list->settings.arrival_time).text);
	say(&out.advice, "No congestion control can fix an overloaded link: offer less load, or "
	                 "add links here.");
	return out;
}

static const struct link_load *deepest_queue(const GArray *links)
{
	const struct link_load *deepest = NULL;

	for (guint i = 0; i < links->len; i++) {
		const struct link_load *link = &g_array_index(links, struct link_load, i);

		if (link->peak_queue_bytes > (deepest ? deepest->peak_queue_bytes : 0))
			deepest = link;
	}
	return deepest;
}

struct explanation explain_flows_queued(const struct run_evidence *run,
                                        const struct finding *finding)
{
	const struct link_load *link = deepest_queue(run->network->links);
	struct explanation out = {
		.place = link ? link_place(link)
	                      : test_port_place(run->plan, finding->usage.line.port)};

	say(&out.evidence, "Flows waited in the network's queues for %s.",
	    of_elapsed(finding, finding->time).text);
	if (link)
		say(&out.evidence, " The deepest queue was here, with %.0f bytes.",
		    link->peak_queue_bytes);
	say(&out.advice,
	    "Lower the switch's ECN thresholds, or choose an algorithm that keeps "
	    "queues short%s.",
	    link ? ", such as `--cc hpcc`" : "");
	return out;
}
