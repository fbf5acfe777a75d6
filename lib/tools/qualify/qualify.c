/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/qualify.h"

#include "base/random.h"
#include "roce/settings.h"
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
static bool choose_ports(struct rig *rig, int wanted, GError **error)
{
	json_t *ports = json_object_get(rig->testbed->document, "ports");
	int most = ports ? (int)MIN(json_array_size(ports), QUALIFY_MAX_PORTS) : QUALIFY_MAX_PORTS;
	int count = wanted ?: ports ? most : DEFAULT_FABRIC_PORTS;

	if (most < 2)
		return input_error(error, "the testbed has one port, and a test needs two or more");
	if (count > most)
		return input_error(error, "--ports: %d is more than the testbed's %d", count, most);
	rig->port_count = count;
	rig->locations = g_new0(char *, count + 1);
	for (int i = 0; i < count; i++)
		rig->locations[i] = ports ? g_strdup(json_string_value(json_object_get(
						    json_array_get(ports, i), "location")))
		                          : g_strdup_printf("%d", i + 1);
	return true;
}

static bool check_fit(const struct rig *rig, const bool chosen[TEST_COUNT], GError **error)
{
	unsigned priority = rig_priority(rig, rig->settings.lossless_dscp);

	if (priority == rig_priority(rig, rig->settings.lossy_dscp))
		return input_error(error,
		                   "profile: lossless_dscp and lossy_dscp are both priority %u",
		                   priority);
	for (int i = 0; i < TEST_COUNT; i++)
		if (chosen[i] && qualify_tests[i]->least_ports > rig->port_count)
			return input_error(error,
			                   "the %s test needs %u ports, and there are %u: leave it "
			                   "out with --tests",
			                   qualify_tests[i]->name, qualify_tests[i]->least_ports,
			                   rig->port_count);
	return true;
}

static bool rig_open(struct rig *rig, const struct qualify_options *options, GError **error)
{
	rig->cc = options->cc;
	rig->is_interrupted = options->is_interrupted;
	rig->line_rate_bps = options->speed_gbps * 1e9;
	rig->bench = bench_options_default("all_reduce");
	rig->bench.ranks = rig->port_count;
	rig->bench.endpoints.speed_gbps = options->speed_gbps;
	rig->bench.endpoints.mtu = options->mtu;
	rig->bench.endpoints.vlan = options->vlan;
	rig->bench.endpoints.routed = options->routed;
	/* A poll core can stall for longer than the usual time-out. */
	if (rig->testbed->devices)
		rig->bench.endpoints.timeout = 2 * PS_PER_S;
	rig->engine = engine_open(rig->testbed, error);
	return rig->engine && traffic_frame_bytes(rig, &rig->frame_bytes, error);
}

/* Adds its result to the report, unless it could not be run. */
static bool run_test(const struct rig *rig, int index, const struct profile *profile,
                     struct qualify_report *report, GError **error)
{
	const struct qualify_test *test = qualify_tests[index];
	struct random seeds = random_stream((uint64_t)report->seed, index);
	struct probe probe;

	probe_init(&probe, rig);
	for (uint32_t i = 0; i < rig->settings.repetitions && !probe.error; i++) {
		probe.seed = (uint32_t)random_next(&seeds);
		test->run(&probe, profile->settings[index]);
	}

	bool ran = !probe.error;

	if (ran) {
		struct test_result result = probe_result(&probe, test);

		g_array_append_val(report->tests, result);
	} else {
		g_propagate_prefixed_error(error, g_steal_pointer(&probe.error),
		                           "%s: ", test->name);
	}
	probe_clear(&probe);
	return ran;
}

static void describe_setup(const struct rig *rig, const struct profile *profile,
                           struct qualify_report *report)
{
	report->outcome.clock = rig->testbed->devices ? "wall" : "virtual";
	report->locations = g_strdupv(rig->locations);
	report->cc = g_strdup(rig->cc ?: rig->testbed->cc);
	report->speed_gbps = rig->bench.endpoints.speed_gbps;
	report->vlan = rig->bench.endpoints.vlan;
	report->frame_bytes = rig->frame_bytes;
	report->routed = rig->bench.endpoints.routed;
	report->testbed = json_incref(rig->testbed->document);
	report->profile = json_incref(profile->document);
}

static enum outcome_status status_of(const struct qualify_report *report, const struct rig *rig)
{
	if (report->outcome.errors->len)
		return rig->is_interrupted() ? OUTCOME_MANUAL : OUTCOME_FAILURE;
	if (qualify_count(report, TEST_FAIL))
		return OUTCOME_FAILURE;
	return qualify_count(report, TEST_INCONCLUSIVE) ? OUTCOME_INCONCLUSIVE : OUTCOME_SUCCESS;
}

static bool run_tests(const struct rig *rig, const struct qualify_options *options,
                      const struct profile *profile, const bool chosen[TEST_COUNT],
                      struct qualify_report *report, GError **error)
{
	g_autoptr(GError) stop = NULL;
	const GArray *tests = report->tests;

	report->seed = options->seed;
	describe_setup(rig, profile, report);
	for (int i = 0; i < TEST_COUNT && !stop; i++)
		if (chosen[i] && run_test(rig, i, profile, report, &stop) && options->on_result)
			options->on_result(
				&g_array_index(tests, struct test_result, tests->len - 1));
	if (stop && stop->code == ERROR_INPUT && !tests->len) {
		g_propagate_error(error, g_steal_pointer(&stop));
		return false;
	}
	if (stop)
		g_ptr_array_add(report->outcome.errors, g_utf8_make_valid(stop->message, -1));
	report->outcome.status = status_of(report, rig);
	return true;
}

static bool run_profile(const struct qualify_options *options, const struct profile *profile,
                        const bool chosen[TEST_COUNT], struct qualify_report *report,
                        GError **error)
{
	struct testbed *testbed = testbed_load(options->testbed, error);
	struct rig rig = {.testbed = testbed,
	                  .settings = profile->common,
	                  .warnings = report->outcome.warnings};

	if (!testbed)
		return false;

	bool ran = choose_ports(&rig, options->ports, error) && check_fit(&rig, chosen, error) &&
	           rig_open(&rig, options, error) &&
	           run_tests(&rig, options, profile, chosen, report, error);

	g_clear_pointer(&rig.engine, engine_close);
	g_strfreev(rig.locations);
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
