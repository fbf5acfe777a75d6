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
	double frames = fmax(0, (double)all.received - (double)all.sent / senders);
	double absorbed_us = frames * tester_frame_us(tester, tester->frame_bytes);
	g_autofree char *name = g_strdup_printf("%u:1", senders);
	const struct figure *bytes =
		test_record(run, name, "absorbed_bytes", frames * tester->frame_bytes);

	test_record(run, name, "absorbed_us", absorbed_us);
	test_record(run, name, "lossless_burst_frames", floor(frames / (senders - 1)));
	if (trial_pauses(trial, priority))
		test_fail(run,
		          "the switch pauses priority %u, which should be lossy: PFC is on the "
		          "wrong priority",
		          priority);
	else if (absorbed_us < settings->min_absorbed_us)
		test_fail(run,
		          "a %s burst overflowed after %.0f bytes, which is %.0f us of the line, "
		          "under %g us: "
		          "the lossy queue's share of the buffer is too small",
		          name, frames * tester->frame_bytes, absorbed_us,
		          settings->min_absorbed_us);
	test_pass(run, "one lossy queue absorbs %s%.2f MB of a %s burst",
	          all.lost ? "" : "at least ", bytes->min / 1e6, name);
}

static void run_burst(struct test_run *run, const void *settings)
{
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
	unsigned wanted = tester_priority(tester, tester->settings.lossless_dscp);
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

/* Sends as many frames again without congestion, to tell a bad link from a short buffer. */
static void diagnose_headroom(struct test_run *run, const struct lossless_settings *settings,
                              uint32_t senders, const char *finding)
{
	g_autoptr(trial_t) control = run_incast(run, senders, run->tester->settings.lossless_dscp,
	                                        50.0 / senders, 4 * settings->duration_us);

	if (control && trial_delivery(control, 0, senders).lost)
		test_fail(run, "%s, and frames are lost without congestion too: a lossy link",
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
	unsigned priority = tester_priority(run->tester, run->tester->settings.lossless_dscp);
	struct incast_outcome outcome;

	if (!run_lossless_incast(run, settings, senders, &outcome))
		return;

	uint64_t lost = outcome.delivery.lost, pauses = outcome.pauses[priority];
	g_autofree char *name = g_strdup_printf("%u:1", senders);
	g_autofree char *finding =
		g_strdup_printf("%" PRIu64 " of %" PRIu64 " frames were lost in a %s incast", lost,
	                        outcome.delivery.sent, name);
	g_autofree char *no_loss =
		loss_bound_text(test_record_sent(run, name, outcome.delivery.sent));

	test_record(run, name, "lost_frames", (double)lost);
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
		diagnose_headroom(run, settings, senders, finding);
	else if (lost)
		diagnose_priority(run, settings, finding);
	else if (!pauses)
		test_untried(run,
		             "the buffer held all of a %s incast, so PFC was not tried: raise "
		             "lossless.duration_us",
		             name);
}

static void run_lossless(struct test_run *run, const void *settings)
{
	for (uint32_t senders = 2; senders; senders = tester_next_fan_in(run->tester, senders))
		measure_lossless(run, settings, senders);
}

const struct qualify_test lossless_test = {
	.name = "lossless",
	.about = "PFC alone keeps incasts at line rate, from 2:1 up, from losing a frame",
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
	traffic_add_pause_storm(run, config, 0,
	                        tester_priority(tester, tester->settings.lossless_dscp),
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

	unsigned stormed = tester_priority(tester, tester->settings.lossless_dscp);
	unsigned other = tester_priority(tester, tester->settings.lossy_dscp);
	struct delivery paused = trial_delivery(trial, PAUSED_STREAM, 1);
	struct delivery bystander = trial_delivery(trial, BYSTANDER_STREAM, 1);
	double due = ISOLATION_LOAD_PERCENT / 100.0 * settings->duration_us /
	             tester_frame_us(tester, tester->frame_bytes);
	double percent = 100 * (double)bystander.received / ceil(due);
	g_autofree char *no_loss = loss_bound_text(test_record_sent(run, "paused", paused.sent));

	test_record(run, "paused", "held_us", paused.max_latency_us);
	test_record(run, "paused", "lost_frames", (double)paused.lost);
	test_record(run, "bystander", "delivered_percent", percent);
	test_record(run, "bystander", "max_latency_us", bystander.max_latency_us);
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
