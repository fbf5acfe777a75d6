/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The input is read as a qualification's profile, as its baseline, as the output of its
 * --dut-command, and as a Hugging Face config.json. What a reader accepts is then put to use.
 */

#include <sys/mman.h>
#include <unistd.h>

#include "mutate.h"
#include "tools/qualify/baseline.h"
#include "tools/qualify/device.h"
#include "tools/qualify/profile.h"
#include "workload/job_check.h"
#include "workload/train/train.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return mutate_json(data, size, max_size, seed, NULL);
}

static const struct testbed testbed;
static const struct tester tester = {
	.testbed = &testbed, .port_count = 8, .frame_bytes = 4158, .line_rate_bps = 400e9};

/* A report of one latency test, with the figure that the seeds name. */
static struct qualify_report *latency_report(void)
{
	struct qualify_report *report = qualify_report_new();
	struct test_run run;

	report->outcome.clock = "virtual";
	report->locations = g_strsplit("1,2", ",", -1);
	report->cc = g_strdup("dcqcn");
	report->profile = json_pack("{s{s{si}}}", "tests", "latency", "duration_us", 1000);
	test_run_init(&run, &tester);
	test_record(&run, "idle", "p99_us", 1.25);
	test_record(&run, "idle", "p99_us", 1.5);
	test_pass(&run, "passed");

	struct test_result result = test_run_result(&run, &latency_test);

	g_array_append_val(report->tests, result);
	test_run_clear(&run);
	return report;
}

static bool use_profile(const char *path, GError **error)
{
	struct profile profile;
	struct tester fitted = tester;
	bool is_sound = profile_load(&profile, path, error);

	fitted.settings = profile.common;
	for (int i = 0; is_sound && i < TEST_COUNT; i++)
		is_sound = profile_fit(&profile, i, &fitted, error);
	profile_clear(&profile);
	return is_sound;
}

static bool use_baseline(const char *path, GError **error)
{
	g_autoptr(json_t) baseline = baseline_load(path, error);

	if (!baseline)
		return false;

	g_autoptr(qualify_report_t) report = latency_report();

	baseline_attach(report, baseline, path);
	baseline_compare(report, (struct test_result *)report->tests->data, baseline, 1);
	g_free(baseline_summary(report));
	return true;
}

static bool use_reading(const char *path, GError **error)
{
	g_autofree char *text = NULL;
	size_t length;

	g_assert(g_file_get_contents(path, &text, &length, NULL));

	g_autoptr(json_t) reading = device_parse(text, length, error);

	if (!reading)
		return false;

	g_autoptr(qualify_report_t) report = latency_report();
	g_autoptr(json_t) other = json_pack("{s{si si}}", "counters", "drops", 5, "crc", 0);
	struct test_result *test = (struct test_result *)report->tests->data;

	report->device = device_of_reading(reading);
	device_compare_readings(test, &(struct tally){{3}}, other, reading);
	device_compare_readings(test, &(struct tally){{3}}, reading, other);
	return true;
}

static bool use_model(const char *path, GError **error)
{
	const struct training training = {
		.model = path,
		.layers = 4,
		.degrees = {.tensor = 1, .pipeline = 2, .data = 2, .expert = 1},
		.sequence_length = 128,
		.micro_batch = 1,
		.tflops = 400,
		.bucket_bytes = 1ULL << 40, /* or a huge model takes millions of nodes */
	};
	g_autoptr(job_t) job = train_job(&training, error);

	return job && job_check(job, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool (*const uses[])(const char *, GError **) = {use_profile, use_baseline,
	                                                        use_reading, use_model};
	int descriptor = memfd_create("input", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);

	g_assert(write(descriptor, data, size) == (ssize_t)size);
	for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
		g_autoptr(GError) error = NULL;
		bool is_sound = uses[i](path, &error);

		g_assert(is_sound == !error);
		g_assert(!error || g_utf8_validate(error->message, -1, NULL));
	}
	close(descriptor);
	return 0;
}
