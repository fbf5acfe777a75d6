/* SPDX-License-Identifier: BSD-3-Clause */
/* The report to sign: a first page that stands alone, and then each test in full. */

#include "tools/qualify/reports/html.h"

#include "report/page.h"
#include "tools/qualify/baseline.h"
#include "tools/qualify/reports/json.h"
#include "tools/qualify/statistics.h"

/* Embedded by the build. */
extern const unsigned char report_css[];

static struct section *add_section(struct page *page, enum section_style style, const char *class,
                                   const char *heading)
{
	struct section *section = page_section(page, style, heading);

	section_class(section, class);
	return section;
}

static const char *headline_of(const struct qualify_report *report)
{
	if (report->outcome.status == OUTCOME_SUCCESS)
		return "Passed";
	if (qualify_count(report, TEST_FAIL))
		return "Failed";
	return qualify_error(report) ? "Not completed" : "Inconclusive";
}

static void add_verdict(struct page *page, const struct qualify_report *report)
{
	g_autofree char *outcome = qualify_describe_outcome(report);
	struct section *section =
		add_section(page, SECTION_LEAD, outcome_status_name(report->outcome.status),
	                    headline_of(report));
	unsigned remarks = 0;

	section_text(section, "%s.", outcome);
	if (qualify_error(report))
		section_text(section, "%s.", qualify_error(report));
	if (report->baseline) {
		g_autofree char *comparison = baseline_summary(report);

		section_text(section, "%s.", comparison);
	}
	for (guint i = 0; i < report->tests->len; i++)
		remarks += qualify_test_at(report, i)->remarks->len > 0;
	if (remarks)
		section_text(section,
		             "The device's own account is missing or disagrees for %u of the "
		             "tests; see the findings.",
		             remarks);
}

G_GNUC_PRINTF(3, 4)
static void add_fact(struct rows *facts, const char *name, const char *format, ...)
{
	g_autofree char *value = NULL;

	FORMATTED(value, format);
	rows_add(facts, ROW(text_cell("name", name), text_cell("value", value)));
}

static void add_device(struct page *page, const struct qualify_report *report)
{
	struct section *section = add_section(page, SECTION_HALF, "facts", "Device under test");
	g_autoptr(rows_t) facts = rows_new(NULL);
	const char *key;
	json_t *value;

	json_object_foreach (json_object_get(report->device, "identity"), key, value) {
		g_autofree char *other = json_dumps(value, JSON_ENCODE_ANY | OUTPUT_JSON_FLAGS);

		add_fact(facts, key, "%s", json_string_value(value) ?: other);
	}
	if (rows_count(facts))
		section_table(section, facts);
	else
		section_text(section, "Not identified: no --dut-command gave its identity.");
}

static void add_tester(struct page *page, const struct qualify_report *report)
{
	g_autoptr(rows_t) facts = rows_new(NULL);
	g_autofree char *ports = qualify_describe_tester(report);

	add_fact(facts, "program", "rocemu %s on %s", ROCEMU_VERSION, g_get_host_name());
	add_fact(facts, "ports", "%s", ports);
	add_fact(facts, "traffic", "frames of %u bytes, congestion control %s", report->frame_bytes,
	         report->cc);
	add_fact(facts, "suite", "%s; repetitions: %u", report->suite ?: "chosen tests",
	         report->repetitions);
	add_fact(facts, "started", "%s", report->started);
	add_fact(facts, "finished", "%s", report->finished);
	section_table(add_section(page, SECTION_HALF, "facts", "Tester"), facts);
}

#define FEWEST_DIGITS 4
#define MOST_DIGITS 12

/* So many digits, but every digit of a whole part. */
static char *number_text(double value, int digits)
{
	return fabs(value) >= pow(10, digits - 1) ? g_strdup_printf("%.0f", value)
	                                          : g_strdup_printf("%.*g", digits, value);
}

