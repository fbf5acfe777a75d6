/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/qualify.h"

#include "base/random.h"
#include "port/settings.h"
#include "roce/settings.h"
#include "tools/overrides.h"
#include "tools/qualify/profile.h"
#include "tools/qualify/traffic.h"

#define DEFAULT_FABRIC_PORTS 8

char **qualify_test_names(void)
{
	char **names = g_new0(char *, TEST_COUNT + 1);

	for (int i = 0; i < TEST_COUNT; i++)
		names[i] = g_strdup(qualify_tests[i]->name);
	return names;
}

static void choose_tests(const char *list, bool chosen[TEST_COUNT])
{
	g_auto(GStrv) names = list ? g_strsplit(list, ",", -1) : qualify_test_names();

	for (int i = 0; i < TEST_COUNT; i++)
		chosen[i] = g_strv_contains((const char *const *)names, qualify_tests[i]->name);
}

/* The first ports of the testbed, or on the built-in fabric "1", "2" and so on. */
static bool choose_ports(struct tester *tester, int wanted, GError **error)
{
	const struct device_settings *devices = tester->testbed->devices;
	int most = devices ? (int)MIN(devices->port_count, QUALIFY_MAX_PORTS) : QUALIFY_MAX_PORTS;
	int count = wanted ?: devices ? most : DEFAULT_FABRIC_PORTS;

	if (most < 2)
		return input_error(error, "the testbed has one port, and a test needs two or more");
	if (count > most)
		return input_error(error, "--ports: %d is more than the testbed's %d", count, most);
	tester->port_count = count;
	tester->locations = g_new0(char *, count + 1);
	for (int i = 0; i < count; i++)
		tester->locations[i] = devices ? g_strdup(devices->ports[i].location)
		                               : g_strdup_printf("%d", i + 1);
	return true;
}

static bool check_fit(const struct tester *tester, const bool chosen[TEST_COUNT], GError **error)
{
	unsigned priority = tester_priority(tester, tester->settings.lossless_dscp);

	if (priority == tester_priority(tester, tester->settings.lossy_dscp))
		return input_error(error,
		                   "profile: lossless_dscp and lossy_dscp are both priority %u",
		                   priority);
	for (int i = 0; i < TEST_COUNT; i++)
		if (chosen[i] && qualify_tests[i]->least_ports > tester->port_count)
			return input_error(error,
			                   "the %s test needs %u ports, and there are %u: leave it "
			                   "out with --tests",
			                   qualify_tests[i]->name, qualify_tests[i]->least_ports,
			                   tester->port_count);
	return true;
}

static bool tester_open(struct tester *tester, const struct qualify_options *options,
                        GError **error)
{
	tester->cc = options->cc;
	tester->is_interrupted = options->is_interrupted;
	tester->line_rate_bps = options->speed_gbps * 1e9;
	tester->bench = bench_options_default("all_reduce");
	tester->bench.ranks = tester->port_count;
	tester->bench.endpoints.speed_gbps = options->speed_gbps;
	tester->bench.endpoints.mtu = options->mtu;
	tester->bench.endpoints.vlan = options->vlan;
	tester->bench.endpoints.routed = options->routed;
	/* A poll core can stall for longer than the usual time-out. */
	if (tester->testbed->devices)
		tester->bench.endpoints.timeout = 2 * PS_PER_S;
	tester->engine = engine_open(tester->testbed, error);
	return tester->engine && traffic_frame_bytes(tester, &tester->frame_bytes, error);
}

/* Adds its result to the report, unless it could not be run. */
static bool run_test(const struct tester *tester, int index, const struct profile *profile,
                     struct qualify_report *report, GError **error)
{
	const struct qualify_test *test = qualify_tests[index];
	struct random seeds = random_stream((uint64_t)report->seed, index);
	struct test_run run;

	test_run_init(&run, tester);
	for (uint32_t i = 0; i < tester->settings.repetitions && !run.error; i++) {
		run.seed = (uint32_t)random_next(&seeds);
		test->run(&run, profile->settings[index]);
	}

