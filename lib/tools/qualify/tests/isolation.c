/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether a paused priority leaves the other priorities alone. */

#include <inttypes.h>

#include "tools/qualify/tests/loss_bound.h"
#include "tools/qualify/trial.h"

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
		          "%" PRIu64 " frame%s of priority %u %s lost while that priority was "
		          "paused: too little PFC headroom, a watchdog, or a lossy link",
		          paused.lost, plural_s(paused.lost), stormed, was_or_were(paused.lost));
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
