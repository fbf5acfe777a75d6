/* SPDX-License-Identifier: BSD-3-Clause */
/* One-way latency, through an idle port and through a loaded one. */

#include "tools/qualify/trial.h"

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
	g_autoptr(GArray) arrivals = trial ? trial_arrivals(trial, 0, 0, senders) : NULL;

	if (!arrivals)
		return;
	g_array_sort(arrivals, by_latency);
	for (unsigned i = 0; i <= 100; i++)
		test_plot(run, name, percentile(arrivals, i), i);
	test_record(run, name, "min_us", percentile(arrivals, 0));

	const struct figure *median = test_record(run, name, "p50_us", percentile(arrivals, 50));
	const struct figure *p99 = figure_at_most(
		test_record(run, name, "p99_us", percentile(arrivals, 99)), settings->max_p99_us);

	test_record(run, name, "p99.9_us", percentile(arrivals, 99.9));
	test_record(run, name, "max_us", percentile(arrivals, 100));
	if (p99->max > settings->max_p99_us)
		test_fail(run,
		          "at %g%% load the 99th percentile is %.2f us, over %g us "
		          "(latency.max_p99_us in the profile)",
		          percent, p99->max, settings->max_p99_us);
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
	.method = "One port loads the first port to 10%, and then up to four ports together load "
		  "it to load_percent. The latency of every frame is taken from its last bit "
		  "leaving to its last bit arriving, cables included.",
	.suite = SUITE_QUICK,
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
