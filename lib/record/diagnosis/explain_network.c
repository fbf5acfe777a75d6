/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explain_network.h"

#include "roce/cc/algorithms.h"

#define REORDERING_SETTING "`--rx-reordering` (enable_rx_reordering in a config)"
#define NO_FAULTS "`--set fabric.faults=[]`"

/* DCQCN's usual steps were chosen for links of 40 Gb/s and less. */
#define FAST_LINK_BPS 100e9

static void advise_faster_links(char **advice, const struct run_evidence *run,
                                const struct link_load *link, double gbps)
{
	const struct topology_settings *topology = &fabric_of(run)->topology;
	bool is_core = topology->clos.core_gbps && MAX(link->tier, link->peer_tier) == 3;

	/* One speed takes the place of a hypercube's list, and must slow none of them. */
	for (uint32_t i = 0; i < topology->dimensions.count; i++)
		gbps = fmax(gbps, topology->dimension_gbps[i]);
	if (topology->file)
		say(advice,
		    "Add parallel links in the topology file, or raise this link's speed to %.0f "
		    "Gb/s.",
		    gbps);
	else if (topology->kind == TOPOLOGY_GRAPH)
		say(advice,
		    "Add parallel links in fabric.topology.links, or raise this link's speed_gbps "
		    "to "
		    "%.0f.",
		    gbps);
	else if (topology->clos.oversubscription && !is_core)
		say(advice, "Give the switches more uplink bandwidth: `--set "
		            "fabric.topology.oversubscription=1`.");
	else
		say(advice, "Add links, or make them faster: `--set fabric.topology.%s=%.0f`.",
		    is_core ? "core_gbps" : "link_gbps", gbps);
}

struct explanation explain_slow_link(const struct run_evidence *run, const struct finding *finding)
{
	const struct link_load *link = finding->bottleneck;
	double due_gbps = link_due_gbps(link, &run->network->busiest_group);
	struct explanation out = {.place = link_place(link)};

	say(&out.evidence, "The link sent at %.0f Gb/s, ", link->gbps);
	if (link_was_slowed(link)) {
		say(&out.evidence, "although it is configured for %g Gb/s", link->configured_gbps);
		say(&out.advice, "Repair the link: " NO_FAULTS ".");
	} else {
		say(&out.evidence, "while parallel links have %g Gb/s", due_gbps);
		advise_faster_links(&out.advice, run, link, due_gbps);
	}
	say(&out.evidence, ". It was busy for %s.", of_link(run, link, link->busy).text);
	return out;
}

struct explanation explain_thin_links(const struct run_evidence *run, const struct finding *finding)
{
	const struct link_load *link = finding->bottleneck;
	const struct link_group *group = &run->network->busiest_group;
	const struct usage *usage = &finding->usage;
	double ratio = group->gbps_below / group->gbps;
	struct explanation out = {.place = link_place(link)};

	if (group->are_uplinks && ratio > 1) {
		say(&out.evidence, "%s has %g Gb/s of %s for %g Gb/s below it, which is %.3g:1. ",
		    group->switch_name, group->gbps,
		    group->down_count ? "working uplinks" : "uplinks", group->gbps_below, ratio);
	} else {
		say(&out.evidence, "No other link could take a share of this link's traffic. ");
		ratio = ceil(fmax(fmax(ratio, 2), link->busy / link_span(run, link) *
		                                          usage->elapsed / usage->ideal));
	}
	say(&out.evidence, "This link, of %g Gb/s, was busy for %s.", link->configured_gbps,
	    of_link(run, link, link->busy).text);
	if (group->down_count)
		say(&out.advice, "Repair the links that are down: " NO_FAULTS ".");
	else
		advise_faster_links(&out.advice, run, link, link->configured_gbps * ratio);
	return out;
}

