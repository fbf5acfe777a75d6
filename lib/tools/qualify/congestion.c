/* SPDX-License-Identifier: BSD-3-Clause */
/* RoCE under congestion control: incast, and DCQCN's convergence and fairness. */

#include <inttypes.h>

#include "otg/plan/plan.h"
#include "tools/qualify/loss_bound.h"
#include "tools/qualify/statistics.h"
#include "tools/qualify/trial.h"

#define MAX_FLOWS 32U /* at the start of the DCQCN test */

/* Flows of writes to port 0, from the other ports in turn. */
static json_t *writes_to_one_port(struct test_run *run, uint32_t flows)
{
	json_t *config = traffic_new(run);

	for (uint32_t flow = 0; flow < flows; flow++)
		traffic_add_writes(run, config, 1 + flow % (run->tester->port_count - 1), 0);
	return config;
}

/* Wait, and give the share of the line that each flow took meanwhile, and their sum. */
static bool measure_until(struct trial *trial, double until_us, uint32_t flows, double *percents,
                          double *sum)
{
	g_autofree double *before = g_new(double, flows);
	double start_us = trial_written(trial, flows, before);

	if (!trial_wait(trial, until_us))
		return false;

	double seconds = (trial_written(trial, flows, percents) - start_us) / 1e6;

	*sum = 0;
	for (uint32_t flow = 0; flow < flows; flow++) {
		double bps = seconds > 0 ? 8 * (percents[flow] - before[flow]) / seconds : 0;

		percents[flow] = 100 * bps / trial->run->tester->line_rate_bps;
		*sum += percents[flow];
	}
	return true;
}

static uint64_t lossless_pauses(struct trial *trial)
{
	const struct tester *tester = trial->run->tester;

	return trial_pauses(trial, tester_lossless_priority(tester));
}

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
	g_autoptr(trial_t) trial = trial_open(run, writes_to_one_port(run, senders));
	g_autofree double *percents = g_new(double, senders);
	double percent;

	if (!trial || !trial_start(trial, 0, senders) ||
	    !measure_until(trial, settings->duration_us, senders, percents, &percent))
		return;

	uint64_t cnps = trial_senders(trial).cnp_rx, pauses = lossless_pauses(trial);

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

	/* Closing counts what never arrived. */
	uint64_t earlier_drops = run->on_tester.counts[TALLY_DROPS];
	g_autofree char *without_loss =
		explain_resending(run->tester, frames_beyond_window(trial), pauses);

	g_clear_pointer(&trial, trial_close);
	if (sent.frames_retx)
		test_fail(run, "%" PRIu64 " frames of a %s incast had to be sent again: %s",
		          sent.frames_retx, name,
		          run->on_tester.counts[TALLY_DROPS] > earlier_drops
		                  ? "the lossless priority loses frames (the throughput and "
		                    "lossless tests tell why)"
		                  : without_loss);
	else if (percent < settings->min_percent)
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

struct fairness_settings {
	uint32_t flows;
	double alone_us, together_us;
	double tolerance_percent;
	double min_percent;
	json_t *dcqcn_settings; /* OTG's, or false for the testbed's congestion control */
};

/* Rates are sampled so many times in `together_us`. The second half of them is judged. */
#define WINDOWS 20

/* Shares of the line over some time. */
struct shares {
	double percents[2 * MAX_FLOWS];
	double sum;
};

static bool measure_window(struct trial *trial, double until_us, uint32_t flows,
                           struct shares *shares)
{
	if (!measure_until(trial, until_us, flows, shares->percents, &shares->sum))
		return false;
	for (uint32_t flow = 0; flow < flows; flow++) {
		g_autofree char *series = g_strdup_printf("flow %u", flow + 1);

		test_plot(trial->run, series, until_us / 1e3, shares->percents[flow]);
	}
	return true;
}

/* Of the flow that is furthest from an equal share. */
static double deviation_percent(const struct shares *shares, uint32_t flows)
{
	double furthest = 0;

	if (shares->sum == 0)
		return 100;
	for (uint32_t flow = 0; flow < flows; flow++)
		furthest = fmax(furthest, fabs(shares->percents[flow] * flows / shares->sum - 1));
	return 100 * furthest;
}

struct convergence {
	double first_fair_us;  /* after the flows doubled; 0 if no window was fair */
	struct shares settled; /* in the second half */
	uint64_t late_pauses;  /* likewise */
};

static bool follow_rates(struct trial *trial, const struct fairness_settings *settings,
                         struct convergence *seen)
{
	uint32_t flows = 2 * settings->flows;
	uint64_t early_pauses = 0;
	struct shares window;

