/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The ECN marking curve, from traffic alone. Two streams without congestion control offer one port
 * slightly more than its line rate, so that its queue grows slowly. A frame's latency above the
 * least gives the depth that it met. The slower the growth, the less it matters whether the switch
 * marks as frames enter the queue or as they leave.
 */

#include "tools/qualify/tests/marking.h"
#include "tools/qualify/trial.h"

#define MAX_EXCESS 0.1 /* of the line */
#define CHART_POINTS 64

struct curve_settings {
	uint32_t frames, frame_bytes;
	double max_depth_us;
	double kmin_bytes, kmax_bytes, pmax; /* what is expected, or 0 */
	double tolerance_percent;
};

/* Fill the queue to `depth_bytes` over so many frames, and count them. */
static bool sweep(struct test_run *run, uint32_t frame_bytes, uint32_t frames, double depth_bytes,
                  struct marking_counts *counts)
{
	double frame_us = tester_frame_us(run->tester, frame_bytes);
	double queued_frames = depth_bytes / frame_bytes;
	double drained_frames = fmax(frames, queued_frames / MAX_EXCESS);
	json_t *config = traffic_new(run);

	for (uint32_t port = 1; port <= 2; port++)
		traffic_add_stream(
			run, config,
			&(struct stream){.from = port,
		                         .dscp = run->tester->settings.lossless_dscp,
		                         .ecn_capable = true,
		                         .frame_bytes = frame_bytes,
		                         .percent = 50 * (1 + queued_frames / drained_frames),
		                         .duration_us = drained_frames * frame_us});
	traffic_add_capture(config, 0);

	g_autoptr(trial_t) trial = trial_run_streams(run, config);
	g_autoptr(GArray) captured = trial ? trial_arrivals(trial, 0, 0, 2) : NULL;

	if (!captured)
		return false;

	const struct arrival *arrivals = (const struct arrival *)captured->data;
	double least_us = INFINITY;

	for (unsigned i = 0; i < captured->len; i++)
		least_us = fmin(least_us, arrivals[i].latency_us);
	for (unsigned i = 0; i < captured->len; i++) {
		double ahead = (arrivals[i].latency_us - least_us) / frame_us;

		/* Once the streams have ended, a frame leaves a shorter queue than it met. */
		if (i + ahead < captured->len)
			marking_count(counts, ahead * frame_bytes, arrivals[i].marked);
	}
	return true;
}

static void plot(struct test_run *run, const struct marking_counts *counts,
                 const struct marking_curve *curve)
{
	const unsigned group = MARKING_BINS / CHART_POINTS;

	test_start_chart(run, "Queue depth (KB)", "Frames marked (%)");
	for (unsigned first = 0; first < MARKING_BINS; first += group) {
		double depth = (first + group / 2.0) * counts->bin_bytes, frames = 0, marked = 0;

		for (unsigned bin = first; bin < first + group; bin++) {
			frames += counts->frames[bin];
			marked += counts->marked[bin];
		}
		if (frames == 0)
			continue;
		test_plot(run, "measured", depth / 1e3, 100 * marked / frames);
		test_plot(run, "fitted", depth / 1e3, 100 * marking_probability(curve, depth));
	}
}

static double deepest_bytes(const struct marking_counts *counts)
{
	unsigned end = MARKING_BINS;

	while (end && !counts->frames[end - 1])
		end--;
	return end * counts->bin_bytes;
}

/* Fit the counts, and fail the test if they show no whole curve. */
static bool fit(struct test_run *run, const struct marking_counts *counts,
                struct marking_curve *curve)
{
	unsigned priority = tester_lossless_priority(run->tester);

	if (!marking_fit(counts, curve)) {
		test_fail(run,
		          "no frame was marked, even behind a queue of %.0f KB: ECN is off on "
		          "priority %u, or Kmin lies beyond ecn.max_depth_us",
		          deepest_bytes(counts) / 1e3, priority);
		return false;
	}
	plot(run, counts, curve);
	if (!curve->saturated)
		test_fail(run,
		          "marking begins near %.0f KB, but some frames pass unmarked at %.0f KB, "
		          "the deepest queue reached: Kmax lies above the PFC threshold or "
		          "ecn.max_depth_us",
		          curve->kmin_bytes / 1e3, curve->kmax_bytes / 1e3);
	return curve->saturated;
}

/* A quick sweep finds Kmax, a second covers the whole curve, and a third its foot. */
static bool estimate(struct test_run *run, const struct curve_settings *settings,
                     struct marking_curve *curve)
{
	uint32_t frame_bytes = MIN(settings->frame_bytes, run->tester->frame_bytes);
	double depth =
		settings->max_depth_us / tester_frame_us(run->tester, frame_bytes) * frame_bytes;
	struct marking_counts counts = {.bin_bytes = depth / MARKING_BINS};

	if (!sweep(run, frame_bytes, settings->frames / 2, depth, &counts) ||
	    !fit(run, &counts, curve))
		return false;
	depth = fmin(depth, 1.25 * curve->kmax_bytes + 16 * counts.bin_bytes);
	counts = (struct marking_counts){.bin_bytes = depth / MARKING_BINS};
	if (!sweep(run, frame_bytes, settings->frames, depth, &counts) || !fit(run, &counts, curve))
		return false;
	depth = curve->kmin_bytes + (curve->kmax_bytes - curve->kmin_bytes) / 8;
	return sweep(run, frame_bytes, settings->frames, depth, &counts) &&
	       fit(run, &counts, curve);
}

static void run_ecn(struct test_run *run, const void *data)
{
	const struct curve_settings *settings = data;
	struct marking_curve curve;

	if (!estimate(run, settings, &curve))
		return;

	struct figure *kmin = test_record(run, "curve", "kmin_bytes", curve.kmin_bytes);
	struct figure *kmax = test_record(run, "curve", "kmax_bytes", curve.kmax_bytes);
	struct figure *pmax = test_record(run, "curve", "pmax", curve.pmax);

	test_expect(run, kmin, settings->kmin_bytes, settings->tolerance_percent);
	test_expect(run, kmax, settings->kmax_bytes, settings->tolerance_percent);
	test_expect(run, pmax, settings->pmax, settings->tolerance_percent);
	test_pass(run, "Kmin is about %.0f KB, Kmax %.0f KB and Pmax %.3f", kmin->mean / 1e3,
	          kmax->mean / 1e3, pmax->mean);
}

const struct qualify_test ecn_test = {
	.name = "ecn",
	.about = "The ECN marking curve: estimates of Kmin, Kmax and Pmax",
	.method = "Two ports offer the first port slightly more than its line rate, so that its "
		  "queue grows slowly. A frame's latency tells the depth that it met. Three sweeps "
		  "cover the curve, and Kmin, Kmax and Pmax are the values of greatest likelihood.",
	.suite = SUITE_STANDARD,
	.least_ports = 3,
	.fields =
		(const struct json_field[]){
			SETTING(curve_settings, frames, U32, 1000, 1500000),
			SETTING(curve_settings, frame_bytes, U32, 64, 16383),
			SETTING(curve_settings, max_depth_us, REAL, 1, 1e6),
			SETTING(curve_settings, kmin_bytes, REAL, 0, 0),
			SETTING(curve_settings, kmax_bytes, REAL, 0, 0),
			SETTING(curve_settings, pmax, REAL, 0, 1),
			SETTING(curve_settings, tolerance_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct curve_settings),
	.run = run_ecn,
};
