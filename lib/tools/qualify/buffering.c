/* SPDX-License-Identifier: BSD-3-Clause */
/* The shared buffer and PFC: burst absorption, losslessness, and isolation between priorities. */

#include <inttypes.h>

#include "tools/qualify/loss_bound.h"
#include "tools/qualify/trial.h"

/* Ports 1 to `senders` each send to port 0 at this share of their line. */
static struct trial *run_incast(struct test_run *run, uint32_t senders, uint32_t dscp,
                                double percent, double duration_us)
{
	json_t *config = traffic_new(run);

	for (uint32_t port = 1; port <= senders; port++)
		traffic_add_stream(run, config,
		                   &(struct stream){.from = port,
		                                    .dscp = dscp,
		                                    .frame_bytes = run->tester->frame_bytes,
		                                    .percent = percent,
		                                    .duration_us = duration_us});
	return trial_run_streams(run, config);
}

struct burst_settings {
	double excess_us;
	double min_absorbed_us;
};

/* A switch that trims delivers the headers of what it has no place for. */
static uint64_t trimmed_frames(struct trial *trial, uint32_t senders)
{
	static const uint32_t limits[] = {SIZE_BIN_LIMITS};
	const struct snapshot *snapshot = session_snapshot(trial->session);
	uint32_t frame_bytes = trial->run->tester->frame_bytes;
	uint64_t missing_bytes = 0, frames = 0;

	for (uint32_t flow = 0; flow < senders; flow++)
		missing_bytes += snapshot->raw_flows[flow].frames_rx * frame_bytes -
		                 snapshot->raw_flows[flow].bytes_rx;
	/* The first bin holds ARP and pause frames. */
	for (unsigned bin = 1; missing_bytes && limits[bin] < frame_bytes; bin++)
		frames += snapshot->ports[0].frames_rx_by_size[bin];
	return frames;
}

static void measure_burst(struct test_run *run, const struct burst_settings *settings,
                          uint32_t senders)
{
	const struct tester *tester = run->tester;
	unsigned priority = tester_priority(tester, tester->settings.lossy_dscp);
	g_autoptr(trial_t) trial = run_incast(run, senders, tester->settings.lossy_dscp, 100,
	                                      settings->excess_us / (senders - 1));

	if (!trial)
		return;

	/* During the burst the port sent one sender's worth. It queued all else that arrived. */
	struct delivery all = trial_delivery(trial, 0, senders);
	uint64_t trimmed = trimmed_frames(trial, senders);
	double frames =
		fmax(0, (double)all.received - (double)trimmed - (double)all.sent / senders);
	double absorbed_us = frames * tester_frame_us(tester, tester->frame_bytes);
	g_autofree char *name = g_strdup_printf("%u:1", senders);
	const struct figure *bytes =
		test_record(run, name, "absorbed_bytes", frames * tester->frame_bytes);

	figure_at_least(test_record(run, name, "absorbed_us", absorbed_us),
	                settings->min_absorbed_us);
	test_plot_bar(run, name, frames * tester->frame_bytes / 1e6);
	test_record(run, name, "lossless_burst_frames", floor(frames / (senders - 1)));
	if (trial_pauses(trial, priority))
		test_fail(run,
		          "the switch pauses priority %u, which should be lossy: PFC is on the "
		          "wrong priority",
		          priority);
	else if (absorbed_us < settings->min_absorbed_us)
		test_fail(run,
		          "a %s burst overflowed after %.0f bytes, which is %.0f us of the line, "
		          "under %g us: %s",
		          name, frames * tester->frame_bytes, absorbed_us,
		          settings->min_absorbed_us,
		          trimmed ? "the switch trims the lossy priority from that depth on"
		                  : "the lossy queue's share of the buffer is too small");
	test_pass(run, "one lossy queue absorbs %s%.2f MB of a %s burst",
	          all.lost || trimmed ? "" : "at least ", bytes->min / 1e6, name);
}

static void run_burst(struct test_run *run, const void *settings)
{
	test_start_bars(run, "Burst", "Absorbed (MB)");
	for (uint32_t senders = 2; senders; senders = tester_next_fan_in(run->tester, senders))
		measure_burst(run, settings, senders);
}

static bool check_burst(const void *data, const char *path, GError **error)
{
	const struct burst_settings *settings = data;

	return settings->excess_us > settings->min_absorbed_us ||
	       input_error(error, "%s.excess_us: must be above min_absorbed_us", path);
}

const struct qualify_test burst_test = {
	.name = "burst",
	.about = "How much of a burst, from 2:1 up, a lossy queue absorbs",
	.method = "Two ports, then four and so on, and last all the others send to the first port "
		  "at line rate on the lossy priority, until they have offered excess_us more than "
		  "its line can take. What arrives whole beyond the line's own share was buffered.",
	.suite = SUITE_STANDARD,
	.least_ports = 3,
	.fields =
		(const struct json_field[]){
			SETTING(burst_settings, excess_us, REAL, 10, MAX_DURATION_US),
			SETTING(burst_settings, min_absorbed_us, REAL, 0, 0),
			{0},
		},
	.settings_size = sizeof(struct burst_settings),
	.check = check_burst,
	.run = run_burst,
};

