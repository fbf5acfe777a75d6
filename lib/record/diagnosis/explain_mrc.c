/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explain_mrc.h"

#include "record/qp_totals.h"
#include "roce/cc/algorithms.h"

#define USUAL_EVS 64
#define USUAL_SACK_BYTES 16384
#define USUAL_WINDOW_BDP 1.5
#define DEEPER_QUEUE 4

/* Ultra Ethernet's ECN thresholds, as shares of the depth at which a queue trims. */
#define FIRST_MARK_SHARE 0.2
#define ALL_MARKED_SHARE 0.8

static const struct roce_settings *roce_of(const struct run_evidence *run,
                                           const struct finding *finding)
{
	return &port_settings(run, finding->usage.line.port)->roce;
}

/* A plug-in may have the same name, and other parameters. */
static bool uses_nscc(const struct roce_settings *roce)
{
	return roce->cc.algorithm == &nscc_algorithm;
}

static double cc_param(const struct cc_choice *cc, const char *name)
{
	size_t i = 0;

	while (!g_str_equal(cc->algorithm->params[i].name, name))
		i++;
	return cc->params[i];
}

static char **afresh(char **text)
{
	g_clear_pointer(text, g_free);
	return text;
}

static void advise_nscc(char **advice, const struct run_evidence *run)
{
	say(advice, "Use the congestion control that MRC was made for: ");
	advise_cc(advice, run, "nscc");
	say(advice, ".");
}

static void tell_of_trims(char **evidence, const struct link_load *link)
{
	if (link && link->trims)
		say(evidence, " The link's queue trimmed %s.", counted(link->trims, "frame").text);
}

static void tell_of_paths_left(char **evidence, const struct usage *usage)
{
	const struct qp_source_counters *sent = &usage->totals.source;

	if (sent->paths_left)
		say(evidence, " QPs left a path %s, and sent %s.",
		    counted(sent->paths_left, "time").text, counted(sent->probes_tx, "probe").text);
}

/* The load of a dead link has spread over the others, so the busiest of them is not the place. */
void revise_thin_links(const struct run_evidence *run, const struct finding *finding,
                       struct explanation *words)
{
	const struct link_group *group = &run->network->busiest_group;

	if (!group->first_down) {
		tell_of_trims(&words->evidence, finding->bottleneck);
		return;
	}
	say(afresh(&words->evidence),
	    "This link is down, which leaves %u of the %u links that shared its traffic. The "
	    "busiest of "
	    "those, %s, was busy for %s.",
	    group->count, group->count + group->down_count, words->place,
	    of_link(run, finding->bottleneck, finding->bottleneck->busy).text);
	tell_of_paths_left(&words->evidence, &finding->usage);
	*afresh(&words->place) = link_place(group->first_down);
}

void revise_slow_link(const struct run_evidence *run G_GNUC_UNUSED, const struct finding *finding,
                      struct explanation *words)
{
	tell_of_trims(&words->evidence, finding->bottleneck);
}

void revise_unseen_queue(const struct run_evidence *run G_GNUC_UNUSED,
                         const struct finding *finding G_GNUC_UNUSED, struct explanation *words)
{
	say(afresh(&words->advice), "Look for the full link in the switch's counters. If parallel "
	                            "links are idle, check that the switch hashes the UDP "
	                            "source port, and raise nic.mrc.evs.");
}

static uint32_t allowed_evs(const struct mrc_settings *mrc)
{
	uint32_t count = 0;

	for (uint32_t ev = 0; ev < mrc->evs; ev++)
		count += !mrc->denied[ev];
	return count;
}

void revise_hash_collision(const struct run_evidence *run, const struct finding *finding,
                           struct explanation *words)
{
	const struct mrc_settings *mrc = roce_of(run, finding)->mrc;
	uint32_t evs = allowed_evs(mrc);

