/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Evenness of load balancing. The links between switches cannot be seen from the edge, but their
 * overload can: flows that are crowded onto some of them arrive slower than they were sent.
 */

#include "tools/qualify/statistics.h"
#include "tools/qualify/trial.h"

struct balance_settings {
	double duration_us;
	uint32_t flows_per_port;
	double load_percent;
	double min_delivered_percent;
	double min_jain_index;
};

static json_t *crossing_traffic(struct test_run *run, const struct balance_settings *settings)
{
	const struct tester *tester = run->tester;
	json_t *config = traffic_new(run);
	double spacing_us =
		tester_frame_us(tester, tester->frame_bytes) * 100 / settings->load_percent;

	for (uint32_t port = 0; port < tester->port_count; port++)
		for (uint32_t flow = 0; flow < settings->flows_per_port; flow++)
			traffic_add_stream(run, config,
			                   &(struct stream){.from = port,
			                                    .to = tester_far_port(tester, port),
			                                    .dscp = tester->settings.lossy_dscp,
			                                    .frame_bytes = tester->frame_bytes,
			                                    .percent = settings->load_percent /
			                                               settings->flows_per_port,
			                                    .delay_us = flow * spacing_us,
			                                    .duration_us = settings->duration_us});
	return config;
}

static void plot_sorted(struct test_run *run, double *delivered, uint32_t flows)
{
	qsort(delivered, flows, sizeof(*delivered), compare_doubles);
	test_start_chart(run, "Flows, slowest first (%)", "Delivered (% of the offered rate)");
	for (uint32_t percent = 0; percent <= 100; percent++)
		test_plot(run, "flows", percent, delivered[(flows - 1) * percent / 100]);
}

static void run_balance(struct test_run *run, const void *data)
{
	const struct balance_settings *settings = data;
	g_autoptr(trial_t) trial = trial_run_streams(run, crossing_traffic(run, settings));

	if (!trial)
		return;

	uint32_t flows = run->tester->port_count * settings->flows_per_port, slowed = 0;
	g_autofree struct delivery *deliveries = trial_deliveries(trial);
	g_autofree double *delivered = g_new(double, flows);
	double mean = 0, fewest_sent = INFINITY;

	for (uint32_t flow = 0; flow < flows; flow++) {
		delivered[flow] = 100 * deliveries[flow].percent * settings->flows_per_port /
		                  settings->load_percent;
		mean += delivered[flow] / flows;
		fewest_sent = fmin(fewest_sent, (double)deliveries[flow].sent);
		slowed += delivered[flow] < settings->min_delivered_percent;
	}

	g_autofree char *name = g_strdup_printf("%u flows", flows);
	double jain = jain_index(delivered, flows);
	const struct figure *rate = figure_at_least(
		test_record(run, name, "delivered_percent", mean), settings->min_delivered_percent);
	const struct figure *evenness = figure_at_least(test_record(run, name, "jain_index", jain),
	                                                settings->min_jain_index);

	test_record(run, name, "slowed_flows", slowed);
	plot_sorted(run, delivered, flows);
	if ((mean < settings->min_delivered_percent || jain < settings->min_jain_index) &&
	    test_had_frames(run, fewest_sent, LEAST_TIMED_FRAMES, "balance.duration_us"))
		test_fail(run,
		          "at only %g%% load, %u of %u flows were slowed and %.1f%% of the "
		          "offered rate arrived (Jain index %.3f): hashing is polarised or "
		          "uneven, unless the fabric is oversubscribed by design",
		          settings->load_percent, slowed, flows, mean, jain);
	test_pass(run, "%u flows at %g%% load kept %.1f%% of their rate, with a Jain index of %.3f",
	          flows, settings->load_percent, rate->min, evenness->min);
}

const struct qualify_test balance_test = {
	.name = "balance",
	.about = "Many flows cross the fabric, and hashing crowds none of its links",
	.method = "Each port sends flows_per_port UDP flows, at load_percent in all, to the port "
		  "half the list away. Flows that hashing crowds onto one link arrive slower than "
		  "they were sent.",
	.suite = SUITE_STANDARD,
	.least_ports = 2,
	.fields =
		(const struct json_field[]){
			SETTING(balance_settings, duration_us, REAL, 100, MAX_DURATION_US),
			SETTING(balance_settings, flows_per_port, U32, 1, 1024),
			SETTING(balance_settings, load_percent, REAL, 1, 100),
			SETTING(balance_settings, min_delivered_percent, REAL, 0, 100),
			SETTING(balance_settings, min_jain_index, REAL, 0, 1),
			{0},
		},
	.settings_size = sizeof(struct balance_settings),
	.run = run_balance,
};
