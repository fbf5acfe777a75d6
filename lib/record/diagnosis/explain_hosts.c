/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explain_hosts.h"

#define USUAL_MESSAGE_BYTES (128 << 10)
#define LONG_LINK_DELAY (2 * PS_PER_US)
#define TESTER_ADVICE \
	"Give the ports more cores in the testbed, or lower the line rate with --speed."

static const struct communicator *communicator(const struct run_evidence *run,
                                               const struct usage *usage)
{
	return communicator_of(&run->plan->workload, usage->operation);
}

static struct explanation at_port(const struct run_evidence *run, uint32_t port)
{
	return (struct explanation){.place = test_port_place(run->plan, port)};
}

static void advise_larger_size(char **advice, const struct run_evidence *run,
                               const struct usage *usage)
{
	const struct bound_job *job = run->plan->workload.job;
	struct quantity_text size = size_text(16 * usage->data_size);

	if (job && job->job->model.parameters)
		say(advice, "Move more data at once: raise --micro-batch, or --bucket.");
	else if (job)
		say(advice, "Move more data at once: replay a trace with larger sizes.");
	else if (run->plan->workload.is_mix)
		say(advice, "Move more data at once: raise the operation's data_size.");
	else if (usage->operation->size_count > 1)
		say(advice, "Move more data at once: `-b %s -e %s` (datasizes in a config).",
		    size.text, size.text);
	else
		say(advice, "Move more data at once: `-b %s` (datasizes in a config).", size.text);
}

struct explanation explain_shared_sender(const struct run_evidence *run,
                                         const struct finding *finding)
{
	const struct spread *crowded_out = &finding->usage.crowded_out;
	struct explanation out = at_port(run, crowded_out->at);

	say(&out.evidence, "For %s a QP was ready, and waited while the port sent other traffic.",
	    of_elapsed(finding, crowded_out->most).text);
	say(&out.advice, "Move the other traffic, such as a background flow or another group, to a "
	                 "port of its own.");
	return out;
}

struct explanation explain_slow_port(const struct run_evidence *run, const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	struct explanation out = at_port(run, usage->line.port);

	say(&out.evidence,
	    "This port runs at %g Gb/s while the operation's fastest port runs at %g Gb/s, and it "
	    "was busy for %s.",
	    port_settings(run, usage->line.port)->line_rate_bps / 1e9,
	    usage->fastest_port_bps / 1e9, of_elapsed(finding, usage->line.first).text);
	say(&out.advice, "Give this port the speed of the others, in the config's layer1.");
	return out;
}

struct explanation explain_slow_interconnect(const struct run_evidence *run,
                                             const struct finding *finding)
{
	struct explanation out = {.place = g_strdup("the hosts' interconnect")};

	say(&out.evidence, "Copies inside the hosts, at %g Gb/s, took %s.",
	    run->plan->workload.interconnect_bps / 1e9,
	    of_elapsed(finding, finding->usage.interconnect).text);
	say(&out.advice, "Raise the interconnect's bandwidth, with --interconnect or in the "
	                 "config, or choose an algorithm "
	                 "that copies less.");
	return out;
}

struct explanation explain_slow_drain(const struct run_evidence *run, const struct finding *finding)
{
	const struct spread *draining = &finding->usage.draining;
	const struct drop_site *site = &run->network->worst_drops[DROPS_AT_SLOW_RECEIVER];
	uint32_t port = draining->most > 0 ? draining->at : site->port;
	const struct nic_port_settings *settings = port_settings(run, port);
	struct explanation out = at_port(run, port);

	say(&out.evidence, "This receiver drains %g Gb/s from a line of %g Gb/s",
	    settings->slow_receiver.drain_bps / 1e9, settings->line_rate_bps / 1e9);
	if (site->frames && site->port == port)
		say(&out.evidence, ", and its buffer dropped %s.",
		    counted(site->frames, "frame").text);
	else
		say(&out.evidence, ", which took %s.", of_elapsed(finding, draining->most).text);
	say(&out.advice, "Let the receivers keep up: `--set nic.slow_receivers=[]`.");
	return out;
}

