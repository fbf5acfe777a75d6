/* SPDX-License-Identifier: BSD-3-Clause */
/* For each way of losing time: where it happened, what shows it, and what to try. */

#include "record/diagnosis/explain.h"

#include <inttypes.h>

#include "base/units.h"

#define REORDERING_SETTING "`--rx-reordering` (enable_rx_reordering in a config)"
#define USUAL_MESSAGE_BYTES (128 << 10)
#define LONG_LINK_DELAY (2 * PS_PER_US)

static double percent(double part, double whole)
{
	return whole > 0 ? fmin(100 * part / whole, 100) : 0;
}

static double of_job(const struct finding *finding, double time)
{
	return percent(time, finding->usage.elapsed);
}

static struct quantity_text time_text(double ps)
{
	struct quantity_text time;

	if (ps >= PS_PER_MS)
		g_snprintf(time.text, sizeof(time.text), "%.1f ms", ps / PS_PER_MS);
	else
		g_snprintf(time.text, sizeof(time.text), "%.1f us", ps / PS_PER_US);
	return time;
}

static char *port_place(const struct run_evidence *run, uint32_t port)
{
	return test_port_place(run->plan, port);
}

static char *link_place(const struct link_load *link)
{
	return g_strdup_printf("%s port %" PRId64 " to %s", link->switch_name, link->number,
	                       link->peer);
}

static char *qp_place(const struct run_evidence *run, uint32_t qp)
{
	g_autofree char *name = qp_map_describe(run->qp_map, qp);

	return g_strdup_printf("test port %s, %s",
	                       run->plan->ports[qp_map_port(run->qp_map, qp)].name, name);
}

/* The QP that waited longest in some way; or, if none did, the job's busiest port. */
static char *waiting_place(const struct run_evidence *run, const struct usage *usage,
                           const struct spread *waits)
{
	return waits->most > 0 ? qp_place(run, waits->at) : port_place(run, usage->line.port);
}

static const struct nic_port_settings *port_settings(const struct run_evidence *run, uint32_t port)
{
	return &run->plan->ports[port].settings;
}

/* NULL on real ports. */
static const struct fabric_settings *fabric_of(const struct run_evidence *run)
{
	return run->options->testbed->devices ? NULL : run->options->testbed->fabric;
}

static const struct communicator *communicator(const struct run_evidence *run,
                                               const struct usage *usage)
{
	return communicator_of(&run->plan->workload, usage->operation);
}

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

static struct explanation thin_links(const struct run_evidence *run, const struct finding *finding)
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