	tell_of_trims(&words->evidence, finding->bottleneck);
	if (fabric_of(run)->balance == BALANCE_SPRAY)
		return;
	afresh(&words->advice);
	if (mrc->paths == PATHS_SINGLE) {
		say(&words->evidence, " Each QP kept to a single path.");
		say(&words->advice, "Let each QP use all paths: `--set nic.mrc.paths=bitmap`.");
		return;
	}
	say(&words->evidence, " Each QP had %s.", counted(evs, "entropy value").text);
	if (fabric_of(run)->hash == HASH_POLARISED)
		say(&words->advice, "No entropy reaches the links that such a hash leaves out: "
		                    "`--set fabric.hash=per_switch`.");
	else if (2 * evs <= mrc->evs)
		say(&words->advice, "Allow more entropy values: `--set nic.mrc.denied_evs=[]`.");
	else if (mrc->evs < USUAL_EVS)
		say(&words->advice, "Give each QP more entropy values: `--set nic.mrc.evs=%d`.",
		    MRC_MAX_EVS);
	else
		say(&words->advice, "A hash never spreads entropy values quite evenly. Let the "
		                    "switches spread the frames: "
		                    "`--set fabric.balance=spray`.");
}

static uint64_t configured_trim_depth(const struct trim_settings *trim,
                                      const struct link_load *link)
{
	return link->test_port != NO_INDEX ? trim->last_hop_at_bytes : trim->at_bytes;
}

/* Of a port that trimmed. Its share of the buffer may have ended its queue sooner. */
static double trim_depth(const struct run_evidence *run, const struct link_load *link)
{
	return fmin((double)configured_trim_depth(&fabric_of(run)->trim, link),
	            link->peak_queue_bytes);
}

static void advise_marks(const struct run_evidence *run, const struct link_load *link, double depth,
                         struct explanation *words)
{
	say(&words->evidence,
	    " The port trims at %.0f kB, before it marks any frame, so congestion control has no "
	    "warning.",
	    trim_depth(run, link) / 1e3);
	say(&words->advice,
	    "Mark frames before trimming them: `--set "
	    "fabric.ecn='{\"kmin_bytes\":%.0f,\"kmax_bytes\":%.0f,\"pmax\":1}'`.",
	    floor(FIRST_MARK_SHARE * depth), ceil(ALL_MARKED_SHARE * depth));
}

static void advise_on_trims(const struct run_evidence *run, const struct roce_settings *roce,
                            const struct link_load *link, struct explanation *words)
{
	if (!uses_nscc(roce)) {
		advise_nscc(&words->advice, run);
		return;
	}
	if (!link) {
		say(&words->advice,
		    "Find the port that trims in the switch's counters. Set its ECN "
		    "thresholds to about 0.2 and 0.8 of the depth at which it trims.");
		return;
	}

	const struct trim_settings *trim = &fabric_of(run)->trim;
	double bdp_bytes = link->configured_gbps / 8 * (double)roce->idle_rtt / PS_PER_NS;
	double depth = trim_depth(run, link);

	/* NSCC aims for a queue of nearly one bandwidth-delay product. */
	if (link->marks || depth < bdp_bytes) {
		bool has_own_depth =
			link->test_port != NO_INDEX && trim->last_hop_at_bytes != trim->at_bytes;
		bool lacks_buffer = depth < (double)configured_trim_depth(trim, link);

		depth = 1e4 * ceil(DEEPER_QUEUE * fmax(bdp_bytes, depth) / 1e4);
		say(&words->advice, "Give the queue more room: `--set fabric.%s=%.0f`.%s",
		    lacks_buffer    ? "buffer_bytes"
		    : has_own_depth ? "trim.last_hop_at_bytes"
		                    : "trim.at_bytes",
		    lacks_buffer ? ample_buffer_bytes(fabric_of(run)) : depth,
		    link->marks ? "" : " ");
	}
	if (!link->marks)
		advise_marks(run, link, depth, words);
}

static void advise_on_window(const struct roce_settings *roce, const struct usage *usage,
                             struct explanation *words)
{
	const struct qp_counters *totals = &usage->totals;
	double base_rtt = (double)roce->idle_rtt, least_rtt = (double)totals->source.rtt.min;
	double window = cc_param(&roce->cc, "max_window_bdp");
	double target = fmax(cc_param(&roce->cc, "target_delay_us") * PS_PER_US, base_rtt);
	double delay = (double)totals->source.rtt.sum_ns * PS_PER_NS /
	                       (double)MAX(totals->source.rtt.count, 1) -
	               least_rtt;
	bool heard_of_congestion =
		totals->destination.ecn_ce_rx || totals->destination.trimmed_rx || delay > target;