	if (!trial_start(trial, 0, settings->flows) ||
	    !measure_window(trial, settings->alone_us, flows, &window) ||
	    !trial_start(trial, settings->flows, settings->flows))
		return false;
	for (unsigned i = 1; i <= WINDOWS; i++) {
		double elapsed_us = settings->together_us * i / WINDOWS;

		if (!measure_window(trial, settings->alone_us + elapsed_us, flows, &window))
			return false;
		if (seen->first_fair_us == 0 &&
		    deviation_percent(&window, flows) <= settings->tolerance_percent)
			seen->first_fair_us = elapsed_us;
		if (2 * i <= WINDOWS) {
			early_pauses = lossless_pauses(trial);
			continue;
		}
		for (uint32_t flow = 0; flow < flows; flow++)
			seen->settled.percents[flow] += window.percents[flow] * 2 / WINDOWS;
		seen->settled.sum += window.sum * 2 / WINDOWS;
	}
	seen->late_pauses = lossless_pauses(trial) - early_pauses;
	return true;
}

static void judge_dcqcn(struct trial *trial, const struct fairness_settings *settings,
                        const struct convergence *seen)
{
	struct test_run *run = trial->run;
	uint32_t flows = 2 * settings->flows;
	double deviation = deviation_percent(&seen->settled, flows);
	const char *cause = trial_senders(trial).frames_retx
	                            ? "frames were lost or reordered, and had to be sent again"
	                            : NULL;
	g_autofree char *name = g_strdup_printf("%u flows", flows);
	const struct figure *spread =
		figure_at_most(test_record(run, name, "deviation_percent", deviation),
	                       settings->tolerance_percent);

	test_record(run, name, "jain_index", jain_index(seen->settled.percents, flows));
	figure_at_least(test_record(run, name, "throughput_percent", seen->settled.sum),
	                settings->min_percent);
	test_record(run, name, "pause_frames", (double)lossless_pauses(trial));
	if (seen->first_fair_us > 0)
		test_record(run, name, "convergence_ms", seen->first_fair_us / 1e3);
	if (!trial_senders(trial).cnp_rx)
		test_fail(run,
		          "the senders got no CNP in a %u:1 incast: ECN is off, or the switch "
		          "drops CNPs",
		          flows);
	else if (seen->late_pauses)
		test_fail(run,
		          "the switch still pauses the senders after %g ms: it marks too late or "
		          "too little for congestion control to act before PFC",
		          settings->together_us / 2e3);
	else if (deviation > settings->tolerance_percent)
		test_fail(run, "a flow settled %.1f%% from its fair share, over %g%%: %s",
		          deviation, settings->tolerance_percent,
		          cause ?: "marking is uneven, or too sparse for the rates to converge");
	else if (seen->settled.sum < settings->min_percent)
		test_fail(run, "the flows settled at %.1f%% of the line, under %g%%: %s",
		          seen->settled.sum, settings->min_percent,
		          cause ?: "the switch marks too early or too much");
	test_pass(run, "%u flows settled within %.1f%% of equal shares, without PFC", flows,
	          spread->max);
}

static void run_dcqcn(struct test_run *run, const void *data)
{
	const struct fairness_settings *settings = data;
	json_t *config = writes_to_one_port(run, 2 * settings->flows);
	struct convergence seen = {0};

	if (!json_is_false(settings->dcqcn_settings))
		traffic_set_dcqcn(config, settings->dcqcn_settings);

	g_autoptr(trial_t) trial = trial_open(run, config);

	test_start_chart(run, "Time (ms)", "Share of the line (%)");
	if (trial && follow_rates(trial, settings, &seen))
		judge_dcqcn(trial, settings, &seen);
}

/* Planning a config that has the settings finds a mistake now, and not in mid-run. */
static bool check_dcqcn(const void *data, const char *path, GError **error)
{
	const struct fairness_settings *settings = data;

	if (json_is_false(settings->dcqcn_settings))
		return true;

	struct bench_options options = bench_options_default("gather");
	struct testbed *testbed = testbed_from_json(NULL, NULL);
	g_autoptr(json_t) config = bench_config(&options, testbed, UINT16_MAX, NULL);

	traffic_set_dcqcn(config, settings->dcqcn_settings);

	struct plan *plan = otg_plan(config, testbed, NULL, error);
	bool sound = plan;

	g_prefix_error(error, "%s.dcqcn_settings, put in a config: ", path);
	g_clear_pointer(&plan, plan_free);
	testbed_free(testbed);
	return sound;
}

const struct qualify_test dcqcn_test = {
	.name = "dcqcn",
	.about = "When the flows into a port double, they converge on equal shares without PFC",
	.method = "Some QPs write to the first port for alone_us, and as many again join them for "
		  "together_us. Their shares of the line are judged over the second half of that "
		  "time, in which the switch must not pause them.",
	.suite = SUITE_STANDARD,
	.least_ports = 3,
	.fields =
		(const struct json_field[]){
			SETTING(fairness_settings, flows, U32, 1, MAX_FLOWS),
			SETTING(fairness_settings, alone_us, REAL, 100, MAX_DURATION_US),
			SETTING(fairness_settings, together_us, REAL, 1000, MAX_DURATION_US),
			SETTING(fairness_settings, tolerance_percent, REAL, 0, 100),
			SETTING(fairness_settings, min_percent, REAL, 0, 100),
			SETTING(fairness_settings, dcqcn_settings, JSON, 0, 0),
			{0},
		},
	.settings_size = sizeof(struct fairness_settings),
	.check = check_dcqcn,
	.run = run_dcqcn,
};
