/* SPDX-License-Identifier: BSD-3-Clause */
/* Forwarding without congestion: throughput and latency. */

#include <inttypes.h>

#include "tools/qualify/loss_bound.h"
#include "tools/qualify/trial.h"

struct throughput_settings {
	double duration_us;
	uint32_t small_frame_bytes;
	double min_percent;
};

/* Each port sends to the next, so a bad link shows on the paths on both sides of its port. */
static void diagnose_link(struct test_run *run, struct trial *trial, uint32_t frame_bytes)
{
	const struct tester *tester = run->tester;
	struct delivery all = trial_delivery(trial, 0, tester->port_count);
	g_autoptr(GString) paths = g_string_new(NULL);
	uint32_t lossy_paths = 0, suspect = NO_INDEX;

	for (uint32_t from = 0; from < tester->port_count; from++) {
		uint32_t to = (from + 1) % tester->port_count;

		if (!trial_delivery(trial, from, 1).lost)
			continue;
		if (trial_delivery(trial, to, 1).lost)
			suspect = to;
		if (++lossy_paths <= 4)
			g_string_append_printf(paths, "%s%s to %s", paths->len ? ", " : "",
			                       tester->locations[from], tester->locations[to]);
	}
	if (lossy_paths > 4)
		g_string_append_printf(paths, " and %u more", lossy_paths - 4);
	if (lossy_paths == 2 && tester->port_count > 2 && suspect != NO_INDEX)
		g_string_append_printf(paths, "; suspect the link of port %s",
		                       tester->locations[suspect]);
	test_fail(run,
	          "%" PRIu64 " of %" PRIu64
	          " %u-byte frames were lost with no port oversubscribed: "
	          "a lossy link (from port %s)",
	          all.lost, all.sent, frame_bytes, paths->str);
}

static void measure_throughput(struct test_run *run, const struct throughput_settings *settings,
                               uint32_t frame_bytes)
{
	const struct tester *tester = run->tester;
	json_t *config = traffic_new(run);

	for (uint32_t port = 0; port < tester->port_count; port++)
		traffic_add_stream(run, config,
		                   &(struct stream){.from = port,
		                                    .to = (port + 1) % tester->port_count,
		                                    .dscp = tester->settings.lossless_dscp,
		                                    .frame_bytes = frame_bytes,
		                                    .percent = 100,
		                                    .duration_us = settings->duration_us});

	g_autoptr(trial_t) trial = trial_run_streams(run, config);

	if (!trial)
		return;

	g_autofree char *name = g_strdup_printf("%u B", frame_bytes);
	struct delivery all = trial_delivery(trial, 0, tester->port_count);
	uint32_t slowest = 0;
	double percent = INFINITY;

	for (uint32_t port = 0; port < tester->port_count; port++) {
		double path_percent = trial_delivery(trial, port, 1).percent;

		if (path_percent < percent) {
			percent = path_percent;
			slowest = port;
		}
	}

	const struct figure *rate = test_record(run, name, "slowest_port_percent", percent);
	g_autofree char *no_loss = loss_bound_text(test_record_sent(run, name, all.sent));

	test_record(run, name, "lost_frames", (double)all.lost);
	if (all.lost)
		diagnose_link(run, trial, frame_bytes);
	else if (percent < settings->min_percent)
		test_fail(run,
		          "%u-byte frames from port %s arrived at %.2f%% of line rate, under %g%%: "
		          "that path has a slower or shared link",
		          frame_bytes, tester->locations[slowest], percent, settings->min_percent);
	test_pass(run, "every port forwarded %u-byte frames at %.2f%% of line rate or more; %s",
	          frame_bytes, rate->min, no_loss);
}

static void run_throughput(struct test_run *run, const void *data)
{
	const struct throughput_settings *settings = data;

	if (settings->small_frame_bytes < run->tester->frame_bytes)
		measure_throughput(run, settings, settings->small_frame_bytes);
	measure_throughput(run, settings, run->tester->frame_bytes);
}

const struct qualify_test throughput_test = {
	.name = "throughput",
	.about = "Every port sends to the next at line rate, and nothing is lost",
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(throughput_settings, duration_us, REAL, 10, MAX_DURATION_US),
			SETTING(throughput_settings, small_frame_bytes, U32, 64, 16383),
			SETTING(throughput_settings, min_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct throughput_settings),
	.run = run_throughput,
};

struct latency_settings {
	double duration_us;
	double load_percent;
	double max_p99_us;
};

#define LATENCY_SENDERS 4U
#define IDLE_PERCENT 10

static int by_latency(const void *a, const void *b)
{
	double first = ((const struct arrival *)a)->latency_us;
	double second = ((const struct arrival *)b)->latency_us;

	return (first > second) - (first < second);
}

/* By nearest rank. */
static double percentile(const GArray *sorted, double percent)
{
	unsigned rank = (unsigned)ceil(percent / 100 * sorted->len);

	return g_array_index(sorted, struct arrival, CLAMP(rank, 1, sorted->len) - 1).latency_us;
}

static void measure_latency(struct test_run *run, const struct latency_settings *settings,
                            const char *name, uint32_t senders, double percent)
{
	json_t *config = traffic_new(run);

	for (uint32_t port = 1; port <= senders; port++)
		traffic_add_stream(run, config,
		                   &(struct stream){.from = port,
		                                    .dscp = run->tester->settings.lossless_dscp,
		                                    .frame_bytes = run->tester->frame_bytes,
		                                    .percent = percent / senders,
		                                    .duration_us = settings->duration_us});
	traffic_add_capture(config, 0);

	g_autoptr(trial_t) trial = trial_run_streams(run, config);
	g_autoptr(GArray) arrivals = trial ? trial_arrivals(trial, 0) : NULL;

	if (!arrivals)
		return;
	g_array_sort(arrivals, by_latency);
	for (unsigned i = 0; i <= 100; i++)
		test_plot(run, name, percentile(arrivals, i), i);
	test_record(run, name, "min_us", percentile(arrivals, 0));

	const struct figure *median = test_record(run, name, "p50_us", percentile(arrivals, 50));
	const struct figure *p99 = test_record(run, name, "p99_us", percentile(arrivals, 99));

	test_record(run, name, "p99.9_us", percentile(arrivals, 99.9));
	test_record(run, name, "max_us", percentile(arrivals, 100));
	if (p99->max > settings->max_p99_us)
		test_fail(run, "at %g%% load the 99th percentile is %.2f us, over %g us", percent,
		          p99->max, settings->max_p99_us);
	test_pass(run, "at %g%% load the median is %.2f us and the 99th percentile %.2f us",
	          percent, median->mean, p99->mean);
}

static void run_latency(struct test_run *run, const void *data)
{
	const struct latency_settings *settings = data;

	test_start_chart(run, "One-way latency (us)", "Frames (%)");
	measure_latency(run, settings, "idle", 1, IDLE_PERCENT);
	measure_latency(run, settings, "loaded", MIN(LATENCY_SENDERS, run->tester->port_count - 1),
	                settings->load_percent);
}

const struct qualify_test latency_test = {
	.name = "latency",
	.about = "Percentiles of one-way latency, through an idle port and a loaded one",
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(latency_settings, duration_us, REAL, 10, MAX_DURATION_US),
			SETTING(latency_settings, load_percent, REAL, 1, 100),
			SETTING(latency_settings, max_p99_us, REAL, 0, 0),
			{0},
		},
	.settings_size = sizeof(struct latency_settings),
	.run = run_latency,
};