	if (least_rtt > USUAL_WINDOW_BDP * base_rtt) {
		say(&words->evidence,
		    " NSCC's window is sized for a round trip of %s, but the shortest took %s.",
		    duration(base_rtt).text, duration(least_rtt).text);
		say(&words->advice,
		    "Tell NSCC the real round trip: `--set nic.cc_params.base_rtt_us=%.0f`.",
		    ceil(least_rtt / PS_PER_US));
	} else if (window < 1 || !heard_of_congestion) {
		say(&words->evidence,
		    " NSCC's window is at most %g times the bandwidth-delay product.", window);
		say(&words->advice,
		    "Allow a larger window: `--set nic.cc_params.max_window_bdp=%g`.",
		    fmin(fmax(2 * window, USUAL_WINDOW_BDP), 1000));
	} else {
		say(&words->evidence,
		    " The senders saw %s and %s, and a mean delay of %s beyond the shortest round "
		    "trip.",
		    counted(totals->destination.ecn_ce_rx, "mark").text,
		    counted(totals->destination.trimmed_rx, "trim").text,
		    duration(fmax(delay, 0)).text);
		say(&words->advice,
		    "Let NSCC tolerate a longer delay: `--set nic.cc_params.target_delay_us=%.0f`. "
		    "Or "
		    "raise the switch's ECN thresholds.",
		    fmin(ceil(2 * fmax(target, delay) / PS_PER_US), 1e6));
	}
}

void revise_throttling(const struct run_evidence *run, const struct finding *finding,
                       struct explanation *words)
{
	const struct roce_settings *roce =
		&port_settings(run, qp_map_port(run->qp_map, finding->usage.throttled.at))->roce;
	const struct link_load *link = finding->bottleneck;

	afresh(&words->advice);
	if (!uses_nscc(roce))
		advise_nscc(&words->advice, run);
	else if (link && link->trims && !link->marks)
		advise_on_trims(run, roce, link, words);
	else
		advise_on_window(roce, &finding->usage, words);
}

void revise_spreading_pauses(const struct run_evidence *run,
                             const struct finding *finding G_GNUC_UNUSED, struct explanation *words)
{
	say(afresh(&words->advice), "MRC needs no PFC. Let the switch trim in place of pausing%s.",
	    fabric_of(run) ? ": `--set fabric.pfc=false --set fabric.trim=true`" : "");
}

/* A config's time-out is in whole milliseconds, and takes the place of the testbed's. */
static void advise_timeout(char **advice, const struct run_evidence *run, time_ps present,
                           double wanted)
{
	if (present % PS_PER_MS || present == run->options->testbed->mrc.timeout)
		say(advice, "`--set nic.mrc.timeout_us=%.0f`.",
		    ceil(fmin(wanted, (double)(MRC_MAX_TIMEOUT - PS_PER_US)) / PS_PER_US));
	else
		say(advice, "`--timeout %.0fms` (retransmission_timeout_value in a config).",
		    fmin(ceil(wanted / PS_PER_MS), 5000));
}

void revise_lost_frames(const struct run_evidence *run, const struct finding *finding,
                        struct explanation *words)
{
	const struct usage *usage = &finding->usage;
	const struct roce_settings *roce = roce_of(run, finding);
	const struct fabric_settings *fabric = fabric_of(run);
	const struct drop_site *site = &run->network->worst_drops[DROPS_IN_NETWORK];
	const struct link_load *link = network_use_link_at(run->network, site);
	enum drop_reason reason = site->frames ? site->reason : DROP_REASON_COUNT;

	if (link)
		*afresh(&words->place) = link_place(link);
	tell_of_paths_left(&words->evidence, usage);
	if (reason == DROP_TRIMMED) {
		afresh(&words->advice);
		advise_on_trims(run, roce, link, words);
	} else if (!fabric && reason != DROP_IMPAIRMENT) {
		say(afresh(&words->advice),
		    "Look for drops in the switch's counters, and turn its trimming on. The paths "
		    "table shows which entropy values lost frames.");
	} else if (reason == DROP_BUFFER_FULL && !fabric->trim.enabled) {
		say(afresh(&words->advice),
		    "Let the switch trim what it has no room for, so that "
		    "senders hear of it at once: `--set fabric.trim=true`.");
	} else if (reason == DROP_BUFFER_FULL) {
		say(afresh(&words->advice),
		    "Check that fabric.trim.dscps lists these frames' DSCP. Or give the switch "
		    "room for "
		    "the burst: `--set fabric.buffer_bytes=%.0f`.",
		    ample_buffer_bytes(fabric));
	}
	if (2 * usage->timeouts.most > finding->worst_time &&
	    roce->retransmit_timeout > 16 * usage->totals.source.rtt.max)
		say(&words->advice, " Each time-out cost %s, which nic.mrc.timeout_us can shorten.",
		    duration((double)roce->retransmit_timeout).text);
}

