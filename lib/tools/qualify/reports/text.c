/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/reports/text.h"

#include "report/diagnosis.h"
#include "report/grid.h"
#include "tools/qualify/baseline.h"

static void print_changes(const struct test_result *test, FILE *out)
{
	struct grid_column columns[] = {
		{.key = "change", .heading = "since the baseline"},
		{.key = "case"},
		{.key = "figure"},
		{.key = "before", .format = "%.8g"},
		{.key = "now", .format = "%.8g"},
		{.key = "noise", .format = "%.3g"},
	};

	if (rows_count(test->changes))
		grid_print(&(struct grid){columns, G_N_ELEMENTS(columns)}, test->changes, out);
}

void qualify_print_figures(const struct test_result *test, FILE *out)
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
	print_changes(test, out);
	for (guint i = 0; i < test->remarks->len; i++) {
		g_autofree char *remark = excerpt(test->remarks->pdata[i], SIZE_MAX);

		fprintf(out, "# Device: %s.\n", remark);
	}
}

void qualify_print_test(const struct test_result *test, FILE *out)
{
	g_autofree char *verdict = g_ascii_strup(test_verdict_name(test->verdict), -1);
	g_autofree char *message = excerpt(test->message, SIZE_MAX);

	fprintf(out, "%s %s: %s\n", verdict, test->name, message);
	qualify_print_figures(test, out);
	fputc('\n', out);
	fflush(out);
}

void qualify_print_summary(const struct qualify_report *report, FILE *out)
{
	g_autofree char *outcome = qualify_describe_outcome(report);
	g_autofree char *tester = qualify_describe_tester(report);

	if (report->baseline) {
		g_autofree char *comparison = baseline_summary(report);

		fprintf(out, "%s\n", comparison);
	}
	fprintf(out, "%s (%s)\n", outcome, tester);
}