struct lossless_settings {
	double duration_us;
};

/* Tries the other priorities, to say which the switch pauses. */
static void diagnose_priority(struct test_run *run, const struct lossless_settings *settings,
                              const char *finding)
{
	const struct tester *tester = run->tester;
	unsigned wanted = tester_lossless_priority(tester);
	unsigned tried = 1U << wanted;
	g_autoptr(GString) paused = g_string_new(NULL);

	for (uint32_t dscp = 0; dscp < G_N_ELEMENTS(tester->testbed->dscp_to_priority); dscp++) {
		unsigned priority = tester_priority(tester, dscp);

		if (tried & 1U << priority)
			continue;
		tried |= 1U << priority;

		g_autoptr(trial_t) trial = run_incast(run, 2, dscp, 100, settings->duration_us);

		if (trial && trial_pauses(trial, priority))
			g_string_append_printf(paused, "%s%u", paused->len ? " and " : "",
			                       priority);
	}
	if (paused->len)
		test_fail(run,
		          "%s, and priority %u was never paused: PFC is on the wrong priority (%s)",
		          finding, wanted, paused->str);
	else
		test_fail(run, "%s, and no priority is ever paused: PFC is off", finding);
}

/* A link that lost fewer frames in one trial could well lose none in the next. */
#define FEW_LOSSES 3

/* Sends as many frames again without congestion, to tell a bad link from a short buffer. */
static void diagnose_headroom(struct test_run *run, const struct lossless_settings *settings,
                              uint32_t senders, uint64_t lost, const char *finding)
{
	g_autoptr(trial_t) control = run_incast(run, senders, run->tester->settings.lossless_dscp,
	                                        50.0 / senders, 4 * settings->duration_us);

	if (control && trial_delivery(control, 0, senders).lost)
		test_fail(run, "%s, and frames are lost without congestion too: a lossy link",
		          finding);
	else if (lost < FEW_LOSSES)
		test_fail(run,
		          "%s, which is too few to tell a lossy link from too little PFC headroom",
		          finding);
	else
		test_fail(run,
		          "%s although the switch paused the senders, and none are lost without "
		          "congestion: too little PFC headroom for the cable and the senders' "
		          "reaction",
		          finding);
}

struct incast_outcome {
	struct delivery delivery;
	uint64_t pauses[PRIORITIES];
};

/* The trial is closed on return, so that another can look for the cause of a loss. */
static bool run_lossless_incast(struct test_run *run, const struct lossless_settings *settings,
                                uint32_t senders, struct incast_outcome *outcome)
{
	g_autoptr(trial_t) trial = run_incast(run, senders, run->tester->settings.lossless_dscp,
	                                      100, settings->duration_us);

	if (!trial)
		return false;
	outcome->delivery = trial_delivery(trial, 0, senders);
	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		outcome->pauses[priority] = trial_pauses(trial, priority);
	return true;
}

static void measure_lossless(struct test_run *run, const struct lossless_settings *settings,
                             uint32_t senders)
{
	unsigned priority = tester_lossless_priority(run->tester);
	struct incast_outcome outcome;

	if (!run_lossless_incast(run, settings, senders, &outcome))
		return;

	uint64_t lost = outcome.delivery.lost, pauses = outcome.pauses[priority];
	g_autofree char *name = g_strdup_printf("%u:1", senders);
	g_autofree char *finding =
		g_strdup_printf("%" PRIu64 " of %" PRIu64 " frames were lost in a %s incast", lost,
	                        outcome.delivery.sent, name);
	g_autofree char *no_loss = test_claim_no_loss(run, name, outcome.delivery.sent);

	figure_at_most(test_record(run, name, "lost_frames", (double)lost), 0);
	test_plot_bar(run, name, (double)pauses);
	test_record(run, name, "pause_frames", (double)pauses);
	test_record(run, name, "throughput_percent", outcome.delivery.percent);
	test_pass(run,
	          "PFC on priority %u kept incasts of up to %s from losing a frame; in the widest, "
	          "%s",
	          priority, name, no_loss);
	if (run->failure)
		return;
	for (unsigned other = 0; other < PRIORITIES; other++)
		if (other != priority && outcome.pauses[other])
			test_fail(run,
			          "congestion on priority %u drew pauses for priority %u: the "
			          "switch maps DSCP %u to the wrong priority",
			          priority, other, run->tester->settings.lossless_dscp);
	if (lost && pauses)
		diagnose_headroom(run, settings, senders, lost, finding);
	else if (lost)
		diagnose_priority(run, settings, finding);
	else if (!pauses)
		test_untried(run,
		             "the buffer held all of a %s incast, so PFC was not tried: raise "
		             "lossless.duration_us",
		             name);
}

