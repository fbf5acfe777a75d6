/* SPDX-License-Identifier: BSD-3-Clause */
/* Reordering, which spraying and adaptive routing cause, from the sequence numbers of streams. */

#include "tools/qualify/trial.h"

#define MOST_CAPTURES 4U

struct reordering_settings {
	double duration_us;
	double load_percent;
	uint32_t max_depth_frames;
};

static uint32_t capture_count(const struct tester *tester)
{
	return MIN(MOST_CAPTURES, tester->port_count);
}

/* A flow has the number of the port that sends it. */
static uint32_t captured_flow(const struct tester *tester, uint32_t index)
{
	return index * tester->port_count / capture_count(tester);
}

static json_t *crossing_streams(struct test_run *run, const struct reordering_settings *settings)
{
	const struct tester *tester = run->tester;
	json_t *config = traffic_new(run);
	struct stream stream = {.dscp = tester->settings.lossless_dscp,
	                        .frame_bytes = tester->frame_bytes,
	                        .percent = settings->load_percent,
	                        .duration_us = settings->duration_us};

	for (stream.from = 0; stream.from < tester->port_count; stream.from++) {
		stream.to = tester_far_port(tester, stream.from);
		traffic_add_stream(run, config, &stream);
	}
	for (uint32_t i = 0; i < capture_count(tester); i++)
		traffic_add_capture(config, tester_far_port(tester, captured_flow(tester, i)));
	return config;
}

/* For each frame, how far the stream's highest sequence number so far was ahead of its own. */
static bool add_depths(struct trial *trial, uint32_t flow, GArray *depths)
{
	g_autoptr(GArray) arrivals =
		trial_arrivals(trial, tester_far_port(trial->run->tester, flow), flow, 1);
	uint32_t highest = 0;

	for (guint i = 0; arrivals && i < arrivals->len; i++) {
		uint32_t sequence = g_array_index(arrivals, struct arrival, i).sequence;

		highest = MAX(highest, sequence);

		double depth = highest - sequence;

		g_array_append_val(depths, depth);
	}
	return arrivals;
}

/* Plots the share of frames beyond each depth. Returns the share that was reordered at all. */
static double plot_depths(struct test_run *run, const GArray *sorted)
{
	const double *depths = (const double *)sorted->data;
	double deepest = fmax(1, depths[sorted->len - 1]), reordered = 0;
	uint32_t points = (uint32_t)fmin(deepest, 100);
	guint within = 0;

	test_start_chart(run, "Depth of reordering (frames)", "Frames within that depth (%)");
	for (uint32_t i = 0; i <= points; i++) {
		double depth = round(deepest * i / points);

		while (within < sorted->len && depths[within] <= depth)
			within++;
		test_plot(run, "frames", depth, 100.0 * within / sorted->len);
		if (i == 0)
			reordered = 100.0 * (sorted->len - within) / sorted->len;
	}
	return reordered;
}

static void run_reordering(struct test_run *run, const void *data)
{
	const struct reordering_settings *settings = data;
	const struct tester *tester = run->tester;
	g_autoptr(trial_t) trial = trial_run_streams(run, crossing_streams(run, settings));
	g_autoptr(GArray) depths = g_array_new(false, false, sizeof(double));

	for (uint32_t i = 0; i < capture_count(tester); i++)
		if (!trial || !add_depths(trial, captured_flow(tester, i), depths))
			return;
	g_array_sort(depths, compare_doubles);

	bool is_tolerated = tester->bench.endpoints.rx_reordering;
	double percent = plot_depths(run, depths);
	double depth = g_array_index(depths, double, depths->len - 1);
	const struct figure *share = test_record(run, "streams", "reordered_percent", percent);
	const struct figure *deepest =
		figure_at_most(test_record(run, "streams", "depth_frames", depth),
	                       is_tolerated ? settings->max_depth_frames : 0);

	if (depth > 0 && !is_tolerated)
		test_fail(run,
		          "%.3g%% of the frames were overtaken, by up to %.0f others: the fabric "
		          "spreads a flow over several paths, and RC receivers would ask for them "
		          "again; give --rx-reordering if your NICs keep frames that come early",
		          percent, depth);
	else if (depth > settings->max_depth_frames)
		test_fail(
			run,
			"a frame was overtaken by %.0f others, over %u: the paths over which a "
			"flow is spread differ too much in delay, as when one link is slow or long",
			depth, settings->max_depth_frames);
	if (deepest->max > 0)
		test_pass(run, "%.3g%% of the frames were overtaken, by at most %.0f others",
		          share->mean, deepest->max);
	else
		test_pass(run, "all %u captured frames arrived in order", depths->len);
}

const struct qualify_test reordering_test = {
	.name = "reordering",
	.about = "How many frames spraying or adaptive routing reorders, and how deeply",
	.method = "Each port sends one lossless stream at load_percent to the port half the list "
		  "away, and up to four of the streams are captured. A frame's depth is how far "
		  "the highest sequence number so far is ahead of its own. Unless the receivers "
		  "keep frames that "
		  "come early (--rx-reordering), no frame may be overtaken.",
	.suite = SUITE_FULL,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(reordering_settings, duration_us, REAL, 10, MAX_DURATION_US),
			SETTING(reordering_settings, load_percent, REAL, 1, 100),
			SETTING(reordering_settings, max_depth_frames, U32, 0, 0),
			{0},
		},
	.settings_size = sizeof(struct reordering_settings),
	.run = run_reordering,
};