struct explanation explain_slow_credits(const struct run_evidence *run,
                                        const struct finding *finding)
{
	const struct credits *credits = &communicator(run, &finding->usage)->credits;
	struct explanation out = at_port(run, finding->usage.line.port);

	say(&out.evidence,
	    "Senders waited for credits for %s. A receiver has %s, and computes on each batch "
	    "before it frees its slot.",
	    of_elapsed(finding, finding->worst_time).text, counted(credits->window, "slot").text);
	say(&out.advice, "In the config, raise max_inflight_credits or shorten compute_delay.");
	return out;
}

struct explanation explain_receiver_not_ready(const struct run_evidence *run,
                                              const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	struct explanation out = {.place = qp_place(run, usage->not_ready.at)};

	say(&out.evidence, "The peer answered with %s, after which the QP waited for %s.",
	    counted(usage->totals.source.nack_rnr_rx, "RNR NAK").text,
	    of_elapsed(finding, usage->not_ready.most).text);
	say(&out.advice, "Have the peer post more receives, or post them sooner.");
	return out;
}

struct explanation explain_small_messages(const struct run_evidence *run,
                                          const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct qp_source_counters *sent = &usage->totals.source;
	struct explanation out = at_port(run, usage->line.port);

	say(&out.evidence,
	    "Frames that were not full, and ACKs, took %.0f%% more of the line than full frames "
	    "would. ",
	    100 * (usage->line.first / fmax(usage->line.payload, 1) - 1));
	say(&out.evidence, "The mean frame had %.0f bytes, and %s drew %s.",
	    (double)sent->bytes_tx / (double)MAX(sent->frames_tx, 1),
	    counted(sent->frames_tx, "frame").text, counted(sent->ack_rx, "ACK").text);

	const struct roce_settings *roce = &port_settings(run, usage->line.port)->roce;

	if (sent->ack_rx > 2 * sent->messages_sent && roce->ack_request_interval && !roce->mrc)
		say(&out.advice, "Ask for fewer ACKs: raise %s.",
		    roce->cc.ack_frames ? "nic.cc_params.ack_frames in the testbed"
		                        : "ack_request_interval in the config");
	else if (communicator(run, usage)->transport.message_bytes < USUAL_MESSAGE_BYTES)
		say(&out.advice,
		    "Send larger messages: `--message-size 128K` (rdma_message_size in a config).");
	else
		advise_larger_size(&out.advice, run, usage);
	return out;
}

struct explanation explain_extra_copies(const struct run_evidence *run,
                                        const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	struct explanation out = at_port(run, usage->line.port);

	say(&out.evidence, "%s makes this port %s %.3g times the bytes that bus bandwidth counts.",
	    algorithm_get(usage->operation->algorithm)->name,
	    usage->line.inbound ? "receive" : "send",
	    1 + usage_extra_copies(usage, run->plan) / usage->ideal);
	say(&out.advice, "The network is not at fault. Choose a pattern that loads all ports "
	                 "alike, such as a ring, or use fewer ranks.");
	return out;
}

/* Of a graph's links that have a long delay of their own; or NULL. */
static const struct graph_link *longest_link(const struct fabric_settings *fabric)
{
	const struct graph_settings *graph = &fabric->topology.graph;
	const struct graph_link *longest = NULL;

	for (uint32_t i = 0; i < graph->link_count; i++)
		if (graph->links[i].delay >
		    (longest ? longest->delay : time_max(fabric->link_delay, LONG_LINK_DELAY)))
			longest = &graph->links[i];
	return longest;
}