struct explanation explain_shared_receiver(const struct run_evidence *run,
                                           const struct finding *finding)
{
	const struct spread *receiving = &finding->usage.receiving;
	const struct link_load *link = finding->bottleneck;
	bool sees_link = link && link->test_port != NO_INDEX;
	struct explanation out = {.place = sees_link ? link_place(link)
	                                             : test_port_place(run->plan, receiving->at)};

	say(&out.evidence,
	    "Several senders share the line into this test port, which was busy for %s.",
	    sees_link ? of_link(run, link, link->busy).text
	              : of_elapsed(finding, receiving->most).text);
	say(&out.advice,
	    "Send less to this port: move some of the traffic elsewhere, or limit its rate.");
	return out;
}

struct explanation explain_unseen_queue(const struct run_evidence *run,
                                        const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct delay_stats *rtt = &usage->totals.source.rtt;
	struct explanation out = {.place = waiting_place(run, usage, &usage->queued)};

	say(&out.evidence,
	    "Round trips grew from %s to %s, so frames queued on the way. The tester cannot see "
	    "where.",
	    duration((double)rtt->min).text, duration((double)rtt->max).text);
	say(&out.advice, "Look for the full link in the switch's counters. If parallel links are "
	                 "idle, give each pair more QPs: `--qps 16`.");
	return out;
}

struct explanation explain_hash_collision(const struct run_evidence *run,
                                          const struct finding *finding)
{
	const struct link_load *link = finding->bottleneck;
	const struct link_group *group = &run->network->busiest_group;
	const struct fabric_settings *fabric = fabric_of(run);
	double load = link->bytes * group->count / group->bytes;
	struct explanation out = {.place = link_place(link)};

	if (load > 1 + EVEN_LOAD)
		say(&out.evidence,
		    "The link carried %.2f times the mean load of the %u links that could share "
		    "its "
		    "traffic",
		    load, group->count);
	else
		say(&out.evidence,
		    "Flows met on this link at times when others of the %u parallel links had room",
		    group->count);
	say(&out.evidence, ", and its queue reached %.0f kB.", link->peak_queue_bytes / 1e3);
	if (fabric->hash == HASH_POLARISED)
		say(&out.evidence, " All switches hash alike.");
	if (fabric->balance == BALANCE_SPRAY)
		say(&out.advice,
		    "Spraying cannot even out paths of unequal capacity: give them equal links.");
	else
		say(&out.advice,
		    "Spread each QP over all paths, with `--set fabric.balance=spray` "
		    "and " REORDERING_SETTING
		    ". Or give each pair more QPs, or let the NICs spray with --transport mrc.");
	return out;
}

/* As the user wrote it, unless the config gave the port settings of its own. */
static const char *cc_name(const struct run_evidence *run, const struct cc_choice *cc)
{
	const struct testbed *testbed = run->options->testbed;
	struct cc_choice chosen;
	bool is_chosen = testbed_choose_cc(testbed, run->plan->cc, &chosen, NULL) &&
	                 chosen.algorithm == cc->algorithm;

	for (size_t i = 0; is_chosen && i < G_N_ELEMENTS(cc->params); i++)
		is_chosen = chosen.params[i] == cc->params[i];
	return is_chosen ? run->plan->cc ?: testbed->cc : cc->algorithm->name;
}

struct explanation explain_throttling(const struct run_evidence *run, const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct link_load *link = finding->bottleneck;
	const struct nic_port_settings *port =
		port_settings(run, qp_map_port(run->qp_map, usage->throttled.at));
	const char *name = cc_name(run, &port->roce.cc);
	bool is_dcqcn = port->roce.cc.algorithm == &dcqcn_algorithm;
	struct explanation out = {.place = link ? link_place(link)
	                                        : qp_place(run, usage->throttled.at)};

	say(&out.evidence, "%s held a QP back for %s", name,
	    of_elapsed(finding, usage->throttled.most).text);
	if (usage->totals.source.cnp_rx)
		say(&out.evidence, ", after %s in all",
		    counted(usage->totals.source.cnp_rx, "CNP").text);
	if (link)
		say(&out.evidence, ", while this link stood idle for %s.",
		    of_link(run, link, link_span(run, link) - link->busy).text);
	else if (fabric_of(run))
		say(&out.evidence, ", while no link was congested.");
	else
		say(&out.evidence, ". The tester cannot see whether a link was full meanwhile.");

	if (!is_dcqcn || g_str_equal(name, "dcqcn:scaled")) {
		say(&out.advice, "See what the network can carry with ");
		advise_cc(&out.advice, run, "none");
		say(&out.advice, ". Then %stune nic.cc_params.",
		    port->roce.cc.algorithm->on_cnp ? "raise the switch's ECN thresholds, or "
		                                    : "");
		return out;
	}
	if (port->line_rate_bps >= FAST_LINK_BPS)
		say(&out.evidence,
		    " DCQCN's rate recovers in small steps, which were chosen for slower links.");
	say(&out.advice, "Try ");
	advise_cc(&out.advice, run, "dcqcn:scaled");
	say(&out.advice, ", whose steps follow the line rate.");
	return out;
}

