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

/* NULL if it could not be run. */
static json_t *run_test(const struct rig *rig, int index, const struct profile *profile,
                        uint64_t seed, GError **error)
{
	const struct qualify_test *test = qualify_tests[index];
	struct random seeds = random_stream(seed, index);
	struct probe probe;
	json_t *result = NULL;

	probe_init(&probe, rig);
	for (uint32_t i = 0; i < rig->settings.repetitions && !probe.error; i++) {
		probe.seed = (uint32_t)random_next(&seeds);
		test->run(&probe, profile->settings[index]);
	}
	if (probe.error) {
		g_propagate_prefixed_error(error, g_steal_pointer(&probe.error),
		                           "%s: ", test->name);
	} else {
		result = json_pack("{ss ss}", "name", test->name, "about", test->about);
		json_object_update_new(result, probe_to_json(&probe));
	}
	probe_clear(&probe);
	return result;
}

unsigned qualify_count(json_t *report, const char *verdict)
{
	unsigned count = 0;
	size_t index;
	json_t *test;

	json_array_foreach (json_object_get(report, "tests"), index, test)
		count += g_str_equal(json_string_value(json_object_get(test, "verdict")), verdict);
	return count;
}

static json_t *report_new(const struct rig *rig, const struct profile *profile, gint64 seed)
{
	json_t *locations = json_array();

	for (uint32_t i = 0; i < rig->port_count; i++)
		json_array_append_new(locations, json_string(rig->locations[i]));

	json_t *tester = json_pack("{so si si ss sb sI}", "ports", locations, "speed_gbps",
	                           rig->bench.endpoints.speed_gbps, "frame_bytes",
	                           (int)rig->frame_bytes, "cc", rig->cc ?: rig->testbed->cc,
	                           "routed", rig->bench.endpoints.routed, "seed", (json_int_t)seed);

	if (rig->bench.endpoints.vlan >= 0)
		json_object_set_new(tester, "vlan", json_integer(rig->bench.endpoints.vlan));
	return json_pack("{si ss sn ss s[] s[] so sO? sO s[]}", "format", 1, "version",
	                 ROCEMU_VERSION, "status", "clock",
	                 rig->testbed->devices ? "wall" : "virtual", "warnings", "errors", "tester",
	                 tester, "testbed", rig->testbed->document, "profile", profile->document,
	                 "tests");
}

static const char *status_of(json_t *report, const struct rig *rig)
{
	if (json_array_size(json_object_get(report, "errors")))
		return rig->is_interrupted() ? "manual" : "failure";
	if (qualify_count(report, "fail"))
		return "failure";
	return qualify_count(report, "inconclusive") ? "inconclusive" : "success";
}

static json_t *run_tests(const struct rig *rig, const struct qualify_options *options,
                         const struct profile *profile, const bool chosen[TEST_COUNT],
                         GError **error)
{
	g_autoptr(json_t) report = report_new(rig, profile, options->seed);
	g_autoptr(GError) stop = NULL;
	const char *warning;
	json_t *unused;

	for (int i = 0; i < TEST_COUNT && !stop; i++) {
		json_t *test = chosen[i] ? run_test(rig, i, profile, options->seed, &stop) : NULL;

		if (!test)
			continue;
		json_array_append_new(json_object_get(report, "tests"), test);
		if (options->on_result)
			options->on_result(test);
	}
	if (stop && stop->code == ERROR_INPUT &&
	    !json_array_size(json_object_get(report, "tests"))) {
		g_propagate_error(error, g_steal_pointer(&stop));
		return NULL;
	}
	if (stop)
		json_array_append_new(json_object_get(report, "errors"),
		                      json_string(stop->message));
	json_object_foreach (rig->warnings, warning, unused)
		json_array_append_new(json_object_get(report, "warnings"), json_string(warning));
	json_object_set_new(report, "status", json_string(status_of(report, rig)));
	return g_steal_pointer(&report);
}

static json_t *run_profile(const struct qualify_options *options, const struct profile *profile,
                           const bool chosen[TEST_COUNT], GError **error)
{
	struct testbed *testbed = testbed_load(options->testbed, error);
	g_autoptr(json_t) warnings = json_object();
	struct rig rig = {.testbed = testbed, .settings = profile->common, .warnings = warnings};
	json_t *report = NULL;

	if (!testbed)
		return NULL;
	if (choose_ports(&rig, options->ports, error) && check_fit(&rig, chosen, error) &&
	    rig_open(&rig, options, error))
		report = run_tests(&rig, options, profile, chosen, error);
	g_clear_pointer(&rig.engine, engine_close);
	g_strfreev(rig.locations);
	testbed_free(testbed);
	return report;
}

json_t *qualify_run(const struct qualify_options *options, GError **error)
{
	bool chosen[TEST_COUNT];
	struct profile profile;
	json_t *report = NULL;

	choose_tests(options->tests, chosen);
	if (profile_load(&profile, options->profile, error))
		report = run_profile(options, &profile, chosen, error);
	profile_clear(&profile);
	return report;
}