struct explanation explain_round_trips(const struct run_evidence *run,
                                       const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct fabric_settings *fabric = fabric_of(run);
	const struct graph_link *link = fabric ? longest_link(fabric) : NULL;
	bool holds_frames = false;
	struct explanation out = {.place = waiting_place(run, usage, &usage->round_trips)};

	say(&out.evidence,
	    "Lines stood idle while senders waited for ACKs and for one another's steps. A round "
	    "trip took at least %s.",
	    duration((double)usage->totals.source.rtt.min).text);
	if (link)
		say(&out.evidence, " The link from %s to %s delays frames by %s.",
		    fabric->topology.graph.switches[link->end[0]],
		    fabric->topology.graph.switches[link->end[1]],
		    duration((double)link->delay).text);
	for (uint32_t i = 0; i < run->plan->impairment_count; i++)
		holds_frames |= run->plan->impairments[i].impairment.reorder;
	if (holds_frames)
		say(&out.evidence, " The config's reorder impairment holds frames back too.");
	if (!link && fabric && !fabric->topology.file && fabric->link_delay >= LONG_LINK_DELAY)
		say(&out.advice, "Move more data at once, or shorten the links: `--set "
		                 "fabric.link_delay_ns=500`.");
	else if (usage->operation)
		advise_larger_size(&out.advice, run, usage);
	else
		say(&out.advice, "Send more messages, or larger ones.");
	return out;
}

struct explanation explain_early_timeouts(const struct run_evidence *run,
                                          const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	const struct qp_source_counters *sent = &usage->totals.source;
	double timeout = (double)port_settings(run, usage->line.port)->roce.retransmit_timeout;
	struct explanation out = {.place = waiting_place(run, usage, &usage->recovering)};

	say(&out.evidence,
	    "ACKs took longer than the time-out of %s. After %s, senders sent %s again, of which "
	    "%" PRIu64 " had been lost.",
	    duration(timeout).text, counted(sent->timeouts, "time-out").text,
	    counted(sent->frames_retx, "frame").text, usage->frames_missing);
	say(&out.advice,
	    "Wait longer before sending again: `--timeout %.0fms` (retransmission_timeout_value in "
	    "a config).",
	    fmin(ceil(16 * timeout / PS_PER_MS), 5000));
	return out;
}

struct explanation explain_unshaped(const struct run_evidence *run, const struct finding *finding)
{
	struct explanation out = at_port(run, finding->usage.line.port);

	say(&out.evidence, "The run was unshaped, so the processor or the device was the limit.");
	say(&out.advice, "To measure the network, leave out --unshaped.");
	return out;
}

struct explanation explain_slow_generator(const struct run_evidence *run,
                                          const struct finding *finding)
{
	const struct usage *usage = &finding->usage;
	struct explanation out = at_port(run, usage->crowded_out.most > 0 ? usage->crowded_out.at
	                                                                  : usage->line.port);

	say(&out.evidence,
	    "A poll core fell behind. Senders waited for the core, or for its replies, for %s. ",
	    of_elapsed(finding, finding->worst_time).text);
	say(&out.evidence, "These figures do not show what the network can do.");
	say(&out.advice, TESTER_ADVICE);
	return out;
}

struct explanation explain_tester_drops(const struct run_evidence *run,
                                        const struct finding *finding G_GNUC_UNUSED)
{
	const struct drop_site *site = &run->network->worst_drops[DROPS_IN_TESTER];
	struct explanation out = at_port(run, site->port);

	say(&out.evidence, "The tester itself dropped %s, %" PRIu64 " of them at this port: %s.",
	    counted(run->network->drops[DROPS_IN_TESTER], "frame").text, site->frames,
	    drop_meaning(site->reason));
	say(&out.advice, TESTER_ADVICE);
	return out;
}

struct explanation explain_lost_link(const struct run_evidence *run, const struct finding *finding)
{
	const struct spread *lost = &finding->usage.link_lost;
	struct explanation out = at_port(run, lost->at);

	say(&out.evidence,
	    "This port's link was down for %s. These figures do not show what the network can do.",
	    duration(lost->most).text);
	say(&out.advice, "Check the cable, the transceivers and the switch's port. The link_events "
	                 "table has the times.");
	return out;
}
