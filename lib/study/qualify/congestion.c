/* SPDX-License-Identifier: BSD-3-Clause */
/* RoCE under congestion control: incast, and DCQCN's convergence and fairness. */

#include <inttypes.h>

#include "study/qualify/trial.h"

#define MAX_FLOWS 32U /* at the start of the DCQCN test */

/* Flows of writes to port 0, from the other ports in turn. */
static struct trial *open_writes(struct probe *probe, uint32_t flows)
{
	json_t *config = traffic_new(probe);

	for (uint32_t flow = 0; flow < flows; flow++)
		traffic_add_writes(probe, config, 1 + flow % (probe->rig->port_count - 1), 0);
	return trial_open(probe, config);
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

		percents[flow] = 100 * bps / trial->probe->rig->line_rate_bps;
		*sum += percents[flow];
	}
	return true;
}

static uint64_t lossless_pauses(struct trial *trial)
{
	const struct rig *rig = trial->probe->rig;

	return trial_pauses(trial, rig_priority(rig, rig->settings.lossless_dscp));
}

struct incast_settings {
	double duration_us;
	double min_percent;
};

static void measure_incast(struct probe *probe, const struct incast_settings *settings,
                           uint32_t senders)
{
	g_autoptr(trial_t) trial = open_writes(probe, senders);
	g_autofree double *percents = g_new(double, senders);
	double percent;

	if (!trial || !trial_start(trial, 0, senders) ||
	    !measure_until(trial, settings->duration_us, senders, percents, &percent))
		return;

	g_autofree char *name = g_strdup_printf("%u:1", senders);
	struct qp_source_counters sent = trial_senders(trial);

	probe_record(probe, name, "throughput_percent", percent);
	probe_record(probe, name, "jain_index", jain_index(percents, senders));
	probe_record(probe, name, "retransmitted_frames", (double)sent.frames_retx);
	probe_record(probe, name, "cnps", (double)sent.cnp_rx);
	probe_record(probe, name, "pause_frames", (double)lossless_pauses(trial));
	if (sent.frames_retx)
		probe_fail(probe,
		           "%" PRIu64
		           " frames of a %s incast had to be sent again: the lossless priority "
		           "loses frames (the throughput and lossless tests tell why)",
		           sent.frames_retx, name);
	else if (percent < settings->min_percent)
		probe_fail(probe,
		           "a %s incast used %.1f%% of the line, under %g%%: the switch marks so "
		           "early or "
		           "so much that the senders slow too far",
		           name, percent, settings->min_percent);
	probe_pass(probe,
	           "incasts of up to %s lost nothing, and the widest used %.1f%% of the line", name,
	           percent);
}

static void run_incast(struct probe *probe, const void *settings)
{
	for (uint32_t senders = 2; senders; senders = rig_next_fan_in(probe->rig, senders))
		measure_incast(probe, settings, senders);
}

const struct qualify_test incast_test = {
	.name = "incast",
	.about = "RoCE writes to one port, from 2:1 up, with ECN, congestion control and PFC",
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

struct dcqcn_settings {
	uint32_t flows;
	double alone_us, together_us;
	double tolerance_percent;
	double min_percent;
};

/* Rates are averaged over windows of this share of `together_us`. */
#define WINDOWS 20

struct window {
	double percents[2 * MAX_FLOWS];
	double sum;
	double deviation_percent; /* of the flow that is furthest from an equal share */
	uint64_t pauses;
};

static bool measure_window(struct trial *trial, double until_us, uint32_t flows,
                           struct window *window)
{
	uint64_t pauses = lossless_pauses(trial);

	if (!measure_until(trial, until_us, flows, window->percents, &window->sum))
		return false;
	window->pauses = lossless_pauses(trial) - pauses;
	window->deviation_percent = window->sum > 0 ? 0 : 100;
	for (uint32_t flow = 0; flow < flows; flow++) {
		g_autofree char *series = g_strdup_printf("flow %u", flow + 1);
		double share = window->percents[flow] * flows / window->sum;

		probe_plot(trial->probe, series, until_us / 1e3, window->percents[flow]);
		window->deviation_percent = fmax(window->deviation_percent, 100 * fabs(share - 1));
	}
	return true;
}

static void judge_dcqcn(struct trial *trial, const struct dcqcn_settings *settings,
                        const struct window *last)
{
	struct probe *probe = trial->probe;

	if (!trial_senders(trial).cnp_rx)
		probe_fail(probe,
		           "the senders got no CNP in a %u:1 incast: ECN is off, or the switch "
		           "drops CNPs",
		           2 * settings->flows);
	else if (last->pauses)
		probe_fail(
			probe,
			"the switch still pauses the senders after %g ms: it marks too late or too "
			"little for congestion control to act before PFC",
			settings->together_us / 1e3);
	else if (last->deviation_percent > settings->tolerance_percent)
		probe_fail(probe,
		           "%g ms after %u flows joined, one is still %.0f%% from its fair share, "
		           "over "
		           "%g%%: marking is uneven, or too sparse for the rates to converge",
		           settings->together_us / 1e3, settings->flows, last->deviation_percent,
		           settings->tolerance_percent);
	else if (last->sum < settings->min_percent)
		probe_fail(probe,
		           "the flows settled at %.1f%% of the line, under %g%%: the switch marks "
		           "too early or too much",
		           last->sum, settings->min_percent);
}

static void run_dcqcn(struct probe *probe, const void *data)
{
	const struct dcqcn_settings *settings = data;
	uint32_t flows = 2 * settings->flows;
	double window_us = settings->together_us / WINDOWS, converged_us = 0;
	g_autoptr(trial_t) trial = open_writes(probe, flows);
	struct window window;

	probe_chart(probe, "Time (ms)", "Share of the line (%)");
	if (!trial || !trial_start(trial, 0, settings->flows) ||
	    !measure_window(trial, settings->alone_us, flows, &window) ||
	    !trial_start(trial, settings->flows, settings->flows))
		return;
	for (unsigned i = 1; i <= WINDOWS; i++) {
		if (!measure_window(trial, settings->alone_us + i * window_us, flows, &window))
			return;
		if (window.deviation_percent <= settings->tolerance_percent && converged_us == 0)
			converged_us = i * window_us;
	}

	g_autofree char *name = g_strdup_printf("%u then %u flows", settings->flows, flows);

	probe_record(probe, name, "deviation_percent", window.deviation_percent);
	probe_record(probe, name, "jain_index", jain_index(window.percents, flows));
	probe_record(probe, name, "throughput_percent", window.sum);
	probe_record(probe, name, "pause_frames", (double)lossless_pauses(trial));
	judge_dcqcn(trial, settings, &window);
	if (converged_us > 0)
		probe_pass(probe, "%u flows came within %g%% of equal shares in %.3g ms", flows,
		           settings->tolerance_percent,
		           probe_record(probe, name, "convergence_ms", converged_us / 1e3)->mean);
}

const struct qualify_test dcqcn_test = {
	.name = "dcqcn",
	.about = "When the flows into a port double, they converge on equal shares without PFC",
	.least_ports = 3,
	.fields =
		(const struct json_field[]){
			SETTING(dcqcn_settings, flows, U32, 1, MAX_FLOWS),
			SETTING(dcqcn_settings, alone_us, REAL, 100, MAX_DURATION_US),
			SETTING(dcqcn_settings, together_us, REAL, 1000, MAX_DURATION_US),
			SETTING(dcqcn_settings, tolerance_percent, REAL, 0, 100),
			SETTING(dcqcn_settings, min_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct dcqcn_settings),
	.run = run_dcqcn,
};
