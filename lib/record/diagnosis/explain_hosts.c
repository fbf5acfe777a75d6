/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/explain_hosts.h"

#define USUAL_MESSAGE_BYTES (128 << 10)
#define LONG_LINK_DELAY (2 * PS_PER_US)

static const struct communicator *communicator(const struct run_evidence *run,
                                               const struct usage *usage)
{
	return communicator_of(&run->plan->workload, usage->operation);
}

struct explanation explain_shared_sender(const struct run_evidence *run,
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

struct explanation explain_slow_interconnect(const struct run_evidence *run,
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

struct explanation explain_slow_drain(const struct run_evidence *run, const struct finding *finding)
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

struct explanation explain_slow_credits(const struct run_evidence *run,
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

struct explanation explain_receiver_not_ready(const struct run_evidence *run,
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

struct explanation explain_small_messages(const struct run_evidence *run,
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

struct explanation explain_extra_copies(const struct run_evidence *run,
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

struct explanation explain_round_trips(const struct run_evidence *run,
                                       const struct finding *finding)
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

struct explanation explain_early_timeouts(const struct run_evidence *run,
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

struct explanation explain_unshaped(const struct run_evidence *run, const struct finding *finding)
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

struct explanation explain_slow_generator(const struct run_evidence *run,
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

struct explanation explain_tester_drops(const struct run_evidence *run,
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
