/* SPDX-License-Identifier: BSD-3-Clause */
/* A long run under steady load, which keeps what it has measured if it is cut short. */

#include <inttypes.h>

#include "base/log.h"
#include "tools/qualify/tests/loss_bound.h"
#include "tools/qualify/tests/port_ring.h"

/* Intervals are a hundredth of the run, or a minute if that is shorter, up to a day's worth. */
#define USUAL_INTERVALS 100
#define MOST_INTERVALS 1440
#define MINUTE_US 60000000
#define LEAST_INTERVAL_FRAMES 1000 /* of one port, so that one more or less does not count */

/* The default lengths. Virtual time costs by the frame. */
#define WALL_SECONDS 60
#define VIRTUAL_FRAMES 10e6

struct soak_settings {
	double duration_s;
	double load_percent;
	double min_percent;
};

struct soak {
	struct trial *trial;
	const struct soak_settings *settings;
	double duration_us;
	double frame_period_us; /* of one port */
	double elapsed_us;
	double least_percent, least_at_us; /* of the slowest interval */
	gint64 noted_us;
};

/* A line on standard error outlives even a process that is killed. */
static void note_progress(struct soak *soak, const struct delivery *all)
{
	if (g_get_monotonic_time() < soak->noted_us + MINUTE_US / 2)
		return;
	soak->noted_us = g_get_monotonic_time();
	log_note("soak: %.6g of %.6g s, %" PRIu64 " frames sent, %" PRIu64 " lost or on their way",
	         soak->elapsed_us / 1e6, soak->duration_us / 1e6, all->sent, all->lost);
}

/* An interval that an error cuts short counts for the loss, but its rate is not judged. */
static void watch(struct soak *soak)
{
	struct trial *trial = soak->trial;
	uint32_t ports = trial->run->tester->port_count;
	double fitting = floor(soak->duration_us / soak->frame_period_us / LEAST_INTERVAL_FRAMES);
	double wanted = CLAMP(soak->duration_us / MINUTE_US, USUAL_INTERVALS, MOST_INTERVALS);
	unsigned intervals = (unsigned)CLAMP(fitting, 1, wanted);
	struct delivery before = trial_delivery(trial, 0, ports);

	for (unsigned i = 1; i <= intervals; i++) {
		double start_us = soak->elapsed_us;
		bool is_whole = trial_wait(trial, soak->duration_us * i / intervals);
		struct delivery all = trial_delivery(trial, 0, ports);

		soak->elapsed_us = trial_now_us(trial);
		if (!is_whole)
			return;
		/* A wall clock can be late for an interval that is short. */
		if (soak->elapsed_us - start_us < soak->duration_us / intervals / 2) {
			soak->elapsed_us = start_us;
			continue;
		}

		double due = ports * (soak->elapsed_us - start_us) / soak->frame_period_us;
		double percent = 100 * (double)(all.received - before.received) / due;

		test_plot(trial->run, "all ports", soak->elapsed_us / 1e6, percent);
		if (percent < soak->least_percent) {
			soak->least_percent = percent;
			soak->least_at_us = start_us;
		}
		note_progress(soak, &all);
		before = all;
	}
}

static void judge(const struct soak *soak, bool has_drained)
{
	struct test_run *run = soak->trial->run;
	struct delivery all = trial_delivery(soak->trial, 0, run->tester->port_count);
	g_autofree char *no_loss = test_claim_no_loss(run, "soak", all.sent);
	double seconds = soak->elapsed_us / 1e6;

	test_record(run, "soak", "duration_s", seconds)->is_key = true;
	figure_at_most(test_record(run, "soak", "lost_frames", (double)all.lost), 0);
	if (isfinite(soak->least_percent))
		figure_at_least(test_record(run, "soak", "delivered_percent", soak->least_percent),
		                soak->settings->min_percent);
	if (all.received) {
		test_record(run, "soak", "mean_latency_us",
		            all.latency_sum_us / (double)all.received);
		test_record(run, "soak", "max_latency_us", all.max_latency_us);
	}
	test_record(run, "soak", "pause_frames", (double)trial_lossless_pauses(soak->trial));
	if (!has_drained)
		test_doubt_tester(run, "the soak broke off after %.6g s, with frames on their way",
		                  seconds);
	else if (all.lost)
		port_ring_blame_link(soak->trial, run->tester->frame_bytes);
	else if (soak->least_percent < soak->settings->min_percent)
		test_fail(run,
		          "from %.6g s on, only %.1f%% of the offered rate arrived, under %g%%: a "
		          "link is slow or shared, or the switch stalled",
		          soak->least_at_us / 1e6, soak->least_percent,
		          soak->settings->min_percent);
	else if (soak->elapsed_us < soak->duration_us && run->survives_error)
		test_untried(run, "the soak was cut short after %.6g of %.6g s; until then, %s",
		             seconds, soak->duration_us / 1e6, no_loss);
	test_pass(run, "in %.6g s at %g%% load, %s", seconds, soak->settings->load_percent,
	          no_loss);
}

static void run_soak(struct test_run *run, const void *data)
{
	const struct soak_settings *settings = data;
	const struct tester *tester = run->tester;
	double load = settings->load_percent / 100;
	struct stream stream = {.frame_bytes = tester->frame_bytes,
	                        .percent = settings->load_percent};
	g_autoptr(trial_t) trial = trial_open(run, port_ring_traffic(run, stream));

	if (!trial || !trial_start(trial, 0, tester->port_count))
		return;

	struct soak soak = {
		trial,
		settings,
		loss_trial_us(tester, settings->duration_s * 1e6, tester->port_count * load, 1),
		tester_frame_us(tester, tester->frame_bytes) / load,
		.least_percent = INFINITY,
		.noted_us = g_get_monotonic_time()};

	test_start_chart(run, "Time (s)", "Delivered (% of the offered rate)");
	watch(&soak);

	/* The frames on their way must arrive, or they would count as lost. */
	GError *stop = g_steal_pointer(&run->error);

	run->survives_error = stop;
	trial->ignores_interrupt = true;
	judge(&soak, trial_drain(trial));
	g_clear_pointer(&trial, trial_close);
	run->survives_error = true;
	if (stop) {
		g_clear_error(&run->error);
		run->error = stop;
	}
}

static double fit_duration(const struct tester *tester, const void *data)
{
	const struct soak_settings *settings = data;
	double frames_per_ms = 1e3 * tester->port_count * settings->load_percent / 100 /
	                       tester_frame_us(tester, tester->frame_bytes);

	return tester->testbed->devices ? WALL_SECONDS : ceil(VIRTUAL_FRAMES / frames_per_ms) / 1e3;
}

const struct qualify_test soak_test = {
	.name = "soak",
	.about = "A long run under steady load loses no frame and never slows",
	.method =
		"Each port sends full frames to the next at load_percent on the lossless priority, "
		"once and without a break. The rate that arrives is judged in each of its "
		"intervals, and the loss is counted exactly after the traffic has drained.",
	.suite = SUITE_FULL,
	.least_ports = 2,
	.runs_once = true,
	.heeds_loss_rate = true,
	.fields =
		(const struct json_field[]){
			SETTING(soak_settings, duration_s, REAL, (double)MIN_SOAK / PS_PER_S,
                                MAX_SOAK_S),
			SETTING(soak_settings, load_percent, REAL, 1, 100),
			SETTING(soak_settings, min_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct soak_settings),
	.fitted_key = "duration_s",
	.fit = fit_duration,
	.run = run_soak,
};
