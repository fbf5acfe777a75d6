/* SPDX-License-Identifier: BSD-3-Clause */
/* The bus bandwidth of collectives, with a rank on each port, against the ideal. */

#include "metrics/collective_tables.h"
#include "report/query.h"
#include "tools/qualify/trial.h"

/* A collective is given up at this many times the line time of its data size. */
#define TIME_LIMIT_FACTOR 200

struct collectives_settings {
	json_t *algorithms;
	uint64_t size_bytes;
	double min_percent;
};

static void measure_collective(struct test_run *run, const struct collectives_settings *settings,
                               const char *algorithm)
{
	double limit_us = TIME_LIMIT_FACTOR * 8e6 * (double)settings->size_bytes /
	                          run->tester->line_rate_bps +
	                  run->tester->settings.settle_us;
	g_autoptr(trial_t) trial =
		trial_open(run, traffic_of_collective(run, algorithm, settings->size_bytes));

	if (!trial || !trial_run_collective(trial, limit_us))
		return;

	uint64_t resent = trial_senders(trial).frames_retx;
	struct results *results = session_results(trial->session);
	double bus_bw = results_first_number(results, summary_table(), "bus_bw");
	double ideal = results_first_number(results, summary_table(), "ideal");

	if (session_workload_state(trial->session) != RUN_SUCCESS || isnan(bus_bw) ||
	    isnan(ideal)) {
		test_fail(run, "%s did not finish within %.0f ms: %s", algorithm, limit_us / 1e3,
		          trial_error(trial) ?: "frames are lost or held up");
		return;
	}
	test_record(run, algorithm, "bus_bw_gbytes_per_s", bus_bw);
	figure_at_least(test_record(run, algorithm, "ideal_percent", ideal), settings->min_percent);
	test_plot_bar(run, algorithm, ideal);
	test_record(run, algorithm, "retransmitted_frames", (double)resent);
	if (ideal >= settings->min_percent || run->failure)
		return;

	g_autofree char *cause = trial_diagnose(trial);

	test_fail(run, "%s reached %.1f%% of the ideal, under %g%%: %s", algorithm, ideal,
	          settings->min_percent, cause);
}

static void run_collectives(struct test_run *run, const void *data)
{
	const struct collectives_settings *settings = data;
	size_t index;
	json_t *algorithm;

	test_start_bars(run, "Collective", "Bus bandwidth (% of the ideal)");
	json_array_foreach (settings->algorithms, index, algorithm)
		measure_collective(run, settings, json_string_value(algorithm));
	test_pass(run, "every collective reached %g%% of its ideal bus bandwidth",
	          settings->min_percent);
}

/* With many ranks a ring's steps are short, and even a perfect switch's latency shows. */
static double fit_min_percent(const struct tester *tester, const void *data)
{
	const struct collectives_settings *settings = data;

	return fmin(90, floor(98 / (1 + tester_ring_wait(tester, (double)settings->size_bytes))));
}

static bool check_collectives(const void *data, const char *path, GError **error)
{
	const struct collectives_settings *settings = data;
	g_autofree char *place = g_strconcat(path, ".algorithms", NULL);
	g_auto(GStrv) known = bench_algorithms();
	size_t index;
	json_t *algorithm;

	if (!json_array_size(settings->algorithms))
		return json_mismatch(settings->algorithms, place, "a list of algorithms", error);
	json_array_foreach (settings->algorithms, index, algorithm) {
		if (!json_is_string(algorithm))
			return json_mismatch(algorithm, place, "a list of names", error);
		if (!g_strv_contains((const char *const *)known, json_string_value(algorithm)))
			return json_unknown(place, "algorithm", json_string_value(algorithm),
			                    (const char *const *)known, error);
	}
	return true;
}

const struct qualify_test collectives_test = {
	.name = "collectives",
	.about = "The bus bandwidth of collectives over all the ports, against the ideal",
	.method = "Each collective runs once over RoCE, with a rank on each port. The ideal is the "
		  "bus bandwidth that the ports' lines allow after headers, with no latency.",
	.suite = SUITE_QUICK,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(collectives_settings, algorithms, JSON, 0, 0),
			SETTING(collectives_settings, size_bytes, U64, 1024, 1099511627776.0),
			SETTING(collectives_settings, min_percent, REAL, 0, 100),
			{0},
		},
	.settings_size = sizeof(struct collectives_settings),
	.check = check_collectives,
	.fitted_key = "min_percent",
	.fit = fit_min_percent,
	.run = run_collectives,
};