static struct explanation shared_receiver(const struct run_evidence *run,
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

static struct explanation shared_sender(const struct run_evidence *run,
                                        const struct finding *finding)
{
	const struct spread *crowded_out = &finding->usage.crowded_out;

	return (struct explanation){
		port_place(run, crowded_out->at),
		g_strdup_printf("For %.0f%% of the time a QP was ready, and waited while the port "
	                        "sent other "
	                        "traffic.",
	                        of_job(finding, crowded_out->most)),
		g_strdup_printf(
			"Move the other traffic, such as a background flow or another group, to a "
			"port of its own."),
	};
}

static struct explanation slow_interconnect(const struct run_evidence *run,
                                            const struct finding *finding)
{
	return (struct explanation){
		g_strdup_printf("the hosts' interconnect"),
		g_strdup_printf("Copies inside the hosts, at %g Gb/s, took %.0f%% of the time.",
	                        run->plan->workload.interconnect_bps / 1e9,
	                        of_job(finding, finding->usage.interconnect)),
		g_strdup_printf(
			"Raise the interconnect's bandwidth in the config, or choose an algorithm "
			"that copies less."),
	};
}

static struct explanation unseen_queue(const struct run_evidence *run,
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

static struct explanation hash_collision(const struct run_evidence *run,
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

static struct explanation throttling(const struct run_evidence *run, const struct finding *finding)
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

static struct explanation pausing_port(const struct run_evidence *run,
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

static struct explanation spreading_pauses(const struct run_evidence *run,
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

static struct explanation lost_frames(const struct run_evidence *run, const struct finding *finding)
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

static struct explanation reordered_frames(const struct run_evidence *run,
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

static struct explanation slow_drain(const struct run_evidence *run, const struct finding *finding)
{
	const struct testbed *testbed = run->options->testbed;
	uint32_t port = finding->usage.draining.at, index = 0;
	const struct nic_port_settings *settings = port_settings(run, port);

	while (index + 1 < testbed->slow_receiver_count &&
	       !g_str_equal(testbed->slow_receivers[index].location,
	                    run->plan->ports[port].location))
		index++;
	return (struct explanation){
		port_place(run, port),
		g_strdup_printf("It drains %g Gb/s from a line of %g Gb/s, and needed %.0f%% of "
	                        "the time to "
	                        "do so. Its buffer dropped %" PRIu64 " frames.",
	                        settings->slow_receiver.drain_bps / 1e9,
	                        settings->line_rate_bps / 1e9,
	                        of_job(finding, finding->usage.draining.most),
	                        run->network->drops[DROPS_AT_SLOW_RECEIVER]),
		g_strdup_printf(
			"Let the receiver keep up: `--set nic.slow_receivers[%u].drain_gbps=%g`.",
			index, settings->line_rate_bps / 1e9),
	};
}

static struct explanation slow_credits(const struct run_evidence *run,
                                       const struct finding *finding)
{
	const struct credits *credits = &communicator(run, &finding->usage)->credits;

	return (struct explanation){
		port_place(run, finding->usage.line.port),
		g_strdup_printf("Senders waited for credits for %.0f%% of the time, as receivers "
	                        "compute on "
	                        "each batch before they free one of their %u buffers.",
	                        of_job(finding, finding->worst_time), credits->window),
		g_strdup_printf(
			"In the config's flow control, widen the window of credits or shorten the "
			"compute delay."),
	};
}

static struct explanation receiver_not_ready(const struct run_evidence *run,
                                             const struct finding *finding)
{
	const struct usage *usage = &finding->usage;

	return (struct explanation){
		qp_place(run, usage->not_ready.at),
		g_strdup_printf("The peer answered with %" PRIu64
	                        " RNR NAKs, after which the QP waited for %.0f%% of the time.",
	                        usage->totals.source.nack_rnr_rx,
	                        of_job(finding, usage->not_ready.most)),
		g_strdup_printf("Have the peer post more receives, or post them sooner."),
	};
}

static struct explanation small_messages(const struct run_evidence *run,
                                         const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct qp_source_counters *sent = &usage->totals.source;
	double message_bytes = (double)sent->bytes_tx / (double)MAX(sent->messages_sent, 1);
	uint32_t largest = communicator(run, usage)->transport.message_bytes;
	const struct roce_settings *roce = &port_settings(run, usage->line.port)->roce;

	return (struct explanation){
		port_place(run, usage->line.port),
		g_strdup_printf(
			"Frames that were not full and their ACKs took %.0f%% more of the line "
			"than "
			"full frames would. A message was %.0f bytes on the wire, and there was an "
			"ACK for every %.3g frames.",
			100 * (usage->line.first / usage->line.payload - 1), message_bytes,
			(double)sent->frames_tx / (double)MAX(sent->ack_rx, 1)),
		sent->ack_rx > 2 * sent->messages_sent && roce->ack_request_interval
			? g_strdup_printf(
				  "Ask for fewer ACKs: raise ack_request_interval in the config.")
		: largest < USUAL_MESSAGE_BYTES
			? g_strdup_printf("Send larger messages: `--message-size 128K`.")
			: g_strdup_printf("Move more data at once: `-b %s`.",
	                                  size_text(16 * usage->data_size).text),
	};
}

static struct explanation extra_copies(const struct run_evidence *run,
                                       const struct finding *finding)
{
	const struct usage *usage = &finding->usage;

	return (struct explanation){
		port_place(run, usage->line.port),
		g_strdup_printf(
			"%s makes this port %s %.3g times the bytes that bus bandwidth counts.",
			algorithm_get(usage->operation->algorithm)->name,
			usage->line.inbound ? "receive" : "send",
			usage->line.payload / usage->ideal),
		g_strdup_printf("The network is not at fault. Choose an algorithm that loads all "
	                        "ports alike, "
	                        "such as a ring, or use fewer ranks."),
	};
}

static struct explanation round_trips(const struct run_evidence *run, const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct fabric_settings *fabric = fabric_of(run);
	struct explanation out = {
		waiting_place(run, usage, &usage->round_trips),
		g_strdup_printf(
			"Lines stood idle while senders waited for ACKs and for one another's "
			"steps. A round trip took at least %s.",
			time_text((double)usage->totals.source.rtt.min).text),
		.advice = NULL,
	};

	if (fabric && fabric->link_delay >= LONG_LINK_DELAY)
		out.advice = g_strdup_printf("Move more data at once, or shorten the links: `--set "
		                             "fabric.link_delay_ns=500`.");
	else if (usage->operation)
		out.advice = g_strdup_printf(
			"Choose an algorithm with fewer steps, or move more data at once: `-b %s`.",
			size_text(8 * usage->data_size).text);
	else
		out.advice = g_strdup_printf("Send more messages, or larger ones.");
	return out;
}

static struct explanation early_timeouts(const struct run_evidence *run,
                                         const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	double timeout = (double)port_settings(run, usage->line.port)->roce.retransmit_timeout;

	return (struct explanation){
		waiting_place(run, usage, &usage->recovering),
		g_strdup_printf(
			"Frames took longer than the time-out of %s, so senders timed out %" PRIu64
			" times and sent %" PRIu64 " again, where %" PRIu64 " were lost.",
			time_text(timeout).text, usage->totals.source.timeouts,
			usage->totals.source.frames_retx, usage->frames_missing),
		g_strdup_printf("Wait longer before sending again: `--timeout %.0fms`.",
	                        fmin(ceil(16 * timeout / PS_PER_MS), 5000)),
	};
}

static struct explanation unshaped(const struct run_evidence *run, const struct finding *finding)
{
	return (struct explanation){
		port_place(run, finding->usage.line.port),
		g_strdup_printf(
			"The run was unshaped, so the processor or the device was the limit."),
		g_strdup_printf("To measure the network, leave out --unshaped."),
	};
}

#define TESTER_ADVICE \
	"Give the ports more cores in the testbed, or lower the line rate with --speed."

static struct explanation slow_generator(const struct run_evidence *run,
                                         const struct finding *finding)
{
	const struct usage *usage = &finding->usage;

	return (struct explanation){
		port_place(run,
	                   usage->crowded_out.most > 0 ? usage->crowded_out.at : usage->line.port),
		g_strdup_printf(
			"A poll core fell behind: QPs were ready and not served for %.0f%% of the "
			"time, and ranks began late for %.0f%%. These figures do not show what the "
			"network can do.",
			of_job(finding, usage->crowded_out.most), of_job(finding, usage->late)),
		g_strdup_printf(TESTER_ADVICE),
	};
}

static struct explanation tester_drops(const struct run_evidence *run,
                                       const struct finding *finding G_GNUC_UNUSED)
{
	const struct drop_site *site = &run->network->worst_drops[DROPS_IN_TESTER];

	return (struct explanation){
		g_strdup(site->place),
		g_strdup_printf("The tester itself dropped %" PRIu64 " frames, %" PRIu64
	                        " of them here, as %s.",
	                        run->network->drops[DROPS_IN_TESTER], site->frames,
	                        drop_meaning(site->reason)),
		g_strdup_printf(TESTER_ADVICE),
	};
}

static const struct {
	const char *cause;
	struct explanation (*explain)(const struct run_evidence *run,
	                              const struct finding *finding);
} mechanisms[MECHANISMS] = {
	[THIN_LINKS] = {"oversubscription", thin_links},
	[SHARED_RECEIVER] = {"oversubscription", shared_receiver},
	[SHARED_SENDER] = {"oversubscription", shared_sender},
	[SLOW_INTERCONNECT] = {"oversubscription", slow_interconnect},
	[UNSEEN_QUEUE] = {"oversubscription", unseen_queue},
	[HASH_COLLISION] = {"collision", hash_collision},
	[THROTTLING] = {"congestion_control", throttling},
	[PAUSING_PORT] = {"pause", pausing_port},
	[SPREADING_PAUSES] = {"pause", spreading_pauses},
	[LOST_FRAMES] = {"loss", lost_frames},
	[REORDERED_FRAMES] = {"reordering", reordered_frames},
	[SLOW_DRAIN] = {"slow_receiver", slow_drain},
	[SLOW_CREDITS] = {"slow_receiver", slow_credits},
	[RECEIVER_NOT_READY] = {"slow_receiver", receiver_not_ready},
	[SMALL_MESSAGES] = {"overhead", small_messages},
	[EXTRA_COPIES] = {"overhead", extra_copies},
	[ROUND_TRIPS] = {"latency", round_trips},
	[EARLY_TIMEOUTS] = {"latency", early_timeouts},
	[UNSHAPED] = {"tester", unshaped},
	[SLOW_GENERATOR] = {"tester", slow_generator},
	[TESTER_DROPS] = {"tester", tester_drops},
};

const char *mechanism_cause(enum mechanism mechanism)
{
	return mechanisms[mechanism].cause;
}

struct explanation explain(const struct run_evidence *run, enum mechanism mechanism,
                           const struct finding *finding)
{
	return mechanisms[mechanism].explain(run, finding);
}
