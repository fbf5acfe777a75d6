/* SPDX-License-Identifier: BSD-3-Clause */
/* Forwarding at line rate, with no port oversubscribed. */

#include "tools/qualify/tests/loss_bound.h"
#include "tools/qualify/tests/port_ring.h"

struct throughput_settings {
	double duration_us;
	uint32_t small_frame_bytes;
	double min_percent;
};

static void measure_throughput(struct test_run *run, const struct throughput_settings *settings,
                               uint32_t frame_bytes, double duration_us)
{
	const struct tester *tester = run->tester;
	struct stream stream = {
		.frame_bytes = frame_bytes, .percent = 100, .duration_us = duration_us};
	g_autoptr(trial_t) trial = trial_run_streams(run, port_ring_traffic(run, stream));

	if (!trial)
		return;

	g_autofree char *name = g_strdup_printf("%u B", frame_bytes);
	struct delivery all = trial_delivery(trial, 0, tester->port_count);
	uint32_t slowest = 0;
	double percent = INFINITY;

	for (uint32_t port = 0; port < tester->port_count; port++) {
		double path_percent = trial_delivery(trial, port, 1).percent;

		test_plot(run, name, port + 1, path_percent);
		if (path_percent < percent) {
			percent = path_percent;
			slowest = port;
		}
	}

	const struct figure *rate = figure_at_least(
		test_record(run, name, "slowest_port_percent", percent), settings->min_percent);
	g_autofree char *no_loss = test_claim_no_loss(run, name, all.sent);

	figure_at_most(test_record(run, name, "lost_frames", (double)all.lost), 0);
	if (all.lost)
		port_ring_blame_link(trial, frame_bytes);
	else if (percent < settings->min_percent &&
	         test_had_frames(run, (double)trial_delivery(trial, slowest, 1).sent,
	                         LEAST_TIMED_FRAMES, "throughput.duration_us"))
		test_fail(run,
		          "%u-byte frames from port %s arrived at %.2f%% of line rate, under %g%%: "
		          "that path has a slower or shared link",
		          frame_bytes, tester->locations[slowest], percent, settings->min_percent);
	test_pass(run, "every port forwarded %u-byte frames at %.2f%% of line rate or more; %s",
	          frame_bytes, rate->min, no_loss);
}

static void run_throughput(struct test_run *run, const void *data)
{
	const struct throughput_settings *settings = data;
	const struct tester *tester = run->tester;

	test_start_chart(run, "Sending port, from 1", "Delivered (% of the line)");
	if (settings->small_frame_bytes < tester->frame_bytes)
		measure_throughput(run, settings, settings->small_frame_bytes,
		                   settings->duration_us);
	measure_throughput(run, settings, tester->frame_bytes,
	                   loss_trial_us(tester, settings->duration_us, tester->port_count,
	                                 tester->settings.repetitions));
}

const struct qualify_test throughput_test = {
	.name = "throughput",
	.about = "Every port sends to the next at line rate, and nothing is lost",
	.method = "Each port sends UDP frames to the next at line rate on the lossless priority, "
		  "first small frames and then full ones. A port's rate is taken from its first "
		  "arrival to its last.",
	.suite = SUITE_QUICK,
	.heeds_loss_rate = true,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(throughput_settings, duration_us, REAL, 10, MAX_DURATION_US),
			SETTING(throughput_settings, small_frame_bytes, U32, 64, 16383),
			SETTING(throughput_settings, min_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct throughput_settings),
	.run = run_throughput,
};