/* A figure that just misses its limit must not be rounded to it. */
static int digits_of(struct row limit)
{
	struct cell least = row_cell(limit, "at_least"), most = row_cell(limit, "at_most");
	double measured = row_cell(limit, "measured").real, missed;
	int digits = FEWEST_DIGITS;

	if (least.type != CELL_ABSENT && measured < least.real)
		missed = least.real;
	else if (most.type != CELL_ABSENT && measured > most.real)
		missed = most.real;
	else
		return digits;
	for (; digits < MOST_DIGITS; digits++) {
		g_autofree char *figure = number_text(measured, digits);
		g_autofree char *bound = number_text(missed, digits);

		if (!g_str_equal(figure, bound))
			break;
	}
	return digits;
}

static char *limit_text(struct row limit, int digits)
{
	struct cell least = row_cell(limit, "at_least"), most = row_cell(limit, "at_most");
	g_autofree char *low = least.type == CELL_ABSENT ? NULL : number_text(least.real, digits);
	g_autofree char *high = most.type == CELL_ABSENT ? NULL : number_text(most.real, digits);

	if (low && high)
		return g_strdup_printf("%s to %s", low, high);
	if (low || high)
		return g_strconcat(low ? "≥ " : "≤ ", low ?: high, NULL);
	return g_strdup("none set");
}

struct summary_line {
	const char *figure, *case_name, *measured, *limit, *change;
};

/* Only a test's first line names it. */
static void add_line(struct rows *rows, const struct qualify_report *report,
                     const struct test_result *test, bool is_first, struct summary_line line)
{
	rows_add(rows,
	         ROW(text_cell("test", is_first ? test->name : ""),
	             text_cell("verdict", is_first ? test_verdict_name(test->verdict) : ""),
	             text_cell("figure", line.figure), text_cell("worst case", line.case_name),
	             text_cell("measured", line.measured), text_cell("limit", line.limit),
	             text_cell("baseline", report->baseline ? line.change ?: "" : NULL)));
}

static void add_limit_lines(struct rows *rows, const struct qualify_report *report,
                            const struct test_result *test)
{
	for (size_t i = 0; i < rows_count(test->limits); i++) {
		struct row row = rows_get(test->limits, i);
		const char *figure = row_cell(row, "figure").text;
		const char *case_name = row_cell(row, "case").text;
		g_autofree char *measured =
			number_text(row_cell(row, "measured").real, digits_of(row));
		g_autofree char *limit = limit_text(row, digits_of(row));
		const char *change = baseline_change(test, case_name, figure)
		                             ?: i ? NULL
		                                  : baseline_change(test, "all", "verdict");

		add_line(rows, report, test, i == 0,
		         (struct summary_line){figure, case_name, measured, limit, change});
	}
	if (!rows_count(test->limits))
		add_line(rows, report, test, true,
		         (struct summary_line){"see the findings", "", "", "",
		                               baseline_change(test, "all", "verdict")});
	if (!test->unlost_frames)
		return;

	g_autofree char *frames = g_strdup_printf("%.0f frames", (double)test->unlost_frames);
	g_autofree char *bound =
		g_strdup_printf("< %.2e", loss_rate_ruled_out(test->unlost_frames));
	g_autofree char *asked = g_strdup_printf("≤ %g", test->asked_loss_rate);

	add_line(rows, report, test, false,
	         (struct summary_line){"loss rate, " G_STRINGIFY(CONFIDENCE_PERCENT) "% confidence",
	                               frames, bound,
	                               test->asked_loss_rate > 0 ? asked : "none set", NULL});
}

static void add_limits(struct page *page, const struct qualify_report *report)
{
	g_autoptr(rows_t) rows = rows_new(NULL);

	for (guint i = 0; i < report->tests->len; i++)
		add_limit_lines(rows, report, qualify_test_at(report, i));
	section_table(add_section(page, SECTION_WIDE, "limits", "Figures and limits"), rows);
}

static void add_signatures(struct page *page)
{
	struct section *section = add_section(page, SECTION_WIDE, "signatures", "Signatures");

	section_text(section, "Tested by");
	section_text(section, "Approved by");
	section_text(section, "Date");
}

