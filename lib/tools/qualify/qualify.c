/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/qualify.h"

#include "base/random.h"
#include "port/settings.h"
#include "roce/settings.h"
#include "tools/overrides.h"
#include "tools/qualify/baseline.h"
#include "tools/qualify/device.h"
#include "tools/qualify/profile.h"
#include "tools/qualify/repeat.h"
#include "tools/qualify/tests/loss_bound.h"
#include "tools/qualify/traffic.h"

#define DEFAULT_FABRIC_PORTS 8

struct qualification {
	const struct qualify_options *options;
	bool chosen[TEST_COUNT];
	struct profile profile;
	struct tester tester;
	json_t *baseline; /* or NULL */
	struct qualify_report *report;
};

char **qualify_test_names(void)
{
	char **names = g_new0(char *, TEST_COUNT + 1);

	for (int i = 0; i < TEST_COUNT; i++)
		names[i] = g_strdup(qualify_tests[i]->name);
	return names;
}

static void choose_tests(const struct qualify_options *options, bool chosen[TEST_COUNT])
{
	g_auto(GStrv) names = options->tests ? g_strsplit(options->tests, ",", -1) : NULL;

	for (int i = 0; i < TEST_COUNT; i++)
		chosen[i] =
			names ? g_strv_contains((const char *const *)names, qualify_tests[i]->name)
			      : qualify_tests[i]->suite <= options->suite;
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
		return input_error(error, "--ports: %d is more than the testbed's %d ports", count,
		                   most);
	tester->port_count = count;
	tester->locations = g_new0(char *, count + 1);
	for (int i = 0; i < count; i++)
		tester->locations[i] = devices ? g_strdup(devices->ports[i].location)
		                               : g_strdup_printf("%d", i + 1);
	return true;
}

static bool check_fit(const struct tester *tester, const bool chosen[TEST_COUNT], GError **error)
{
	unsigned priority = tester_lossless_priority(tester);

	if (priority == tester_priority(tester, tester->settings.lossy_dscp))
		return input_error(error,
		                   "profile: lossless_dscp and lossy_dscp are both priority %u, "
		                   "but the tests need two priorities; change one of them, or the "
		                   "testbed's nic.dscp_to_priority",
		                   priority);
	for (int i = 0; i < TEST_COUNT; i++)
		if (chosen[i] && qualify_tests[i]->least_ports > tester->port_count)
			return input_error(error,
			                   "the %s test needs %u ports, and there are %u: add "
			                   "ports, or name the other tests with --tests",
			                   qualify_tests[i]->name, qualify_tests[i]->least_ports,
			                   tester->port_count);
	return true;
}

static bool is_chosen(const struct qualification *qualification, const char *name)
{
	return qualification->chosen[test_named(name, "tests", NULL)];
}

static bool check_options(const struct qualification *qualification, GError **error)
{
	const struct qualify_options *options = qualification->options;
	const struct testbed *testbed = qualification->tester.testbed;

	if (options->soak && !is_chosen(qualification, "soak"))
		return input_error(error, "--soak: the soak test is not among those chosen; add "
		                          "--suite full or --tests soak");
	if (options->link_command && !is_chosen(qualification, "failover"))
		return input_error(error, "--link-command: only the failover test uses this "
		                          "program; add --suite full or --tests failover");
	if (options->link_command && !testbed->devices)
		return input_error(
			error,
			"--link-command: the built-in fabric takes its own link down, and needs no "
			"program; leave the option out, or give a testbed with `ports`");
	if (!testbed->devices && testbed->fabric->fast_forward)
		return input_error(error, "fabric.fast_forward: a qualification judges a switch by "
		                          "every frame, so none may be skipped; leave the key out");
	if (options->has_command_timeout && !options->dut_command && !options->link_command)
		return input_error(error, "--command-timeout: there is no --dut-command or "
		                          "--link-command to limit; leave the option out");
	return true;
}

