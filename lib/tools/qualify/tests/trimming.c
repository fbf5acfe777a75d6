/* SPDX-License-Identifier: BSD-3-Clause */
/* Packet trimming: what a full queue has no place for must arrive as headers, marked and soon. */

#include <inttypes.h>

#include "tools/qualify/trial.h"

#define SENDERS 2
#define CHART_POINTS 100

#define DEFAULT_EXCESS_BYTES 100e6
#define LEAST_DEFAULT_US 2000

struct trimming_settings {
	bool required;
	uint32_t dscp;
	double duration_us;
	double max_lost_percent;
	uint32_t size_bytes; /* what is expected, or 0 */
};

/* Of the whole frames, or of the trimmed ones. */
struct kind {
	uint64_t frames, with_old_dscp;
	double latency_sum_us, max_latency_us;
	uint32_t longest_bytes;
};

static void sort_arrivals(struct test_run *run, const GArray *arrivals, uint32_t dscp,
                          struct kind *whole, struct kind *trimmed)
{
	const struct tester *tester = run->tester;
	guint stride = MAX(1, arrivals->len / CHART_POINTS);

	test_start_chart(run, "Sent at (us)", "Latency (us)");
	for (guint i = 0; i < arrivals->len; i++) {
		const struct arrival *arrival = &g_array_index(arrivals, struct arrival, i);
		bool is_whole = (uint32_t)arrival->bytes + FCS_BYTES >= tester->frame_bytes;
		struct kind *kind = is_whole ? whole : trimmed;

		if (kind->frames++ % stride == 0)
			test_plot(run, is_whole ? "whole" : "trimmed",
			          arrival->sequence * tester_frame_us(tester, tester->frame_bytes),
			          arrival->latency_us);
		kind->with_old_dscp += arrival->dscp == dscp;
		kind->latency_sum_us += arrival->latency_us;
		kind->max_latency_us = fmax(kind->max_latency_us, arrival->latency_us);
		kind->longest_bytes = MAX(kind->longest_bytes, arrival->bytes);
	}
}

static void judge(struct test_run *run, const struct trimming_settings *settings, uint64_t sent,
                  const struct kind *whole, const struct kind *trimmed)
{
	uint64_t lost = sent - MIN(sent, whole->frames + trimmed->frames);
	double lost_percent = 100 * (double)lost / (double)sent;
	double latency_us = trimmed->latency_sum_us / (double)trimmed->frames;
	struct figure *size = test_record(run, "trimmed", "size_bytes", trimmed->longest_bytes);

	test_record(run, "trimmed", "trimmed_percent",
	            100 * (double)trimmed->frames / (double)sent);
	figure_at_most(test_record(run, "trimmed", "lost_percent", lost_percent),
	               settings->max_lost_percent);
	test_record(run, "trimmed", "mean_latency_us", latency_us);
	test_record(run, "whole", "max_latency_us", whole->max_latency_us);
	if (lost_percent > settings->max_lost_percent)
		test_fail(
			run,
			"%" PRIu64 " of %" PRIu64 " frames arrived neither whole nor trimmed: the "
			"queue of trimmed frames overflows or is the full one, or a link is lossy",
			lost, sent);
	else if (trimmed->with_old_dscp)
		test_fail(
			run,
			"trimmed frames keep DSCP %u, so a receiver cannot tell them from damaged "
			"ones: give them a DSCP of their own",
			settings->dscp);
	else if (latency_us > 0.9 * whole->max_latency_us)
		test_fail(
			run,
			"trimmed frames took %.3g us, as long as whole ones behind the full queue: "
			"they have no queue of their own",
			latency_us);
	if (settings->size_bytes)
		test_expect(run, size, settings->size_bytes, 0);
	test_pass(run,
	          "a full queue trimmed %" PRIu64 " of %" PRIu64 " frames to %u bytes; they took "
	          "%.3g us, and whole ones up to %.3g us",
	          trimmed->frames, sent, trimmed->longest_bytes, latency_us, whole->max_latency_us);
}

static void run_trimming(struct test_run *run, const void *data)
{
	const struct trimming_settings *settings = data;
	json_t *config = traffic_new(run);
	struct stream stream = {.dscp = settings->dscp,
	                        .frame_bytes = run->tester->frame_bytes,
	                        .percent = 100,
	                        .duration_us = settings->duration_us};

	for (stream.from = 1; stream.from <= SENDERS; stream.from++)
		traffic_add_stream(run, config, &stream);
	traffic_add_capture(config, 0);

	g_autoptr(trial_t) trial = trial_run_streams(run, config);
	g_autoptr(GArray) arrivals = trial ? trial_arrivals(trial, 0, 0, SENDERS) : NULL;
	struct kind whole = {0}, trimmed = {0};

	if (!arrivals)
		return;

	uint64_t sent = trial_delivery(trial, 0, SENDERS).sent;
	unsigned priority = tester_priority(run->tester, settings->dscp);

	sort_arrivals(run, arrivals, settings->dscp, &whole, &trimmed);
	if (trimmed.frames)
		judge(run, settings, sent, &whole, &trimmed);
	else if (whole.frames < sent)
		test_find_absent(run, settings->required || settings->size_bytes,
		                 "a full queue dropped %" PRIu64
		                 " frame%s and trimmed none: trimming is off for DSCP %u",
		                 sent - whole.frames, plural_s(sent - whole.frames),
		                 settings->dscp);
	else if (trial_pauses(trial, priority))
		test_untried(run,
		             "the switch pauses priority %u, so its queue never overflows: set "
		             "trimming.dscp in the profile to the DSCP of a lossy priority",
		             priority);
	else
		test_untried(run, "the buffer held all of the incast, so nothing had to be "
		                  "trimmed: raise trimming.duration_us in the profile");
}

/* The excess must fill a lossy queue, whose size does not shrink with the line's rate. */
static double fit_duration(const struct tester *tester, const void *data G_GNUC_UNUSED)
{
	return fmax(LEAST_DEFAULT_US, ceil(8e6 * DEFAULT_EXCESS_BYTES / tester->line_rate_bps));
}

const struct qualify_test trimming_test = {
	.name = "trimming",
	.about = "A full queue trims frames in place of dropping them, and the headers go ahead",
	.method =
		"Two ports send to the first port at line rate with a lossy DSCP, until its queue "
		"overflows, and all that arrives is captured. Each frame must arrive whole or "
		"trimmed. Trimmed frames must have a new DSCP, and must not wait in the full "
		"queue.",
	.suite = SUITE_FULL,
	.least_ports = 3,
	.fields =
		(const struct json_field[]){
			SETTING(trimming_settings, required, BOOL, 0, 0),
			SETTING(trimming_settings, dscp, U32, 0, 63),
			SETTING(trimming_settings, duration_us, REAL, 10, MAX_DURATION_US),
			SETTING(trimming_settings, max_lost_percent, REAL, 0, 100),
			SETTING(trimming_settings, size_bytes, U32, 0, 16383),
			{0},
		},
	.settings_size = sizeof(struct trimming_settings),
	.fitted_key = "duration_us",
	.fit = fit_duration,
	.run = run_trimming,
};
