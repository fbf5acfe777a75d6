/* SPDX-License-Identifier: BSD-3-Clause */
/* RoCE incasts under congestion control. */

#include <inttypes.h>

#include "tools/qualify/statistics.h"
#include "tools/qualify/tests/fan_in.h"
#include "tools/qualify/tests/loss_bound.h"

struct incast_settings {
	double duration_us;
	double min_percent;
};

static uint64_t frames_beyond_window(struct trial *trial)
{
	return session_snapshot(trial->session)->ports[0].drops[DROP_REORDER_WINDOW];
}

/* Why frames were sent again although the fabric lost none. */
static char *explain_resending(const struct tester *tester, uint64_t too_early, uint64_t pauses)
{
	if (too_early)
		return g_strdup_printf(
			"none was lost, but %" PRIu64 " came too early for the receiver's "
			"reorder window: the fabric spreads a flow over paths that %s",
			too_early,
			pauses ? "pauses hold up unequally" : "differ too much in delay");
	return g_strdup(tester->bench.endpoints.rx_reordering
	                        ? "none was lost, so the fabric holds them beyond the time-out"
	                        : "none was lost, so the fabric reorders them or holds them beyond "
	                          "the time-out; give --rx-reordering if your NICs keep frames "
	                          "that come early");
}

static void measure_incast(struct test_run *run, const struct incast_settings *settings,
                           uint32_t senders)
{
	g_autoptr(trial_t) trial = trial_open(run, fan_in_writes(run, senders));
	g_autofree double *percents = g_new(double, senders);
	double percent;

	if (!trial || !trial_start(trial, 0, senders) ||
	    !fan_in_measure(trial, settings->duration_us, senders, percents, &percent))
		return;

	uint64_t cnps = trial_senders(trial).cnp_rx, pauses = trial_lossless_pauses(trial);

	/* A frame that is lost near the end is sent again only after it. */
	if (!trial_drain(trial))
		return;

	g_autofree char *name = g_strdup_printf("%u:1", senders);
	struct qp_source_counters sent = trial_senders(trial);
	g_autofree char *no_loss = test_claim_no_loss(run, name, sent.frames_tx);

	test_plot_bar(run, name, percent);
	figure_at_least(test_record(run, name, "throughput_percent", percent),
	                settings->min_percent);
	test_record(run, name, "jain_index", jain_index(percents, senders));
	figure_at_most(test_record(run, name, "retransmitted_frames", (double)sent.frames_retx), 0);
	test_record(run, name, "cnps", (double)cnps);
	test_record(run, name, "pause_frames", (double)pauses);

	double due = settings->duration_us / tester_frame_us(run->tester, run->tester->frame_bytes);

	/* Closing counts what never arrived. */
	uint64_t earlier_drops = run->on_tester.counts[TALLY_DROPS];
	g_autofree char *without_loss =
		explain_resending(run->tester, frames_beyond_window(trial), pauses);

	g_clear_pointer(&trial, trial_close);
	if (sent.frames_retx)
		test_fail(run, "%" PRIu64 " frame%s of a %s incast had to be sent again: %s",
		          sent.frames_retx, plural_s(sent.frames_retx), name,
		          run->on_tester.counts[TALLY_DROPS] > earlier_drops
		                  ? "the lossless priority loses frames (the throughput and "
		                    "lossless tests tell why)"
		                  : without_loss);
	else if (percent < settings->min_percent &&
	         test_had_frames(run, due, LEAST_COUNTED_FRAMES, "incast.duration_us"))
		test_fail(run,
		          "a %s incast used %.1f%% of the line, under %g%%: the switch marks so "
		          "early or so much that the senders slow too far",
		          name, percent, settings->min_percent);
	test_pass(run,
	          "incasts of up to %s lost nothing, and the widest used %.1f%% of the line; in "
	          "it, %s",
	          name, percent, no_loss);
}

static void run_incast(struct test_run *run, const void *data)
{
	const struct tester *tester = run->tester;
	struct incast_settings settings = *(const struct incast_settings *)data;

	test_start_bars(run, "Incast", "Throughput (% of the line)");
	for (uint32_t senders = 2; senders; senders = tester_next_fan_in(tester, senders)) {
		if (!tester_next_fan_in(tester, senders))
			settings.duration_us = loss_trial_us(tester, settings.duration_us,
			                                     fmax(settings.min_percent / 100, 0.5),
			                                     tester->settings.repetitions);
		measure_incast(run, &settings, senders);
	}
}

const struct qualify_test incast_test = {
	.name = "incast",
	.about = "RoCE writes to one port, from 2:1 up, with ECN, congestion control and PFC",
	.method = "Two ports, then four and so on, and last all the others write to the first port "
		  "over RoCE, with congestion control. No frame may have to be sent again.",
	.suite = SUITE_STANDARD,
	.heeds_loss_rate = true,
	.least_ports = 3,
	.fields =
		(const struct json_field[]){
			SETTING(incast_settings, duration_us, REAL, 100, MAX_DURATION_US),
			SETTING(incast_settings, min_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct incast_settings),
	.run = run_incast,
};
