/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/report.h"

const char *test_verdict_name(enum test_verdict verdict)
{
	static const char *const names[] = {[TEST_PASS] = "pass",
	                                    [TEST_FAIL] = "fail",
	                                    [TEST_INCONCLUSIVE] = "inconclusive",
	                                    [TEST_SKIPPED] = "skipped"};

	return names[verdict];
}

static void test_result_clear(void *data)
{
	struct test_result *test = data;

	g_free(test->message);
	g_free(test->command);
	rows_free(test->diagnosis);
	rows_free(test->figures);
	rows_free(test->limits);
	rows_free(test->counters);
	rows_free(test->changes);
	g_ptr_array_unref(test->remarks);
	g_clear_pointer(&test->chart.points, rows_free);
}

struct qualify_report *qualify_report_new(void)
{
	struct qualify_report *report = g_new0(struct qualify_report, 1);

	outcome_init(&report->outcome);
	report->tests = g_array_new(false, false, sizeof(struct test_result));
	g_array_set_clear_func(report->tests, test_result_clear);
	return report;
}

void qualify_report_free(struct qualify_report *report)
{
	outcome_clear(&report->outcome);
	g_array_unref(report->tests);
	g_free(report->started);
	g_free(report->finished);
	g_strfreev(report->locations);
	g_free(report->cc);
	json_decref(report->testbed);
	json_decref(report->profile);
	json_decref(report->device);
	json_decref(report->baseline);
	g_free(report);
}

unsigned qualify_count(const struct qualify_report *report, enum test_verdict verdict)
{
	unsigned count = 0;

	for (guint i = 0; i < report->tests->len; i++)
		count += qualify_test_at(report, i)->verdict == verdict;
	return count;
}

const char *qualify_error(const struct qualify_report *report)
{
	return report->outcome.errors->len ? report->outcome.errors->pdata[0] : NULL;
}

char *qualify_describe_tester(const struct qualify_report *report)
{
	return g_strdup_printf("%u ports at %d Gb/s, %s", g_strv_length(report->locations),
	                       report->speed_gbps,
	                       g_str_equal(report->outcome.clock, "wall")
	                               ? "on the wall clock"
	                               : "on the built-in fabric in virtual time");
}

char *qualify_describe_outcome(const struct qualify_report *report)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "Tests: %u pass, %u fail, %u inconclusive",
	                qualify_count(report, TEST_PASS), qualify_count(report, TEST_FAIL),
	                qualify_count(report, TEST_INCONCLUSIVE));
	if (qualify_count(report, TEST_SKIPPED))
		g_string_append_printf(text, ", %u skipped", qualify_count(report, TEST_SKIPPED));
	if (report->tests->len < report->chosen_count)
		g_string_append(text, ", and the rest were not run");
	return g_string_free(text, false);
}
