/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/reports/junit.h"

#include "report/file.h"
#include "tools/qualify/reports/text.h"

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

	qualify_print_figures(test, table);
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
	g_autofree char *stop =
		qualify_error(report) ? excerpt(qualify_error(report), SIZE_MAX) : NULL;

	if (!out)
		return false;
	print_xml(out,
	          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
	          " <testsuite name=\"rocemu qualify\" tests=\"%u\" failures=\"%u\" "
	          "skipped=\"%u\" errors=\"%d\">\n"
	          "  <properties><property name=\"clock\" value=\"%s\"/></properties>\n",
	          report->tests->len + (stop != NULL), qualify_count(report, TEST_FAIL),
	          qualify_count(report, TEST_INCONCLUSIVE) + qualify_count(report, TEST_SKIPPED),
	          stop != NULL, report->outcome.clock);
	for (guint i = 0; i < report->tests->len; i++)
		print_test_case(qualify_test_at(report, i), out);
	if (stop)
		print_xml(out,
		          "  <testcase classname=\"rocemu.qualify\" name=\"run\"><error "
		          "message=\"%s\"/></testcase>\n",
		          stop);
	fputs(" </testsuite>\n</testsuites>\n", out);
	return file_close(out, path, error);
}
