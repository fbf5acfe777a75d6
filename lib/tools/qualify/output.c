/* SPDX-License-Identifier: BSD-3-Clause */
/* A qualification's report as text, JUnit XML and HTML. */

#include "base/text.h"
#include "report/file.h"
#include "report/grid.h"
#include "report/page.h"
#include "tools/qualify/profile.h"
#include "tools/qualify/qualify.h"

static const char *text_of(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Why the tests stopped early, or NULL. */
static const char *error_of(json_t *report)
{
	return json_string_value(json_array_get(json_object_get(report, "errors"), 0));
}

static char *describe_tester(json_t *report)
{
	json_t *tester = json_object_get(report, "tester");

	return g_strdup_printf("%zu ports at %" JSON_INTEGER_FORMAT " Gb/s, %s",
	                       json_array_size(json_object_get(tester, "ports")),
	                       json_integer_value(json_object_get(tester, "speed_gbps")),
	                       g_str_equal(text_of(report, "clock"), "wall")
	                               ? "on the wall clock"
	                               : "on the built-in fabric in virtual time");
}

static char *describe_outcome(json_t *report)
{
	return g_strdup_printf("Tests: %u pass, %u fail, %u inconclusive%s",
	                       qualify_count(report, "pass"), qualify_count(report, "fail"),
	                       qualify_count(report, "inconclusive"),
	                       error_of(report) ? ", and the rest were not run" : "");
}

void qualify_print_list(FILE *out)
{
	for (int i = 0; i < TEST_COUNT; i++)
		fprintf(out, "%-12s %s\n", qualify_tests[i]->name, qualify_tests[i]->about);
}

static void print_figures(json_t *test, FILE *out)
{
	struct grid_column columns[] = {
		{.key = "case"},
		{.key = "figure"},
		{.key = "mean", .format = "%.8g"},
		{.key = "deviation", .format = "%.3g"},
		{.key = "min", .format = "%.8g"},
		{.key = "max", .format = "%.8g"},
	};
	json_t *figures = json_object_get(test, "figures");

	if (json_array_size(figures))
		grid_print(&(struct grid){columns, G_N_ELEMENTS(columns)}, figures, out);
}

void qualify_print_test(json_t *test, FILE *out)
{
	g_autofree char *verdict = g_ascii_strup(text_of(test, "verdict"), -1);
	g_autofree char *message = excerpt(text_of(test, "message"), SIZE_MAX);

	fprintf(out, "%s %s: %s\n", verdict, text_of(test, "name"), message);
	print_figures(test, out);
	fputc('\n', out);
	fflush(out);
}

void qualify_print_summary(json_t *report, FILE *out)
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

static void print_test_case(json_t *test, FILE *out)
{
	const char *verdict = text_of(test, "verdict");
	g_autofree char *message = excerpt(text_of(test, "message"), SIZE_MAX);
	char *figures = NULL;
	size_t length;
	FILE *table = open_memstream(&figures, &length);

	print_figures(test, table);
	fclose(table);
	print_xml(out, "  <testcase classname=\"rocemu.qualify\" name=\"%s\">\n",
	          text_of(test, "name"));
	if (!g_str_equal(verdict, "pass"))
		print_xml(out, "   <%s message=\"%s\"/>\n",
		          g_str_equal(verdict, "fail") ? "failure" : "skipped", message);
	print_xml(out, "   <system-out>%s\n%s</system-out>\n  </testcase>\n", message, figures);
	free(figures);
}

bool qualify_write_junit(json_t *report, const char *path, bool overwrite, GError **error)
{
	FILE *out = file_create(path, overwrite, error);
	json_t *tests = json_object_get(report, "tests"), *test;
	g_autofree char *stop = error_of(report) ? excerpt(error_of(report), SIZE_MAX) : NULL;
	size_t index;

	if (!out)
		return false;
	print_xml(out,
	          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
	          " <testsuite name=\"rocemu qualify\" tests=\"%zu\" failures=\"%u\" "
	          "skipped=\"%u\" errors=\"%d\">\n"
	          "  <properties><property name=\"clock\" value=\"%s\"/></properties>\n",
	          json_array_size(tests) + (stop != NULL), qualify_count(report, "fail"),
	          qualify_count(report, "inconclusive"), stop != NULL, text_of(report, "clock"));
	json_array_foreach (tests, index, test)
		print_test_case(test, out);
	if (stop)
		print_xml(out,
		          "  <testcase classname=\"rocemu.qualify\" name=\"run\"><error "
		          "message=\"%s\"/></testcase>\n",
		          stop);
	fputs(" </testsuite>\n</testsuites>\n", out);
	return file_close(out, path, error);
}

static void add_lead(json_t *page, json_t *report)
{
	g_autofree char *outcome = describe_outcome(report);
	json_t *section = page_section(page, SECTION_LEAD, outcome), *test;
	size_t index;

	section_badge(section, text_of(report, "status"));
	json_array_foreach (json_object_get(report, "tests"), index, test)
		if (!g_str_equal(text_of(test, "verdict"), "pass"))
			section_text(section, "%s: %s.", text_of(test, "name"),
			             text_of(test, "message"));
	if (error_of(report))
		section_text(section, "%s.", error_of(report));
}

static void add_test(json_t *page, json_t *test)
{
	json_t *section = page_section(page, SECTION_HALF, text_of(test, "name"));
	json_t *chart = json_object_get(test, "chart"), *points = json_object_get(chart, "points");
	json_t *figures = json_object_get(test, "figures");

	section_badge(section, text_of(test, "verdict"));
	section_text(section, "%s.", text_of(test, "about"));
	section_text(section, "Result: %s.", text_of(test, "message"));
	if (json_array_size(points))
		section_chart(section,
		              &(struct chart){"line", text_of(chart, "x"),
		                              .y_label = text_of(chart, "y")},
		              json_incref(points));
	if (json_array_size(figures))
		section_table(section, json_incref(figures));
}

bool qualify_write_html(json_t *report, const char *path, bool overwrite, GError **error)
{
	g_autofree char *tester = describe_tester(report);
	g_autoptr(json_t) page = page_new("Switch qualification", tester);
	size_t index;
	json_t *test, *warning;

	add_lead(page, report);
	json_array_foreach (json_object_get(report, "tests"), index, test)
		add_test(page, test);

	json_t *setup = page_section(page, SECTION_WIDE, "Set-up");

	section_text(setup, "Measured by rocemu %s.", text_of(report, "version"));
	json_array_foreach (json_object_get(report, "warnings"), index, warning)
		section_text(setup, "Warning: %s.", json_string_value(warning));
	section_details(setup, "Tester", json_incref(json_object_get(report, "tester")));
	section_details(setup, "Testbed", json_incref(json_object_get(report, "testbed")));
	section_details(setup, "Profile", json_incref(json_object_get(report, "profile")));
	return page_write(page, path, overwrite, error);
}
