/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explain_network.h"

#define REORDERING_SETTING "`--rx-reordering` (enable_rx_reordering in a config)"

static char *faster_links_advice(const struct run_evidence *run, const struct link_load *link,
                                 double factor)
{
	const struct topology_settings *topology = &fabric_of(run)->topology;
	bool is_core = topology->clos.core_gbps && MAX(link->tier, link->peer_tier) == 3;

	if (topology->kind == TOPOLOGY_GRAPH)
		return g_strdup_printf(
			"Add links beside it in fabric.topology.links, or raise its speed_gbps "
			"to %.0f.",
			link->gbps * factor);
	if (topology->clos.oversubscription && !is_core)
		return g_strdup_printf("Give the switches more uplink bandwidth: `--set "
		                       "fabric.topology.oversubscription=1`.");
	return g_strdup_printf("Add links, or make them faster: `--set fabric.topology.%s=%.0f`.",
	                       is_core ? "core_gbps" : "link_gbps", link->gbps * factor);
}

struct explanation explain_thin_links(const struct run_evidence *run, const struct finding *finding)
{
	const struct link_load *link = finding->bottleneck;
	const struct link_group *group = &run->network->busiest_group;
	const struct usage *usage = &finding->usage;
	double busy = percent(link->busy, run->span), ratio = group->gbps_below / group->gbps;
	struct explanation out = {link_place(link), .advice = NULL};

	if (link->gbps < group->fastest_gbps) {
		out.evidence = g_strdup_printf(
			"The link runs at %g Gb/s, beside others of %g Gb/s, and was "
			"busy %.0f%% of the time.",
			link->gbps, group->fastest_gbps, busy);
	} else if (ratio > 1) {
		out.evidence = g_strdup_printf(
			"%s has %g Gb/s of uplinks%s for %g Gb/s below it, which is "
			"%.3g:1. This link was busy %.0f%% of the time.",
			group->switch_name, group->gbps,
			group->down_count ? " that are still up," : "", group->gbps_below, ratio,
			busy);
	} else {
		out.evidence = g_strdup_printf(
			"The link was busy %.0f%% of the time at %g Gb/s, and no other "
			"link could take a share of its traffic.",
			busy, link->gbps);
		ratio = ceil(fmax(link->busy / run->span * usage->elapsed / usage->ideal, 2));
	}
	if ((link->gbps < group->fastest_gbps || group->down_count) && fabric_of(run)->faults->len)
		out.advice = g_strdup_printf(
			"Repair the link that is slow or down: `--set fabric.faults=[]`.");
	else
		out.advice = faster_links_advice(run, link,
		                                 fmax(ratio, group->fastest_gbps / link->gbps));
	return out;
}

struct explanation explain_shared_receiver(const struct run_evidence *run,
                                           const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct link_load *link = finding->bottleneck;

	return (struct explanation){
		link ? link_place(link) : port_place(run, usage->receiving.at),
		g_strdup_printf("Several senders share the line into this test port, which was "
	                        "busy %.0f%% of "
	                        "the time.",
	                        link ? percent(link->busy, run->span)
	                             : of_job(finding, usage->receiving.most)),
		g_strdup_printf("Send less to this port: move the other senders' traffic "
	                        "elsewhere, or limit "
	                        "its rate."),
	};
}

struct explanation explain_unseen_queue(const struct run_evidence *run,
                                        const struct finding *finding)
{
	const struct usage *usage = &finding->usage;

	return (struct explanation){
		waiting_place(run, usage, &usage->queued),
		g_strdup_printf(
			"Round trips grew from %s to %s with no pause or CNP to match, so frames "
			"queued on the way. The tester cannot see where.",
			time_text((double)usage->totals.source.rtt.min).text,
			time_text((double)usage->totals.source.rtt.max).text),
		g_strdup_printf(
			"Look for the full link in the switch's counters. If others beside it are "
			"idle, try `--qps 16`."),
	};
}