struct explanation explain_pausing_port(const struct run_evidence *run,
                                        const struct finding *finding)
{
	const struct link_load *link = finding->paused_link;
	struct explanation out = {.place = test_port_place(run->plan, link->test_port)};

	say(&out.evidence, "This test port sent %s, which stopped %s port %" PRId64 " for %s.",
	    counted(link->pause_frames_rx, "pause frame").text, link->switch_name, link->number,
	    of_link(run, link, link->paused).text);
	say(&out.advice, "Stop the flow of pause frames from this port. Against a pause storm that "
	                 "never ends, turn on the switch's watchdog, fabric.pfc.watchdog.");
	return out;
}

struct explanation explain_spreading_pauses(const struct run_evidence *run,
                                            const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct link_load *link = finding->bottleneck;
	bool at_link =
		link && link->paused / link_span(run, link) > usage->paused.most / usage->elapsed;
	uint32_t port = usage->paused.most > 0 ? usage->paused.at : usage->line.port;
	struct explanation out = {.place = at_link ? link_place(link)
	                                           : test_port_place(run->plan, port)};

	say(&out.evidence,
	    "This port was paused for %s. A pause also stops frames whose own path is free.",
	    at_link ? of_link(run, link, link->paused).text
	            : of_elapsed(finding, usage->paused.most).text);
	if (run->network->busiest_edge) {
		g_autofree char *source = link_place(run->network->busiest_edge);

		say(&out.evidence, " The busiest congested link to a test port was %s.", source);
	}
	if (!port_settings(run, port)->roce.cc.sends_cnps) {
		say(&out.advice,
		    "Let congestion control slow the senders before queues pause them: ");
		advise_cc(&out.advice, run, "dcqcn:scaled");
		say(&out.advice, ".");
	} else if (!usage->totals.destination.ecn_ce_rx) {
		say(&out.advice, "No frame was marked: turn on the switch's ECN, with thresholds "
		                 "below the depth at which it pauses.");
	} else {
		say(&out.advice, "Lower the switch's ECN thresholds or raise its pause threshold, "
		                 "so that marks act first.");
	}
	return out;
}

/* The greatest probability of loss that any fault gives a link. */
static double fault_loss(const struct fabric_settings *fabric)
{
	double loss = 0;

	for (guint i = 0; i < fabric->faults->len; i++)
		loss = fmax(loss, g_array_index(fabric->faults, struct fault_settings, i).loss);
	return loss;
}

static void advise_on_loss(char **advice, const struct run_evidence *run, const struct usage *usage,
                           enum drop_reason reason)
{
	const struct fabric_settings *fabric = fabric_of(run);

