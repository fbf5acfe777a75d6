/* SPDX-License-Identifier: BSD-3-Clause */
/* How soon flows converge under DCQCN, and how fairly they then share a port. */

#include "otg/plan/plan.h"
#include "tools/qualify/statistics.h"
#include "tools/qualify/tests/fan_in.h"

#define MAX_FLOWS 32U /* before they double */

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
	if (!fan_in_measure(trial, until_us, flows, shares->percents, &shares->sum))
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
			early_pauses = trial_lossless_pauses(trial);
			continue;
		}
		for (uint32_t flow = 0; flow < flows; flow++)
			seen->settled.percents[flow] += window.percents[flow] * 2 / WINDOWS;
		seen->settled.sum += window.sum * 2 / WINDOWS;
	}
	seen->late_pauses = trial_lossless_pauses(trial) - early_pauses;
	return true;
}

static void judge_dcqcn(struct trial *trial, const struct fairness_settings *settings,
                        const struct convergence *seen)
{
	struct test_run *run = trial->run;
	uint32_t flows = 2 * settings->flows;
	double deviation = deviation_percent(&seen->settled, flows);
	double due = settings->together_us / 2 / flows /
	             tester_frame_us(run->tester, run->tester->frame_bytes);
	bool has_settled = !seen->late_pauses && deviation <= settings->tolerance_percent &&
	                   seen->settled.sum >= settings->min_percent;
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
	test_record(run, name, "pause_frames", (double)trial_lossless_pauses(trial));
	if (seen->first_fair_us > 0)
		test_record(run, name, "convergence_ms", seen->first_fair_us / 1e3);
	test_pass(run, "%u flows settled within %.1f%% of equal shares, without PFC", flows,
	          spread->max);
	if (!trial_senders(trial).cnp_rx)
		test_fail(run,
		          "the senders got no CNP in a %u:1 incast: ECN is off, or the switch "
		          "drops CNPs",
		          flows);
	else if (!has_settled &&
	         !test_had_frames(run, due, LEAST_COUNTED_FRAMES, "dcqcn.together_us"))
		return;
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
}

static void run_dcqcn(struct test_run *run, const void *data)
{
	const struct fairness_settings *settings = data;
	json_t *config = fan_in_writes(run, 2 * settings->flows);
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

	g_prefix_error(error, "%s.dcqcn_settings is not valid in an OTG config: ", path);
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