static void add_findings(struct page *page, const struct qualify_report *report)
{
	struct section *section = add_section(page, SECTION_WIDE, "findings", "Findings");
	const GPtrArray *warnings = report->outcome.warnings;

	if (qualify_count(report, TEST_PASS) == report->tests->len)
		section_text(section, "No test that was completed found a fault.");
	for (guint i = 0; i < report->tests->len; i++) {
		const struct test_result *test = qualify_test_at(report, i);

		if (test->verdict != TEST_PASS)
			section_text(section, "%s (%s): %s.", test->name,
			             test_verdict_name(test->verdict), test->message);
	}
	for (guint i = 0; i < warnings->len; i++)
		section_text(section, "Warning: %s.", (const char *)warnings->pdata[i]);
}

static char *settings_text(const struct qualify_report *report, const struct test_result *test)
{
	GString *text = g_string_new(NULL);
	const char *key;
	json_t *value;

	json_object_foreach (json_object_get(json_object_get(report->profile, "tests"), test->name),
	                     key, value) {
		g_autofree char *json = json_dumps(value, JSON_ENCODE_ANY | OUTPUT_JSON_FLAGS);

		g_string_append_printf(text, "%s%s = %s", text->len ? ", " : "", key, json);
	}
	return g_string_free(text, false);
}

static void add_table(struct section *section, const char *caption, const struct rows *rows)
{
	if (!rows_count(rows))
		return;
	section_text(section, "%s", caption);
	section_table(section, rows);
}

static void add_test(struct page *page, const struct qualify_report *report,
                     const struct test_result *test)
{
	struct section *section = add_section(page, SECTION_WIDE, "test", test->name);
	const struct test_chart *chart = &test->chart;
	g_autofree char *settings = settings_text(report, test);

	section_badge(section, test_verdict_name(test->verdict));
	section_text(section, "%s: %s.", test->verdict == TEST_FAIL ? "Diagnosis" : "Result",
	             test->message);
	section_text(section, "Method: %s", test->method);
	section_text(section, "Settings: %s.", settings);
	add_table(section, "Where the time went:", test->diagnosis);
	if (chart->points)
		section_chart(section,
		              &(struct chart){test->name,
		                              .kind = chart->kind,
		                              {chart->x_label, .column = chart->x_label},
		                              {chart->y_label, .column = chart->y_label}},
		              chart->points);
	add_table(section, "Figures, over the repetitions:", test->figures);
	add_table(section, "Changes since the baseline that are beyond the noise:", test->changes);
	add_table(section, "The switch's counters beside the tester's:", test->counters);
	for (guint i = 0; i < test->remarks->len; i++)
		section_text(section, "Device: %s.", (const char *)test->remarks->pdata[i]);
	section_text(section, "To repeat this test:");
	section_code(section, test->command);
}

static void add_setup(struct page *page, const struct qualify_report *report)
{
	struct section *setup = add_section(page, SECTION_WIDE, "setup", "Set-up");

	section_details(setup, "Configuration of the device",
	                json_incref(json_object_get(report->device, "configuration")));
	section_details(setup, "Tester", qualify_tester_json(report));
	section_details(setup, "Testbed", json_incref(report->testbed));
	section_details(setup, "Profile", json_incref(report->profile));
}

bool qualify_write_html(const struct qualify_report *report, const char *path, bool overwrite,
                        GError **error)
{
	g_autofree char *day = g_strndup(report->started, strcspn(report->started, "T"));
	g_autoptr(page_t) page = page_new("Switch qualification", day);

	page_set_css(page, (const char *)report_css);
	add_verdict(page, report);
	add_device(page, report);
	add_tester(page, report);
	add_limits(page, report);
	add_signatures(page);
	add_findings(page, report);
	for (guint i = 0; i < report->tests->len; i++)
		add_test(page, report, qualify_test_at(report, i));
	add_setup(page, report);
	return page_write(page, path, overwrite, error);
}
