/* SPDX-License-Identifier: BSD-3-Clause */
/* How much of a burst the shared buffer absorbs for a lossy queue. */

#include "tools/qualify/tests/fan_in.h"

struct burst_settings {
	double excess_us;
	double min_absorbed_us;
};

/* A switch that trims delivers the headers of what it has no place for. */
static uint64_t trimmed_frames(struct trial *trial, uint32_t senders)
{
	static const uint32_t limits[] = {SIZE_BIN_LIMITS};
	const struct snapshot *snapshot = session_snapshot(trial->session);
	uint32_t frame_bytes = trial->run->tester->frame_bytes;
	uint64_t missing_bytes = 0, frames = 0;

	for (uint32_t flow = 0; flow < senders; flow++)
		missing_bytes += snapshot->raw_flows[flow].frames_rx * frame_bytes -
		                 snapshot->raw_flows[flow].bytes_rx;
	/* The first bin holds ARP and pause frames. */
	for (unsigned bin = 1; missing_bytes && limits[bin] < frame_bytes; bin++)
		frames += snapshot->ports[0].frames_rx_by_size[bin];
	return frames;
}

static void measure_burst(struct test_run *run, const struct burst_settings *settings,
                          uint32_t senders)
{
	const struct tester *tester = run->tester;
	unsigned priority = tester_priority(tester, tester->settings.lossy_dscp);
	g_autoptr(trial_t) trial = fan_in_run_streams(run, senders, tester->settings.lossy_dscp,
	                                              100, settings->excess_us / (senders - 1));

	if (!trial)
		return;

	/* During the burst the port sent one sender's worth. It queued all else that arrived. */
	struct delivery all = trial_delivery(trial, 0, senders);
	uint64_t trimmed = trimmed_frames(trial, senders);
	double frames =
		fmax(0, (double)all.received - (double)trimmed - (double)all.sent / senders);
	double absorbed_us = frames * tester_frame_us(tester, tester->frame_bytes);
	g_autofree char *name = g_strdup_printf("%u:1", senders);
	const struct figure *bytes =
		test_record(run, name, "absorbed_bytes", frames * tester->frame_bytes);

	figure_at_least(test_record(run, name, "absorbed_us", absorbed_us),
	                settings->min_absorbed_us);
	test_plot_bar(run, name, frames * tester->frame_bytes / 1e6);
	test_record(run, name, "lossless_burst_frames", floor(frames / (senders - 1)));
	if (trial_pauses(trial, priority))
		test_fail(run,
		          "the switch pauses priority %u, which should be lossy: PFC is on the "
		          "wrong priority",
		          priority);
	else if (absorbed_us < settings->min_absorbed_us)
		test_fail(run,
		          "a %s burst overflowed after %.0f bytes, which is %.0f us of the line, "
		          "under %g us: %s",
		          name, frames * tester->frame_bytes, absorbed_us,
		          settings->min_absorbed_us,
		          trimmed ? "the switch trims the lossy priority from that depth on"
		                  : "the lossy queue's share of the buffer is too small");
	test_pass(run, "one lossy queue absorbs %s%.2f MB of a %s burst",
	          all.lost || trimmed ? "" : "at least ", bytes->min / 1e6, name);
}

static void run_burst(struct test_run *run, const void *settings)
{
	test_start_bars(run, "Burst", "Absorbed (MB)");
	for (uint32_t senders = 2; senders; senders = tester_next_fan_in(run->tester, senders))
		measure_burst(run, settings, senders);
}

static bool check_burst(const void *data, const char *path, GError **error)
{
	const struct burst_settings *settings = data;

	return settings->excess_us > settings->min_absorbed_us ||
	       input_error(error, "%s.excess_us: must be above min_absorbed_us", path);
}

const struct qualify_test burst_test = {
	.name = "burst",
	.about = "How much of a burst, from 2:1 up, a lossy queue absorbs",
	.method = "Two ports, then four and so on, and last all the others send to the first port "
		  "at line rate on the lossy priority, until they have offered excess_us more than "
		  "its line can take. What arrives whole beyond the line's own share was buffered.",
	.suite = SUITE_STANDARD,
	.least_ports = 3,
	.fields =
		(const struct json_field[]){
			SETTING(burst_settings, excess_us, REAL, 10, MAX_DURATION_US),
			SETTING(burst_settings, min_absorbed_us, REAL, 0, 0),
			{0},
		},
	.settings_size = sizeof(struct burst_settings),
	.check = check_burst,
	.run = run_burst,
};