static bool check_loss_rate(const struct qualification *qualification, GError **error)
{
	const struct tester *tester = &qualification->tester;
	double days = loss_trial_us(tester, 0, 1, 1) / 86400e6;
	bool is_heeded = false;

	for (int i = 0; i < TEST_COUNT; i++)
		is_heeded |= qualification->chosen[i] && qualify_tests[i]->heeds_loss_rate;
	if (tester->settings.loss_rate > 0 && !is_heeded)
		g_ptr_array_add(tester->warnings,
		                g_strdup("profile.loss_rate has no effect on the chosen tests: it "
		                         "only lengthens throughput, lossless, incast and soak"));
	return days <= MAX_SOAK_S / 86400.0 ||
	       input_error(error,
	                   "profile.loss_rate: a port would send for %.3g days to rule out a loss "
	                   "rate of %g, and the limit is %d days; raise loss_rate",
	                   days, tester->settings.loss_rate, MAX_SOAK_S / 86400);
}

/* NaN if the test is not run, or has the built-in value: a copy of that asks for nothing. */
static double asked_of(const struct qualification *qualification, const char *test, const char *key)
{
	return is_chosen(qualification, test)
	               ? profile_changed_number(&qualification->profile, test, key)
	               : NAN;
}

static void warn_of_long_frames(const struct qualification *qualification, const char *test,
                                const char *key)
{
	const struct tester *tester = &qualification->tester;
	double bytes = asked_of(qualification, test, key);

	if (bytes > tester->frame_bytes)
		texts_add_once(tester->warnings,
		               "profile.tests.%s.%s is %.0f, but no test sends more than a full "
		               "RoCE frame, which has %u bytes at this --mtu",
		               test, key, bytes, tester->frame_bytes);
}

static void warn_of_idle_settings(const struct qualification *qualification)
{
	warn_of_long_frames(qualification, "throughput", "small_frame_bytes");
	warn_of_long_frames(qualification, "ecn", "frame_bytes");
	warn_of_long_frames(qualification, "headroom", "frame_bytes");
	if (!qualification->options->rx_reordering &&
	    !isnan(asked_of(qualification, "reordering", "max_depth_frames")))
		texts_add_once(qualification->tester.warnings,
		               "profile.tests.reordering.max_depth_frames has no effect without "
		               "--rx-reordering: no frame may be overtaken");
}

static bool fit_profile(struct qualification *qualification, GError **error)
{
	time_ps soak = qualification->options->soak;

	for (int i = 0; i < TEST_COUNT; i++)
		if (!profile_fit(&qualification->profile, i, &qualification->tester, error))
			return false;
	return !soak || profile_set(&qualification->profile, test_named("soak", "tests", NULL),
	                            "duration_s", (double)soak / PS_PER_S, error);
}

static bool tester_open(struct tester *tester, const struct qualify_options *options,
                        GError **error)
{
	tester->cc = options->cc;
	tester->is_interrupted = options->is_interrupted;
	tester->monitor = options->monitor;
	tester->line_rate_bps = options->speed_gbps * 1e9;
	tester->bench = bench_options_default("all_reduce");
	tester->bench.ranks = tester->port_count;
	tester->bench.endpoints.speed_gbps = options->speed_gbps;
	tester->bench.endpoints.mtu = options->mtu;
	tester->bench.endpoints.vlan = options->vlan;
	tester->bench.endpoints.routed = options->routed;
	tester->bench.endpoints.rx_reordering = options->rx_reordering;
	/* A poll core can stall for longer than the usual time-out. */
	if (tester->testbed->devices)
		tester->bench.endpoints.timeout = 2 * PS_PER_S;
	if (!hook_init(&tester->dut_command, "--dut-command", options->dut_command,
	               options->command_timeout, error) ||
	    !hook_init(&tester->link_command, "--link-command", options->link_command,
	               options->command_timeout, error))
		return false;
	tester->engine = engine_open(tester->testbed, error);
	return tester->engine && traffic_frame_bytes(tester, &tester->frame_bytes, error);
}

static void tester_close(struct tester *tester)
{
	g_clear_pointer(&tester->engine, engine_close);
	hook_clear(&tester->dut_command);
	hook_clear(&tester->link_command);
	g_strfreev(tester->locations);
}