	if (reason == DROP_IMPAIRMENT)
		say(advice, "Take the drop impairment out of the config.");
	else if (reason == DROP_TRIMMED)
		say(advice,
		    "RC discards a trimmed frame, and goes back to it as if it were lost. Turn "
		    "PFC on for this priority, or use a transport that repeats only that frame: "
		    "`--transport mrc`.");
	else if (!fabric)
		say(advice, "Look for drops in the switch's counters, and check that PFC is on for "
		            "this priority at both ends of each link.");
	else if (reason == DROP_LOSS && fabric->loss > fault_loss(fabric))
		say(advice, "Repair the links: `--set fabric.loss=0`.");
	else if (reason == DROP_LOSS && fabric->topology.file &&
	         topology_file_loss(fabric->topology.file) > fault_loss(fabric))
		say(advice, "Repair the links: set the error rates of the topology file to 0.");
	else if (reason == DROP_LOSS || reason == DROP_LINK_DOWN || reason == DROP_NO_ROUTE)
		say(advice, "Repair the link: " NO_FAULTS ".");
	else if (reason == DROP_HEADROOM)
		say(advice, "Raise fabric.pfc.headroom_bytes to a round trip of the link, or leave "
		            "it to its default.");
	else if (reason == DROP_BUFFER_FULL && !usage->operation)
		say(advice, "Offer this port no more than it can send, or turn PFC on for the "
		            "flows' priority.");
	else if (reason == DROP_BUFFER_FULL)
		say(advice,
		    "Turn PFC on for this priority. Or give the switch room for the burst: `--set "
		    "fabric.buffer_bytes=%.0f`.",
		    ample_buffer_bytes(fabric));
	else
		say(advice, "See the drops table for each place and reason.");
}

struct explanation explain_lost_frames(const struct run_evidence *run,
                                       const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct qp_source_counters *sent = &usage->totals.source;
	const struct drop_site *site = &run->network->worst_drops[DROPS_IN_NETWORK];
	struct explanation out = {.place = site->frames
	                                           ? g_strdup(site->place)
	                                           : waiting_place(run, usage, &usage->recovering)};

	if (site->frames && site->reason == DROP_TRIMMED)
		say(&out.evidence, "Of %s trimmed or dropped, %" PRIu64 " %s.",
		    counted(run->network->drops[DROPS_IN_NETWORK], "frame").text, site->frames,
		    site->port == NO_INDEX ? "were trimmed here" : "arrived here trimmed");
	else if (site->frames)
		say(&out.evidence,
		    "Of %s lost, %" PRIu64 " were dropped here, for the reason %s (%s).",
		    counted(run->network->drops[DROPS_IN_NETWORK], "frame").text, site->frames,
		    drops_row_of(NULL, site->reason, 0).reason, drop_meaning(site->reason));
	else if (usage->frames_missing)
		say(&out.evidence, "%s never arrived.",
		    counted(usage->frames_missing, "frame").text);
	else
		say(&out.evidence, "Frames went unanswered.");
	if (sent->frames_tx)
		say(&out.evidence, " Senders sent %s again, and waited for %s.",
		    counted(sent->frames_retx, "frame").text,
		    counted(sent->timeouts, "time-out").text);
	advise_on_loss(&out.advice, run, usage, site->frames ? site->reason : DROP_REASON_COUNT);
	return out;
}

struct explanation explain_reordered_frames(const struct run_evidence *run,
                                            const struct finding *finding)
{
	static const char *const reasons[] = {
		[BALANCE_ECMP] = "",
		[BALANCE_FLOWLET] = " as flowlets changed paths",
		[BALANCE_SPRAY] = " as the switches sprayed them",
	};
	const struct usage *usage = &finding->usage;
	enum balance balance = fabric_of(run) ? fabric_of(run)->balance : BALANCE_ECMP;
	uint32_t port = qp_map_port(run->qp_map, usage->out_of_order.at);
	bool reorders = port_settings(run, port)->roce.rx_reordering;
	struct explanation out = {.place = test_port_place(run->plan, port)};

	say(&out.evidence, "%s came out of order%s, and %" PRIu64 " never came. ",
	    counted(usage->totals.destination.reordered_rx, "frame").text, reasons[balance],
	    usage->frames_missing);
	say(&out.evidence, "The receivers %s, so senders sent %s again.",
	    reorders ? "can keep only a limited number of early frames" : "cannot reorder",
	    counted(usage->totals.source.frames_retx, "frame").text);
	if (!reorders)
		say(&out.advice,
		    "Let receivers keep frames that come early: " REORDERING_SETTING ".");
	else if (balance != BALANCE_ECMP)
		say(&out.advice, "The paths differ too much to share a QP. Keep each on one: "
		                 "`--set fabric.balance=ecmp`.");
	else
		say(&out.advice, "Keep the frames of each QP on one path.");
	return out;
}