static void advise_larger_range(char **advice)
{
	say(advice, "Let more PSNs be in flight: `--set nic.mrc.mpr=%d`.", MRC_MAX_MPR);
}

void revise_reordered_frames(const struct run_evidence *run, const struct finding *finding,
                             struct explanation *words)
{
	const struct qp_counters *totals = &finding->usage.totals;
	const struct mrc_settings *mrc = roce_of(run, finding)->mrc;

	say(afresh(&words->evidence), "Frames came up to %s early",
	    counted(totals->destination.reorder_depth, "PSN").text);
	afresh(&words->advice);
	if (!usage_filled_psn_range(&finding->usage, mrc)) {
		say(&words->evidence,
		    ". Senders assumed that late frames were lost, and sent %s that the receivers "
		    "already "
		    "had.",
		    counted(totals->destination.duplicate_rx, "frame").text);
		say(&words->advice,
		    "Even out the paths' delays: the slow ones have losses in the paths "
		    "table. With nic.mrc.infer_loss off, senders would wait instead.");
		return;
	}
	say(&words->evidence,
	    ", which filled the receiver's range of %u PSNs, so senders had to wait for late ones.",
	    mrc->psn_range);
	if (mrc->psn_range < MRC_MAX_PSN_RANGE)
		advise_larger_range(&words->advice);
	else
		say(&words->advice, "The paths differ too much to share a QP. Keep each on one: "
		                    "`--set nic.mrc.paths=single`.");
}

void revise_small_messages(const struct run_evidence *run, const struct finding *finding,
                           struct explanation *words)
{
	const struct qp_source_counters *sent = &finding->usage.totals.source;

	say(&words->evidence, " They also drew %s.", counted(sent->sack_rx, "SACK").text);
	if (sent->sack_rx > 2 * sent->messages_sent &&
	    roce_of(run, finding)->mrc->sack_bytes < USUAL_SACK_BYTES)
		say(afresh(&words->advice), "Ask for fewer SACKs: `--set nic.mrc.sack_bytes=%d`.",
		    USUAL_SACK_BYTES);
}

void revise_round_trips(const struct run_evidence *run, const struct finding *finding,
                        struct explanation *words)
{
	const struct qp_source_counters *sent = &finding->usage.totals.source;
	const struct nic_port_settings *port = port_settings(run, finding->usage.line.port);
	uint32_t range = port->roce.mrc->psn_range;
	double range_time = line_time(port->line_rate_bps, sent->frames_tx, sent->bytes_tx) *
	                    range / (double)MAX(sent->frames_tx, 1);

	/* A QP that never sent a range's worth waited for something else. */
	if (range == MRC_MAX_PSN_RANGE || range_time >= (double)sent->rtt.min ||
	    finding->usage.frames.most <= range)
		return;
	say(&words->evidence, " A QP may have %u PSNs in flight, which it sends in %s.", range,
	    duration(range_time).text);
	advise_larger_range(afresh(&words->advice));
}

void revise_early_timeouts(const struct run_evidence *run, const struct finding *finding,
                           struct explanation *words)
{
	const struct roce_settings *roce = roce_of(run, finding);

	say(afresh(&words->advice), "Wait longer before sending again: ");
	advise_timeout(&words->advice, run, roce->retransmit_timeout,
	               16 * (double)time_max(roce->retransmit_timeout, roce->idle_rtt));
}

void revise_flows_throttled(const struct run_evidence *run, const struct finding *finding,
                            struct explanation *words)
{
	say(afresh(&words->advice), "Flows that share a link must slow down. ");
	if (uses_nscc(roce_of(run, finding)))
		say(&words->advice, "See whether a larger window slows them less: `--vary "
		                    "nic.cc_params.max_window_bdp=1.5,3,6`.");
	else
		advise_nscc(&words->advice, run);
}

void revise_flows_queued(const struct run_evidence *run, const struct finding *finding,
                         struct explanation *words)
{
	afresh(&words->advice);
	if (uses_nscc(roce_of(run, finding)))
		say(&words->advice, "Lower the switch's ECN thresholds, and then "
		                    "nic.cc_params.target_delay_us, to keep queues shorter.");
	else
		advise_nscc(&words->advice, run);
}