/* NULL without a --dut-command, or with a remark if that fails: the test's result stands. */
static json_t *ask_device(struct qualification *qualification, const char *test, const char *phase,
                          GPtrArray *remarks)
{
	const struct tester *tester = &qualification->tester;
	struct qualify_report *report = qualification->report;
	/* A soak is often ended by a signal, and its counters are wanted all the same. */
	struct hook_call call = {NULL, test, phase,
	                         tester->is_interrupted() ? NULL : tester->is_interrupted};
	g_autoptr(GError) error = NULL;

	if (!tester->dut_command.words)
		return NULL;

	json_t *reading = device_read(&tester->dut_command, &call, &error);

	if (!reading) {
		g_ptr_array_add(remarks, g_strdup_printf("%s the test, %s", phase, error->message));
		return NULL;
	}

	g_autoptr(json_t) device = device_of_reading(reading);

	if (!report->device)
		report->device = g_steal_pointer(&device);
	else if (!json_equal(report->device, device))
		g_ptr_array_add(
			remarks,
			g_strdup_printf("%s the test, the switch's identity or configuration was "
		                        "not the one that this report shows",
		                        phase));
	return reading;
}

static void repeat_test(struct test_run *run, const struct qualification *qualification, int index)
{
	const struct qualify_test *test = qualify_tests[index];
	struct random seeds = random_stream((uint64_t)qualification->options->seed, index);
	uint32_t repetitions = test->runs_once ? 1 : run->tester->settings.repetitions;

	for (uint32_t i = 0; i < repetitions && !run->error && !run->absence; i++) {
		run->seed = (uint32_t)random_next(&seeds);
		test->run(run, qualification->profile.settings[index]);
	}
	if (test->heeds_loss_rate)
		test_check_loss_bound(run);
}

static void add_result(struct qualification *qualification, struct test_result *result)
{
	const struct qualify_options *options = qualification->options;
	struct qualify_report *report = qualification->report;

	result->command = repeat_command(options, result->name, qualification->tester.port_count);
	for (guint i = 0; i < result->remarks->len; i++)
		g_ptr_array_add(report->outcome.warnings,
		                g_strdup_printf("the device in %s: %s", result->name,
		                                (const char *)result->remarks->pdata[i]));
	if (qualification->baseline)
		baseline_compare(report, result, qualification->baseline,
		                 qualification->tester.settings.noise_percent);
	g_array_append_val(report->tests, *result);
	if (options->on_result)
		options->on_result(result);
}

/* Adds its result to the report, unless it could not be run. */
static void run_test(struct qualification *qualification, int index, GError **error)
{
	const struct qualify_test *test = qualify_tests[index];
	const struct tester *tester = &qualification->tester;
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(json_t) before = ask_device(qualification, test->name, "before", remarks);
	struct test_run run;

	test_run_init(&run, tester);
	repeat_test(&run, qualification, index);
	if (!run.error || run.survives_error) {
		struct test_result result = test_run_result(&run, test);
		g_autoptr(json_t) after =
			before ? ask_device(qualification, test->name, "after", remarks) : NULL;

		messages_append(result.remarks, remarks);
		if (after)
			device_compare_readings(&result, &run.on_tester, before, after);
		else if (!tester->dut_command.words && !tester->testbed->devices)
			device_compare_fabric(&result, &run.on_tester, &run.on_fabric);
		add_result(qualification, &result);
	}
	if (run.error)
		g_propagate_prefixed_error(error, g_steal_pointer(&run.error), "%s: ", test->name);
	test_run_clear(&run);
}

static char *now_text(void)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();

	return g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
}

