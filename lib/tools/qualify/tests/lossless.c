/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether PFC alone keeps an incast from losing frames, and if not, why. */

#include <inttypes.h>

#include "tools/qualify/tests/fan_in.h"
#include "tools/qualify/tests/loss_bound.h"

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

		g_autoptr(trial_t) trial =
			fan_in_run_streams(run, 2, dscp, 100, settings->duration_us);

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
	g_autoptr(trial_t) control =
		fan_in_run_streams(run, senders, run->tester->settings.lossless_dscp,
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
	g_autoptr(trial_t) trial = fan_in_run_streams(
		run, senders, run->tester->settings.lossless_dscp, 100, settings->duration_us);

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
		             "lossless.duration_us in the profile",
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