struct explanation explain_hash_collision(const struct run_evidence *run,
                                          const struct finding *finding)
{
	const struct link_load *link = finding->bottleneck;
	const struct link_group *group = &run->network->busiest_group;
	const struct fabric_settings *fabric = fabric_of(run);

	return (struct explanation){
		link_place(link),
		g_strdup_printf(
			"The link carried %.2f times the mean load of the %u that could share its "
			"traffic, and its queue reached %.0f kB.%s",
			link->bytes * group->count / group->bytes, group->count,
			link->peak_queue_bytes / 1e3,
			fabric->hash == HASH_POLARISED ? " All switches hash alike." : ""),
		fabric->balance == BALANCE_SPRAY
			? g_strdup_printf(
				  "Spraying cannot even out paths of unequal capacity: give them "
				  "equal links.")
			: g_strdup_printf(
				  "Spread each QP over all paths, with `--set "
				  "fabric.balance=spray` "
				  "and " REORDERING_SETTING
				  ". Or give the hash more flows, with more QPs for each pair."),
	};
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
	const struct cc_choice *cc =
		&port_settings(run, qp_map_port(run->qp_map, usage->throttled.at))->roce.cc;
	const char *name = cc_name(run, cc);
	bool is_dcqcn = g_str_equal(cc->algorithm->name, "dcqcn");
	bool has_fixed_steps = is_dcqcn && !g_str_equal(name, "dcqcn:scaled");
	g_autofree char *room =
		link ? g_strdup_printf(", while this link stood idle for %.0f%% of the time",
	                               100 - percent(link->busy, run->span))
		: fabric_of(run)
			? g_strdup_printf(", while no link was congested")
			: g_strdup_printf(
				  ". The tester cannot see whether a link was full meanwhile");

	return (struct explanation){
		link ? link_place(link) : qp_place(run, usage->throttled.at),
		g_strdup_printf(
			"%s held a QP back for %.0f%% of the time, after %" PRIu64
			" CNPs in all%s.%s",
			name, of_job(finding, usage->throttled.most), usage->totals.source.cnp_rx,
			room,
			has_fixed_steps
				? " Its rate recovers in small steps, which were chosen for "
				  "slower links."
				: ""),
		has_fixed_steps
			? g_strdup_printf(
				  "Try `--cc dcqcn:scaled`, whose steps follow the line rate.")
			: g_strdup_printf("Run with `--cc none` to see what the network can carry. "
	                                  "Then raise "
	                                  "the switch's ECN thresholds, or tune nic.cc_params."),
	};
}

struct explanation explain_pausing_port(const struct run_evidence *run,
                                        const struct finding *finding)
{
	const struct link_load *link = finding->paused_link;

	return (struct explanation){
		port_place(run, link->test_port),
		g_strdup_printf("It sent %" PRIu64 " pause frames, which stopped %s port %" PRId64
	                        " for %.0f%% of the time.",
	                        link->pause_frames_rx, link->switch_name, link->number,
	                        percent(link->paused, run->span)),
		g_strdup_printf(
			"Stop the flow of pause frames from this port. Against a storm that never "
			"lets up, turn on the switch's watchdog, fabric.pfc.watchdog."),
	};
}

struct explanation explain_spreading_pauses(const struct run_evidence *run,
                                            const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct link_load *link = finding->bottleneck, *edge = run->network->busiest_edge;
	bool at_link = link && link->paused / run->span > usage->paused.most / usage->elapsed;
	uint32_t port = usage->paused.most > 0 ? usage->paused.at : usage->line.port;
	g_autofree char *source = edge ? link_place(edge) : NULL;
	g_autofree char *origin =
		source ? g_strdup_printf(" The busiest congested link to a test port was %s.",
	                                 source)
		       : g_strdup_printf("%s", "");

	return (struct explanation){
		at_link ? link_place(link) : port_place(run, port),
		g_strdup_printf("It was paused for %.0f%% of the time, which also stops frames "
	                        "whose own way "
	                        "is free.%s",
	                        at_link ? percent(link->paused, run->span)
	                                : of_job(finding, usage->paused.most),
	                        origin),
		!port_settings(run, port)->roce.cc.sends_cnps
			? g_strdup_printf("Let congestion control slow the senders before queues "
	                                  "pause them: "
	                                  "`--cc dcqcn:scaled`.")
		: !usage->totals.destination.ecn_ce_rx
			? g_strdup_printf(
				  "No frame was marked: turn on the switch's ECN, with thresholds "
				  "below the depth at which it pauses.")
			: g_strdup_printf("Lower the switch's ECN thresholds or raise its pause "
	                                  "threshold, so "
	                                  "that marks act first."),
	};
}

