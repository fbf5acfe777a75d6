/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The PFC watchdog, from outside. A storm blocks a queue, which fills until the switch pauses its
 * sender. That sender goes on again at the moment when the watchdog gives up on the queue.
 */

#include "tools/qualify/trial.h"

#define PROBE_FRAME_BYTES 128
#define PROBE_PERIOD_US 10
#define MOST_BUFFER_BYTES 256e6
#define PATIENCE 2 /* times the limit, so that a slow watchdog is told from none */

/* Counters are read at intervals of this share of the time so far. */
#define RESOLUTION 0.005

struct watchdog_settings {
	bool required;
	double max_detect_ms, max_restore_ms;
	double detect_ms, restore_ms; /* what is expected, or 0 */
	double tolerance_percent;
};

enum watchdog_flow {
	PROBE,
	FILLER,
	STORM,
};

static json_t *storm_traffic(struct test_run *run)
{
	const struct tester *tester = run->tester;
	json_t *config = traffic_new(run);
	struct stream stream = {.from = 1,
	                        .dscp = tester->settings.lossless_dscp,
	                        .frame_bytes = PROBE_FRAME_BYTES,
	                        .percent = 100 * tester_frame_us(tester, PROBE_FRAME_BYTES) /
	                                   PROBE_PERIOD_US};

	traffic_add_stream(run, config, &stream);
	stream.frame_bytes = tester->frame_bytes;
	stream.percent = 100;
	stream.delay_us = tester_lead_us(tester);
	traffic_add_stream(run, config, &stream);
	traffic_add_pause_storm(run, config, 0, tester_lossless_priority(tester), 0);
	return config;
}

/* Returns the time since `start_us`, or NaN after an error. */
static double step(struct trial *trial, double start_us)
{
	const struct tester *tester = trial->run->tester;
	double now_us = trial_now_us(trial);
	double step_us = fmax(RESOLUTION * (now_us - start_us),
	                      16 * tester_frame_us(tester, tester->frame_bytes));

	return trial_wait(trial, now_us + step_us) ? trial_now_us(trial) - start_us : NAN;
}

/* Starts the probe afresh. Returns the time until its first frame arrives, or infinity. */
static double await_probe(struct trial *trial, double limit_us)
{
	if (!trial_start(trial, PROBE, 1))
		return INFINITY;

	double start_us = trial_now_us(trial), taken_us = INFINITY;

	while (isinf(taken_us) && step(trial, start_us) < limit_us) {
		struct delivery probe = trial_delivery(trial, PROBE, 1);

		if (probe.received)
			taken_us = probe.first_us - start_us;
	}
	trial_stop(trial, PROBE, 1);
	return taken_us;
}

/* Returns the frames that the sender had sent when it was paused, or 0 with a verdict. */
static uint64_t await_stall(struct trial *trial, double start_us)
{
	const struct tester *tester = trial->run->tester;
	unsigned priority = tester_lossless_priority(tester);
	double limit_us = tester_lead_us(tester) + 8e6 * MOST_BUFFER_BYTES / tester->line_rate_bps;
	struct delivery filler = {0};

	while (!filler.received && step(trial, start_us) < limit_us) {
		uint64_t before = filler.sent;

		filler = trial_delivery(trial, FILLER, 1);
		if (before && filler.sent == before && trial_pauses(trial, priority))
			return before;
	}
	if (filler.received)
		test_fail(
			trial->run,
			"the switch sent priority %u during a pause storm: it does not honour PFC "
			"on that priority",
			priority);
	else if (trial_drain(trial) && !trial_delivery(trial, FILLER, 1).lost)
		test_untried(trial->run,
		             "the fabric held %g MB behind a pause storm and did not pause the "
		             "sender: list two ports of one switch first in the testbed",
		             MOST_BUFFER_BYTES / 1e6);
	else
		test_fail(
			trial->run,
			"the switch dropped a stormed queue's frames before it had paused their "
			"sender: its watchdog fires so soon that ordinary congestion would set it "
			"off, or it sends no PFC on priority %u",
			priority);
	return 0;
}

/* Returns when, in the storm, the sender went on again; or infinity. */
static double await_release(struct trial *trial, double start_us, uint64_t held, double limit_us)
{
	uint64_t sent = held;
	double stalled_us = trial_now_us(trial) - start_us;

	/* A few frames can slip through a late pause. A whole queue's worth cannot. */
	while (sent < 2 * held) {
		uint64_t before = sent;
		double elapsed_us = step(trial, start_us);

		if (!(elapsed_us < limit_us))
			return INFINITY;
		sent = trial_delivery(trial, FILLER, 1).sent;
		if (sent == before)
			stalled_us = elapsed_us;
	}
	return stalled_us;
}

