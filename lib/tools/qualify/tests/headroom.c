/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The XOFF point and the headroom of one ingress port. A storm blocks the egress, so all that the
 * second port sends stays in the switch until the storm ends.
 */

#include <inttypes.h>

#include "tools/qualify/trial.h"

struct headroom_settings {
	uint32_t frame_bytes;
	double max_depth_us;
	double xoff_bytes, headroom_bytes; /* what is expected, or 0 */
	double tolerance_percent;
};

struct filling {
	uint64_t sent, held;
	bool drew_pause, leaked;
};

/* `stream` gives the frames' size, and their number or their time. */
static bool fill(struct test_run *run, struct stream stream, struct filling *filling)
{
	const struct tester *tester = run->tester;
	double lead_us = tester_lead_us(tester);
	double storm_us = 2 * lead_us + stream.duration_us +
	                  stream.frames * tester_frame_us(tester, stream.frame_bytes);
	json_t *config = traffic_new(run);

	stream.from = 1;
	stream.dscp = tester->settings.lossless_dscp;
	stream.percent = 100;
	stream.delay_us = lead_us;
	traffic_add_stream(run, config, &stream);
	traffic_add_pause_storm(run, config, 0, tester_lossless_priority(tester), storm_us);

	g_autoptr(trial_t) trial = trial_run_streams(run, config);

	if (!trial)
		return false;

	struct delivery delivery = trial_delivery(trial, 0, 1);

	*filling =
		(struct filling){delivery.sent, delivery.received, trial_lossless_pauses(trial) > 0,
	                         delivery.received && delivery.first_us < storm_us / 2};
	return true;
}

/* Whether the queue was blocked and its sender paused. If not, the test has its verdict. */
static bool check_blocked(struct test_run *run, const struct filling *filling)
{
	unsigned priority = tester_lossless_priority(run->tester);

	if (filling->leaked)
		test_fail(
			run,
			"the switch sent priority %u during a pause storm: it does not honour PFC "
			"on that priority",
			priority);
	else if (!filling->held)
		test_fail(run, "no frame arrived after the storm: a watchdog dropped the queue, so "
		               "lower headroom.max_depth_us in the profile");
	else if (!filling->drew_pause && filling->held < filling->sent)
		test_fail(run,
		          "the switch dropped frames of priority %u and never paused their sender: "
		          "it sends no PFC, or a link is lossy",
		          priority);
	else if (!filling->drew_pause)
		test_untried(run, "the buffer held all that was sent without a pause: raise "
		                  "headroom.max_depth_us in the profile");
	else
		return true;
	return false;
}

/* By bisection: the most frames that draw no pause. `pausing` frames are known to draw one. */
static uint32_t find_xoff(struct test_run *run, uint32_t frame_bytes, uint32_t pausing)
{
	struct stream stream = {.frame_bytes = frame_bytes, .ignores_pauses = true};
	struct filling filling;
	uint32_t quiet = 0;

	while (pausing - quiet > 1) {
		stream.frames = quiet + (pausing - quiet) / 2;
		if (!fill(run, stream, &filling))
			break;
		/* Those would be missed in the count of what the switch keeps. */
		if (!filling.drew_pause && filling.held < filling.sent)
			test_fail(
				run,
				"frames were lost before the XOFF point was reached: a lossy link");
		*(filling.drew_pause ? &pausing : &quiet) = stream.frames;
	}
	return quiet;
}

static void judge(struct test_run *run, const struct headroom_settings *settings,
                  uint32_t frame_bytes, uint32_t xoff_frames, const struct filling *obeying,
                  const struct filling *ignoring)
{
	/* Each limit lies somewhere within the frame that passed it. */
	double xoff = (xoff_frames + 0.5) * frame_bytes;
	double headroom = (fmax(0, (double)ignoring->held - xoff_frames) + 0.5) * frame_bytes;
	double needed = (double)(obeying->sent - xoff_frames) * frame_bytes;
	uint64_t lost = obeying->sent - MIN(obeying->sent, obeying->held);
	struct figure *threshold = test_record(run, "ingress", "xoff_bytes", xoff);
	struct figure *room = test_record(run, "ingress", "headroom_bytes", headroom);

	test_record(run, "ingress", "needed_bytes", needed);
	figure_at_least(room, needed);
	test_start_bars(run, "Headroom", "Beyond the XOFF point (KB)");
	test_plot_bar(run, "that the switch has", headroom / 1e3);
	test_plot_bar(run, "that the sender needs", needed / 1e3);
	if (headroom < needed)
		test_fail(
			run,
			"the switch keeps %.1f KB beyond its XOFF point, and %.1f KB arrive before "
			"the sender has stopped: too little PFC headroom for the cable and the "
			"sender's reaction",
			headroom / 1e3, needed / 1e3);
	else if (lost)
		test_fail(run, "%" PRIu64 " frame%s %s lost within the headroom: a lossy link",
		          lost, plural_s(lost), was_or_were(lost));
	test_expect(run, threshold, settings->xoff_bytes, settings->tolerance_percent);
	test_expect(run, room, settings->headroom_bytes, settings->tolerance_percent);
	test_pass(
		run,
		"the switch pauses a sender at %.0f KB, and has %.1f KB of headroom where %.1f KB "
		"are needed",
		threshold->mean / 1e3, room->mean / 1e3, needed / 1e3);
}

static void run_headroom(struct test_run *run, const void *data)
{
	const struct headroom_settings *settings = data;
	struct stream stream = {.frame_bytes = MIN(settings->frame_bytes, run->tester->frame_bytes),
	                        .duration_us = settings->max_depth_us};
	struct filling obeying, ignoring;

	if (!fill(run, stream, &obeying) || !check_blocked(run, &obeying))
		return;
	stream.ignores_pauses = true;
	if (!fill(run, stream, &ignoring) || !check_blocked(run, &ignoring))
		return;
	if (ignoring.held >= ignoring.sent) {
		test_untried(run, "a sender that should ignore pauses lost nothing: raise "
		                  "headroom.max_depth_us in the profile, unless the NIC obeys "
		                  "pauses in hardware");
		return;
	}

	uint32_t xoff_frames =
		find_xoff(run, stream.frame_bytes, (uint32_t)MIN(obeying.sent, UINT32_MAX));

	judge(run, settings, stream.frame_bytes, xoff_frames, &obeying, &ignoring);
}

const struct qualify_test headroom_test = {
	.name = "headroom",
	.about = "The buffer's XOFF point and its headroom, against what the cable needs",
	.method =
		"The first port pauses the lossless priority while the second sends to it at line "
		"rate. Bisection finds the longest burst that draws no pause, which is the XOFF "
		"point. What the switch keeps beyond that from a sender that ignores pauses is its "
		"headroom. What a sender that obeys them sends beyond it is the headroom needed.",
	.suite = SUITE_FULL,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(headroom_settings, frame_bytes, U32, 128, 16383),
			SETTING(headroom_settings, max_depth_us, REAL, 10, 1e6),
			SETTING(headroom_settings, xoff_bytes, REAL, 0, 0),
			SETTING(headroom_settings, headroom_bytes, REAL, 0, 0),
			SETTING(headroom_settings, tolerance_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct headroom_settings),
	.run = run_headroom,
};