	bool ran = !run.error;

	if (ran) {
		struct test_result result = test_run_result(&run, test);

		g_array_append_val(report->tests, result);
	} else {
		g_propagate_prefixed_error(error, g_steal_pointer(&run.error), "%s: ", test->name);
	}
	test_run_clear(&run);
	return ran;
}

static void describe_setup(const struct tester *tester, const struct profile *profile,
                           struct qualify_report *report)
{
	report->outcome.clock = tester->testbed->devices ? "wall" : "virtual";
	report->locations = g_strdupv(tester->locations);
	report->cc = g_strdup(tester->cc ?: tester->testbed->cc);
	report->speed_gbps = tester->bench.endpoints.speed_gbps;
	report->vlan = tester->bench.endpoints.vlan;
	report->frame_bytes = tester->frame_bytes;
	report->routed = tester->bench.endpoints.routed;
	report->testbed = json_incref(tester->testbed->document);
	report->profile = json_incref(profile->document);
}

static enum outcome_status status_of(const struct qualify_report *report,
                                     const struct tester *tester)
{
	if (report->outcome.errors->len)
		return tester->is_interrupted() ? OUTCOME_MANUAL : OUTCOME_FAILURE;
	if (qualify_count(report, TEST_FAIL))
		return OUTCOME_FAILURE;
	return qualify_count(report, TEST_INCONCLUSIVE) ? OUTCOME_INCONCLUSIVE : OUTCOME_SUCCESS;
}

static bool run_tests(const struct tester *tester, const struct qualify_options *options,
                      const struct profile *profile, const bool chosen[TEST_COUNT],
                      struct qualify_report *report, GError **error)
{
	g_autoptr(GError) stop = NULL;
	const GArray *tests = report->tests;

	report->seed = options->seed;
	describe_setup(tester, profile, report);
	for (int i = 0; i < TEST_COUNT && !stop; i++)
		if (chosen[i] && run_test(tester, i, profile, report, &stop) && options->on_result)
			options->on_result(
				&g_array_index(tests, struct test_result, tests->len - 1));
	if (stop && stop->code == ERROR_INPUT && !tests->len) {
		g_propagate_error(error, g_steal_pointer(&stop));
		return false;
	}
	if (stop)
		g_ptr_array_add(report->outcome.errors, g_utf8_make_valid(stop->message, -1));
	report->outcome.status = status_of(report, tester);
	return true;
}

static bool run_profile(const struct qualify_options *options, const struct profile *profile,
                        const bool chosen[TEST_COUNT], struct qualify_report *report,
                        GError **error)
{
	struct testbed *testbed =
		overridden_testbed_alone(options->testbed, options->set, options->cc, error);
	struct tester tester = {.testbed = testbed,
	                        .settings = profile->common,
	                        .warnings = report->outcome.warnings};

	if (!testbed)
		return false;

	bool ran = (testbed->transport == TRANSPORT_RC ||
	            input_error(error, "nic.transport is mrc, and qualify's tests are of RC")) &&
	           choose_ports(&tester, options->ports, error) &&
	           check_fit(&tester, chosen, error) && tester_open(&tester, options, error) &&
	           run_tests(&tester, options, profile, chosen, report, error);

	g_clear_pointer(&tester.engine, engine_close);
	g_strfreev(tester.locations);
	testbed_free(testbed);
	return ran;
}

struct qualify_report *qualify_run(const struct qualify_options *options, GError **error)
{
	g_autoptr(qualify_report_t) report = qualify_report_new();
	bool chosen[TEST_COUNT];
	struct profile profile;

	choose_tests(options->tests, chosen);

	bool ran = profile_load(&profile, options->profile, error) &&
	           run_profile(options, &profile, chosen, report, error);

	profile_clear(&profile);
	return ran ? g_steal_pointer(&report) : NULL;
}

void qualify_print_list(FILE *out)
{
	for (int i = 0; i < TEST_COUNT; i++)
		fprintf(out, "%-12s %s\n", qualify_tests[i]->name, qualify_tests[i]->about);
}