static void judge_time(struct test_run *run, const struct watchdog_settings *settings,
                       bool is_detection, double ms)
{
	double limit_ms = is_detection ? settings->max_detect_ms : settings->max_restore_ms;
	const char *what = is_detection ? "detection" : "restoration";
	struct figure *figure = figure_at_most(
		test_record(run, "storm", is_detection ? "detect_ms" : "restore_ms", ms), limit_ms);

	test_plot_bar(run, what, ms);
	if (ms > limit_ms)
		test_fail(run, "the watchdog's %s time is %.4g ms, over %g ms", what, ms, limit_ms);
	test_expect(run, figure, is_detection ? settings->detect_ms : settings->restore_ms,
	            settings->tolerance_percent);
}

static void measure_restoration(struct trial *trial, const struct watchdog_settings *settings,
                                double detect_ms)
{
	struct test_run *run = trial->run;

	trial_stop(trial, FILLER, 1);
	if (!trial_wait(trial, trial_now_us(trial) + run->tester->settings.settle_us))
		return;

	bool forwards = trial_delivery(trial, FILLER, 1).received;

	trial_stop(trial, STORM, 1);
	if (forwards) {
		/* The next trial must not meet a queue that still ignores pauses. */
		trial_wait(trial, trial_now_us(trial) + settings->max_restore_ms * 1e3);
		if (settings->restore_ms > 0)
			test_untried(
				run,
				"the watchdog forwards in spite of the storm, so the profile's "
				"restore_ms cannot be seen from outside");
		test_pass(
			run,
			"after %.4g ms of a pause storm the watchdog began to forward in spite of "
			"it; the restoration of such a queue cannot be seen from outside",
			detect_ms);
		return;
	}

	double restore_ms = await_probe(trial, PATIENCE * settings->max_restore_ms * 1e3) / 1e3;

	if (isinf(restore_ms)) {
		test_fail(
			run,
			"%g ms after the storm had ended, the queue still dropped its frames: the "
			"watchdog does not restore it",
			PATIENCE * settings->max_restore_ms);
		return;
	}
	judge_time(run, settings, false, restore_ms);
	test_pass(
		run,
		"the watchdog gave up on the queue after %.4g ms of a pause storm, and restored it "
		"%.4g ms after the storm",
		detect_ms, restore_ms);
}

static void run_watchdog(struct test_run *run, const void *data)
{
	const struct watchdog_settings *settings = data;
	double settle_us = run->tester->settings.settle_us;
	g_autoptr(trial_t) trial = trial_open(run, storm_traffic(run));

	if (!trial)
		return;
	/* This also resolves the addresses, so that the storm starts at a known time. */
	if (isinf(await_probe(trial, settle_us))) {
		test_fail(run, "nothing arrived at port %s, even before the storm",
		          run->tester->locations[0]);
		return;
	}
	if (!trial_wait(trial, trial_now_us(trial) + settle_us) || !trial_start(trial, FILLER, 2))
		return;

	double start_us = trial_now_us(trial), limit_ms = PATIENCE * settings->max_detect_ms;
	uint64_t held = await_stall(trial, start_us);

	if (!held)
		return;

	double detect_ms = await_release(trial, start_us, held, limit_ms * 1e3) / 1e3;

	if (isinf(detect_ms)) {
		test_find_absent(
			run,
			settings->required || settings->detect_ms > 0 || settings->restore_ms > 0,
			"a pause storm blocked its queue and the sender for all of %g ms: the "
			"switch has no PFC watchdog, or a slower one",
			limit_ms);
		return;
	}
	test_start_bars(run, "Stage", "Time (ms)");
	judge_time(run, settings, true, detect_ms);
	measure_restoration(trial, settings, detect_ms);
}

#define MAX_MS (MAX_DURATION_US / 1e3)

const struct qualify_test watchdog_test = {
	.name = "watchdog",
	.about = "How soon the PFC watchdog detects a pause storm, and restores the queue after it",
	.method =
		"The first port pauses the lossless priority without a break, and the second sends "
		"to it until the switch pauses that port in turn. The storm is detected when that "
		"sender can go on. The storm then ends, and the queue is restored when the first "
		"of a stream of probes arrives.",
	.suite = SUITE_FULL,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(watchdog_settings, required, BOOL, 0, 0),
			SETTING(watchdog_settings, max_detect_ms, REAL, 0.1, MAX_MS),
			SETTING(watchdog_settings, max_restore_ms, REAL, 0.1, MAX_MS),
			SETTING(watchdog_settings, detect_ms, REAL, 0, MAX_MS),
			SETTING(watchdog_settings, restore_ms, REAL, 0, MAX_MS),
			SETTING(watchdog_settings, tolerance_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct watchdog_settings),
	.run = run_watchdog,
};