static void describe_setup(const struct qualification *qualification)
{
	static const char *const suite_names[] = {SUITE_NAMES};
	const struct qualify_options *options = qualification->options;
	const struct tester *tester = &qualification->tester;
	struct qualify_report *report = qualification->report;

	report->outcome.clock = tester->testbed->devices ? "wall" : "virtual";
	report->suite = options->tests ? NULL : suite_names[options->suite];
	for (int i = 0; i < TEST_COUNT; i++)
		report->chosen_count += qualification->chosen[i];
	report->started = now_text();
	report->locations = g_strdupv(tester->locations);
	report->cc = g_utf8_make_valid(tester->cc ?: tester->testbed->cc, -1);
	report->speed_gbps = options->speed_gbps;
	report->vlan = options->vlan;
	report->frame_bytes = tester->frame_bytes;
	report->repetitions = tester->settings.repetitions;
	report->routed = options->routed;
	report->rx_reordering = options->rx_reordering;
	report->seed = options->seed;
	report->testbed = json_incref(tester->testbed->document);
	report->profile = json_incref(qualification->profile.document);
	if (!tester->testbed->devices && !options->dut_command)
		report->device = device_of_fabric(tester->testbed);
	if (qualification->baseline)
		baseline_attach(report, qualification->baseline, options->baseline);
}

static enum outcome_status status_of(const struct qualify_report *report,
                                     const struct tester *tester)
{
	if (report->outcome.errors->len)
		return tester->is_interrupted() ? OUTCOME_MANUAL : OUTCOME_FAILURE;
	if (qualify_count(report, TEST_FAIL))
		return OUTCOME_FAILURE;
	if (qualify_count(report, TEST_INCONCLUSIVE) || !qualify_count(report, TEST_PASS))
		return OUTCOME_INCONCLUSIVE;
	return OUTCOME_SUCCESS;
}

static bool run_tests(struct qualification *qualification, GError **error)
{
	struct qualify_report *report = qualification->report;
	g_autoptr(GError) stop = NULL;

	describe_setup(qualification);
	warn_of_idle_settings(qualification);
	for (int i = 0; i < TEST_COUNT && !stop; i++)
		if (qualification->chosen[i])
			run_test(qualification, i, &stop);
	if (stop && stop->code == ERROR_INPUT && !report->tests->len) {
		g_propagate_error(error, g_steal_pointer(&stop));
		return false;
	}
	if (stop)
		g_ptr_array_add(report->outcome.errors, g_utf8_make_valid(stop->message, -1));
	report->outcome.status = status_of(report, &qualification->tester);
	report->finished = now_text();
	return true;
}

static bool run_on_testbed(struct qualification *qualification, GError **error)
{
	const struct qualify_options *options = qualification->options;
	struct testbed *testbed =
		overridden_testbed_alone(options->testbed, options->set, options->cc, error);
	struct tester *tester = &qualification->tester;

	if (!testbed)
		return false;
	*tester = (struct tester){.testbed = testbed,
	                          .settings = qualification->profile.common,
	                          .warnings = qualification->report->outcome.warnings};

	bool ran = (testbed->transport == TRANSPORT_RC ||
	            input_error(error, "the testbed's nic.transport is mrc, but qualify's tests "
	                               "use only RC; add --set nic.transport=rc")) &&
	           choose_ports(tester, options->ports, error) &&
	           check_fit(tester, qualification->chosen, error) &&
	           check_options(qualification, error) && tester_open(tester, options, error) &&
	           check_loss_rate(qualification, error) && fit_profile(qualification, error) &&
	           run_tests(qualification, error);

	tester_close(tester);
	testbed_free(testbed);
	return ran;
}

struct qualify_report *qualify_run(const struct qualify_options *options, GError **error)
{
	g_autoptr(json_t) baseline =
		options->baseline ? baseline_load(options->baseline, error) : NULL;

	if (options->baseline && !baseline)
		return NULL;

	g_autoptr(qualify_report_t) report = qualify_report_new();
	struct qualification qualification = {options, .baseline = baseline, .report = report};

	choose_tests(options, qualification.chosen);

	bool ran = profile_load(&qualification.profile, options->profile, error) &&
	           run_on_testbed(&qualification, error);

	profile_clear(&qualification.profile);
	return ran ? g_steal_pointer(&report) : NULL;
}

void qualify_print_list(enum suite suite, FILE *out)
{
	for (int i = 0; i < TEST_COUNT; i++)
		if (qualify_tests[i]->suite <= suite)
			fprintf(out, "%-12s %s\n", qualify_tests[i]->name, qualify_tests[i]->about);
}