static void run_lossless(struct test_run *run, const void *data)
{
	const struct tester *tester = run->tester;
	struct lossless_settings settings = *(const struct lossless_settings *)data;

	test_start_bars(run, "Incast", "Pause frames");
	for (uint32_t senders = 2; senders; senders = tester_next_fan_in(tester, senders)) {
		if (!tester_next_fan_in(tester, senders))
			settings.duration_us = loss_trial_us(tester, settings.duration_us, 1,
			                                     tester->settings.repetitions);
		measure_lossless(run, &settings, senders);
	}
}

const struct qualify_test lossless_test = {
	.name = "lossless",
	.about = "PFC alone keeps incasts at line rate, from 2:1 up, from losing a frame",
	.method = "Two ports, then four and so on, and last all the others send to the first port "
		  "at line rate on the lossless priority, with no congestion control. After a "
		  "loss, further trials tell a lossy link from too little headroom and from PFC on "
		  "the wrong priority.",
	.suite = SUITE_QUICK,
	.heeds_loss_rate = true,
	.least_ports = 3,
	.fields =
		(const struct json_field[]){
			SETTING(lossless_settings, duration_us, REAL, 10, MAX_DURATION_US),
			{0},
		},
	.settings_size = sizeof(struct lossless_settings),
	.run = run_lossless,
};

struct isolation_settings {
	double duration_us;
	double min_percent;
};

#define ISOLATION_LOAD_PERCENT 45

enum isolation_flow {
	PAUSED_STREAM,
	BYSTANDER_STREAM,
};

/* Two streams share both ports. The storm begins before them, and outlasts them. */
static struct trial *run_storm(struct test_run *run, double duration_us)
{
	const struct tester *tester = run->tester;
	json_t *config = traffic_new(run);
	struct stream stream = {.from = 1,
	                        .dscp = tester->settings.lossless_dscp,
	                        .frame_bytes = tester->frame_bytes,
	                        .percent = ISOLATION_LOAD_PERCENT,
	                        .delay_us = duration_us / 4,
	                        .duration_us = duration_us};

	traffic_add_stream(run, config, &stream);
	stream.dscp = tester->settings.lossy_dscp;
	traffic_add_stream(run, config, &stream);
	traffic_add_pause_storm(run, config, 0, tester_lossless_priority(tester),
	                        1.5 * duration_us);
	return trial_run_streams(run, config);
}

static void run_isolation(struct test_run *run, const void *data)
{
	const struct isolation_settings *settings = data;
	const struct tester *tester = run->tester;
	g_autoptr(trial_t) trial = run_storm(run, settings->duration_us);

	if (!trial)
		return;

	unsigned stormed = tester_lossless_priority(tester);
	unsigned other = tester_priority(tester, tester->settings.lossy_dscp);
	struct delivery paused = trial_delivery(trial, PAUSED_STREAM, 1);
	struct delivery bystander = trial_delivery(trial, BYSTANDER_STREAM, 1);
	double due = ISOLATION_LOAD_PERCENT / 100.0 * settings->duration_us /
	             tester_frame_us(tester, tester->frame_bytes);
	double percent = 100 * (double)bystander.received / ceil(due);
	g_autofree char *no_loss = test_claim_no_loss(run, "paused", paused.sent);

	test_record(run, "paused", "held_us", paused.max_latency_us);
	figure_at_most(test_record(run, "paused", "lost_frames", (double)paused.lost), 0);
	figure_at_least(test_record(run, "bystander", "delivered_percent", percent),
	                settings->min_percent);
	test_record(run, "bystander", "max_latency_us", bystander.max_latency_us);
	test_start_bars(run, "Stream", "Longest latency (us)");
	test_plot_bar(run, "paused priority", paused.max_latency_us);
	test_plot_bar(run, "other priority", bystander.max_latency_us);
	if (paused.received && paused.first_us < 1.25 * settings->duration_us)
		test_fail(run,
		          "the switch sent priority %u during a pause storm: it does not honour "
		          "PFC on that priority, or a watchdog gave up on the queue",
		          stormed);
	else if (percent < settings->min_percent ||
	         bystander.max_latency_us > settings->duration_us / 2)
		test_fail(run,
		          "while priority %u was paused, %.1f%% of priority %u arrived, up to "
		          "%.0f us late: the two share a queue or a buffer",
		          stormed, percent, other, bystander.max_latency_us);
	else if (paused.lost)
		test_fail(run,
		          "%" PRIu64 " frames of priority %u were lost while it was paused: too "
		          "little PFC headroom, a watchdog, or a lossy link",
		          paused.lost, stormed);
	test_pass(run, "a pause storm held priority %u, and priority %u went on; while held, %s",
	          stormed, other, no_loss);
}

const struct qualify_test isolation_test = {
	.name = "isolation",
	.about = "A pause storm stops the lossless priority, and leaves the lossy one alone",
	.method = "The first port pauses the lossless priority without a break, while the second "
		  "port offers it 45% of the line on each of the two priorities. The paused frames "
		  "must all arrive after the storm, and the others during it.",
	.suite = SUITE_QUICK,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(isolation_settings, duration_us, REAL, 100, MAX_DURATION_US),
			SETTING(isolation_settings, min_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct isolation_settings),
	.run = run_isolation,
};
