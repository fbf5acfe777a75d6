/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/report.h"

#include "base/text.h"
#include "report/diagnosis.h"
#include "report/file.h"
#include "report/grid.h"
#include "report/page.h"

#define JSON_FORMAT 1
#define JSON_DIGITS 12

static const char *const verdict_names[] = {
	[TEST_PASS] = "pass", [TEST_FAIL] = "fail", [TEST_INCONCLUSIVE] = "inconclusive"};

static void test_result_clear(void *data)
{
	struct test_result *test = data;

	g_free(test->message);
	rows_free(test->diagnosis);
	rows_free(test->figures);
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
	g_strfreev(report->locations);
	g_free(report->cc);
	json_decref(report->testbed);
	json_decref(report->profile);
	g_free(report);
}

static const struct test_result *test_at(const struct qualify_report *report, guint index)
{
	return &g_array_index(report->tests, struct test_result, index);
}

unsigned qualify_count(const struct qualify_report *report, enum test_verdict verdict)
{
	unsigned count = 0;

	for (guint i = 0; i < report->tests->len; i++)
		count += test_at(report, i)->verdict == verdict;
	return count;
}

/* Why the tests stopped early, or NULL. */
static const char *error_of(const struct qualify_report *report)
{
	return report->outcome.errors->len ? report->outcome.errors->pdata[0] : NULL;
}

static char *describe_tester(const struct qualify_report *report)
{
	return g_strdup_printf("%u ports at %d Gb/s, %s", g_strv_length(report->locations),
	                       report->speed_gbps,
	                       g_str_equal(report->outcome.clock, "wall")
	                               ? "on the wall clock"
	                               : "on the built-in fabric in virtual time");
}

static char *describe_outcome(const struct qualify_report *report)
{
	return g_strdup_printf("Tests: %u pass, %u fail, %u inconclusive%s",
	                       qualify_count(report, TEST_PASS), qualify_count(report, TEST_FAIL),
	                       qualify_count(report, TEST_INCONCLUSIVE),
	                       error_of(report) ? ", and the rest were not run" : "");
}

static void print_figures(const struct test_result *test, FILE *out)
{
	struct grid_column columns[] = {
		{.key = "case"},
		{.key = "figure"},
		{.key = "mean", .format = "%.8g"},
		{.key = "deviation", .format = "%.3g"},
		{.key = "min", .format = "%.8g"},
		{.key = "max", .format = "%.8g"},
	};

	diagnosis_print(test->diagnosis, out);
	if (rows_count(test->figures))
		grid_print(&(struct grid){columns, G_N_ELEMENTS(columns)}, test->figures, out);
}

void qualify_print_test(const struct test_result *test, FILE *out)
{
	g_autofree char *verdict = g_ascii_strup(verdict_names[test->verdict], -1);
	g_autofree char *message = excerpt(test->message, SIZE_MAX);

	fprintf(out, "%s %s: %s\n", verdict, test->name, message);
	print_figures(test, out);
	fputc('\n', out);
	fflush(out);
}

void qualify_print_summary(const struct qualify_report *report, FILE *out)
{
	g_autofree char *outcome = describe_outcome(report);
	g_autofree char *tester = describe_tester(report);

	fprintf(out, "%s (%s)\n", outcome, tester);
}

/* Every string among the arguments is escaped. */
G_GNUC_PRINTF(2, 3) static void print_xml(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_markup_vprintf_escaped(format, arguments);

	va_end(arguments);
	fputs(text, out);
}

static void print_test_case(const struct test_result *test, FILE *out)
{
	g_autofree char *message = excerpt(test->message, SIZE_MAX);
	char *figures = NULL;
	size_t length;
	FILE *table = open_memstream(&figures, &length);

	print_figures(test, table);
	fclose(table);
	print_xml(out, "  <testcase classname=\"rocemu.qualify\" name=\"%s\">\n", test->name);
	if (test->verdict != TEST_PASS)
		print_xml(out, "   <%s message=\"%s\"/>\n",
		          test->verdict == TEST_FAIL ? "failure" : "skipped", message);
	print_xml(out, "   <system-out>%s\n%s</system-out>\n  </testcase>\n", message, figures);
	free(figures);
}

bool qualify_write_junit(const struct qualify_report *report, const char *path, bool overwrite,
                         GError **error)
{
	FILE *out = file_create(path, overwrite, error);
	g_autofree char *stop = error_of(report) ? excerpt(error_of(report), SIZE_MAX) : NULL;

	if (!out)
		return false;
	print_xml(out,
	          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
	          " <testsuite name=\"rocemu qualify\" tests=\"%u\" failures=\"%u\" "
	          "skipped=\"%u\" errors=\"%d\">\n"
	          "  <properties><property name=\"clock\" value=\"%s\"/></properties>\n",
	          report->tests->len + (stop != NULL), qualify_count(report, TEST_FAIL),
	          qualify_count(report, TEST_INCONCLUSIVE), stop != NULL, report->outcome.clock);
	for (guint i = 0; i < report->tests->len; i++)
		print_test_case(test_at(report, i), out);
	if (stop)
		print_xml(out,
		          "  <testcase classname=\"rocemu.qualify\" name=\"run\"><error "
		          "message=\"%s\"/></testcase>\n",
		          stop);
	fputs(" </testsuite>\n</testsuites>\n", out);
	return file_close(out, path, error);
}