static char *loss_advice(const struct run_evidence *run, const struct usage *usage,
                         enum drop_reason reason)
{
	const struct fabric_settings *fabric = fabric_of(run);

	if (reason == DROP_IMPAIRMENT)
		return g_strdup_printf("Take the drop impairment out of the config.");
	if (!fabric)
		return g_strdup_printf(
			"Look for drops in the switch's counters, and check that PFC is on for "
			"this priority at both ends of each link.");
	if (reason == DROP_LOSS && fabric->loss > 0)
		return g_strdup_printf("Repair the links: `--set fabric.loss=0`.");
	if (reason == DROP_LOSS || reason == DROP_LINK_DOWN || reason == DROP_NO_ROUTE)
		return g_strdup_printf("Repair the link: `--set fabric.faults=[]`.");
	if (reason == DROP_HEADROOM)
		return g_strdup_printf(
			"Raise fabric.pfc.headroom_bytes to a round trip of the link, or leave "
			"it to its default.");
	if (reason == DROP_BUFFER_FULL && usage->lost_frames > 0)
		return g_strdup_printf(
			"Offer less to this port than it can send, or turn PFC on for the "
			"flows' priority.");
	if (reason == DROP_BUFFER_FULL)
		return g_strdup_printf(
			"Turn PFC on for this priority. Or give the switch room for the burst: "
			"`--set fabric.buffer_bytes=%.0f`.",
			fmax(4 * 64.0 * (1 << 20), fabric->buffer_bytes == BYTES_BY_SPEED
		                                           ? 0
		                                           : 4 * (double)fabric->buffer_bytes));
	return g_strdup_printf("See the drops table for each place and reason.");
}

struct explanation explain_lost_frames(const struct run_evidence *run,
                                       const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct qp_source_counters *sent = &usage->totals.source;
	const struct drop_site *site = &run->network->worst_drops[DROPS_IN_NETWORK];
	g_autofree char *drops =
		site->frames ? g_strdup_printf("%" PRIu64 " frames were dropped, %" PRIu64
	                                       " of them here as %s (%s).",
	                                       run->network->drops[DROPS_IN_NETWORK], site->frames,
	                                       drops_row_of(NULL, site->reason, 0).reason,
	                                       drop_meaning(site->reason))
		: usage->frames_missing
			? g_strdup_printf("%" PRIu64 " frames were sent and never arrived.",
	                                  usage->frames_missing)
			: g_strdup_printf("Frames went unanswered.");

	return (struct explanation){
		site->frames ? g_strdup(site->place)
			     : waiting_place(run, usage, &usage->recovering),
		sent->frames_tx ? g_strdup_printf("%s Senders sent %" PRIu64
	                                          " again, and waited for %" PRIu64 " time-outs.",
	                                          drops, sent->frames_retx, sent->timeouts)
				: g_strdup(drops),
		loss_advice(run, usage, site->frames ? site->reason : DROP_REASON_COUNT),
	};
}

struct explanation explain_reordered_frames(const struct run_evidence *run,
                                            const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct fabric_settings *fabric = fabric_of(run);
	uint32_t port = qp_map_port(run->qp_map, usage->out_of_order.at);
	bool reorders = port_settings(run, port)->roce.rx_reordering;

	return (struct explanation){
		port_place(run, port),
		g_strdup_printf("%" PRIu64 " frames came out of order%s, where %" PRIu64
	                        " were lost. The receivers %s, so senders sent %" PRIu64 " again.",
	                        usage->totals.destination.reordered_rx,
	                        !fabric || fabric->balance == BALANCE_ECMP ? ""
	                        : fabric->balance == BALANCE_SPRAY ? " as the switches spray them"
	                                                           : " as flowlets changed paths",
	                        usage->frames_missing,
	                        reorders ? "keep only so many that come early" : "cannot reorder",
	                        usage->totals.source.frames_retx),
		!reorders ? g_strdup_printf(
				    "Let receivers keep frames that come early: " REORDERING_SETTING
				    ".")
		: fabric && fabric->balance != BALANCE_ECMP
			? g_strdup_printf("The paths differ too much to share a QP. Keep each on "
	                                  "one: `--set "
	                                  "fabric.balance=ecmp`.")
			: g_strdup_printf("Keep the frames of each QP on one path."),
	};
}