static json_t *tester_to_json(const struct qualify_report *report)
{
	json_t *ports = json_array();

	for (char **location = report->locations; *location; location++)
		json_array_append_new(ports, json_string(*location));
	return json_pack("{so si si ss sb sI so*}", "ports", ports, "speed_gbps",
	                 report->speed_gbps, "frame_bytes", (int)report->frame_bytes, "cc",
	                 report->cc, "routed", report->routed, "seed", (json_int_t)report->seed,
	                 "vlan", report->vlan >= 0 ? json_integer(report->vlan) : NULL);
}

static json_t *test_to_json(const struct test_result *test)
{
	const struct test_chart *chart = &test->chart;

	return json_pack(
		"{ss ss ss ss so so so*}", "name", test->name, "about", test->about, "verdict",
		verdict_names[test->verdict], "message", test->message, "diagnosis",
		rows_to_json(test->diagnosis), "figures", rows_to_json(test->figures), "chart",
		chart->points ? json_pack("{ss ss so}", "x", chart->x_label, "y", chart->y_label,
	                                  "points", rows_to_json(chart->points))
			      : NULL);
}

void qualify_print_json(const struct qualify_report *report, FILE *out)
{
	const struct outcome *outcome = &report->outcome;
	json_t *tests = json_array();

	for (guint i = 0; i < report->tests->len; i++)
		json_array_append_new(tests, test_to_json(test_at(report, i)));

	g_autoptr(json_t) object =
		json_pack("{si ss ss ss so so so sO? sO so}", "format", JSON_FORMAT, "version",
	                  ROCEMU_VERSION, "status", outcome_status_name(outcome->status), "clock",
	                  outcome->clock, "warnings", json_texts(outcome->warnings), "errors",
	                  json_texts(outcome->errors), "tester", tester_to_json(report), "testbed",
	                  report->testbed, "profile", report->profile, "tests", tests);

	json_dumpf(object, out, JSON_REAL_PRECISION(JSON_DIGITS) | JSON_ENSURE_ASCII);
	fputc('\n', out);
}

static void add_lead(struct page *page, const struct qualify_report *report)
{
	g_autofree char *outcome = describe_outcome(report);
	struct section *section = page_section(page, SECTION_LEAD, outcome);

	section_badge(section, outcome_status_name(report->outcome.status));
	for (guint i = 0; i < report->tests->len; i++) {
		const struct test_result *test = test_at(report, i);

		if (test->verdict != TEST_PASS)
			section_text(section, "%s: %s.", test->name, test->message);
		if (rows_count(test->diagnosis))
			section_table(section, test->diagnosis);
	}
	if (error_of(report))
		section_text(section, "%s.", error_of(report));
}

static void add_test(struct page *page, const struct test_result *test)
{
	struct section *section = page_section(page, SECTION_HALF, test->name);
	const struct test_chart *chart = &test->chart;

	section_badge(section, verdict_names[test->verdict]);
	section_text(section, "%s.", test->about);
	section_text(section, "Result: %s.", test->message);
	if (chart->points && rows_count(chart->points))
		section_chart(section,
		              &(struct chart){test->name,
		                              .kind = CHART_LINES,
		                              {chart->x_label, .column = chart->x_label},
		                              {chart->y_label, .column = chart->y_label}},
		              chart->points);
	if (rows_count(test->figures))
		section_table(section, test->figures);
}

bool qualify_write_html(const struct qualify_report *report, const char *path, bool overwrite,
                        GError **error)
{
	const GPtrArray *warnings = report->outcome.warnings;
	g_autofree char *tester = describe_tester(report);
	g_autoptr(page_t) page = page_new("Switch qualification", tester);

	add_lead(page, report);
	for (guint i = 0; i < report->tests->len; i++)
		add_test(page, test_at(report, i));

	struct section *setup = page_section(page, SECTION_WIDE, "Set-up");

	section_text(setup, "Measured by rocemu %s.", ROCEMU_VERSION);
	for (guint i = 0; i < warnings->len; i++)
		section_text(setup, "Warning: %s.", (const char *)warnings->pdata[i]);
	section_details(setup, "Tester", tester_to_json(report));
	section_details(setup, "Testbed", json_incref(report->testbed) ?: json_null());
	section_details(setup, "Profile", json_incref(report->profile));
	return page_write(page, path, overwrite, error);
}
