/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/test_run.h"

#include "report/page.h"

static void figure_free(void *figure)
{
	g_free(((struct figure *)figure)->case_name);
	g_free(figure);
}

void test_run_init(struct test_run *run, const struct tester *tester)
{
	*run = (struct test_run){.tester = tester,
	                         .figures = g_ptr_array_new_with_free_func(figure_free)};
}

void test_run_clear(struct test_run *run)
{
	g_ptr_array_unref(run->figures);
	g_clear_pointer(&run->chart.points, rows_free);
	g_clear_pointer(&run->diagnosis, rows_free);
	g_free(run->success);
	g_free(run->failure);
	g_free(run->doubt);
	g_free(run->untried);
	g_clear_error(&run->error);
}

static struct figure *figure_named(struct test_run *run, const char *case_name, const char *name)
{
	struct figure *figure;

	for (unsigned i = 0; i < run->figures->len; i++) {
		figure = run->figures->pdata[i];
		if (g_str_equal(figure->case_name, case_name) && g_str_equal(figure->name, name))
			return figure;
	}
	figure = g_new(struct figure, 1);
	*figure = (struct figure){g_strdup(case_name), name, .min = INFINITY, .max = -INFINITY};
	g_ptr_array_add(run->figures, figure);
	return figure;
}

const struct figure *test_record(struct test_run *run, const char *case_name, const char *name,
                                 double value)
{
	struct figure *figure = figure_named(run, case_name, name);
	double difference = value - figure->mean;

	/* Welford's update. */
	figure->mean += difference / ++figure->count;
	figure->squares += difference * (value - figure->mean);
	figure->min = fmin(figure->min, value);
	figure->max = fmax(figure->max, value);
	return figure;
}

void test_pass(struct test_run *run, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_free(run->success);
	run->success = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

G_GNUC_PRINTF(2, 0) static void keep_first(char **kept, const char *format, va_list arguments)
{
	if (!*kept)
		*kept = g_strdup_vprintf(format, arguments);
}

void test_fail(struct test_run *run, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	keep_first(&run->failure, format, arguments);
	va_end(arguments);
}

void test_doubt_tester(struct test_run *run, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	keep_first(&run->doubt, format, arguments);
	va_end(arguments);
}

void test_untried(struct test_run *run, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	keep_first(&run->untried, format, arguments);
	va_end(arguments);
}

void test_start_chart(struct test_run *run, const char *x_label, const char *y_label)
{
	g_clear_pointer(&run->chart.points, rows_free);
	run->chart = (struct test_chart){x_label, y_label, rows_new(NULL)};
}

void test_plot(struct test_run *run, const char *series, double x, double y)
{
	add_point(run->chart.points, series, x, y);
}

static void add_figure(struct rows *rows, const struct figure *figure)
{
	double deviation =
		figure->count > 1 ? sqrt(figure->squares / (figure->count - 1)) : ABSENT_REAL;

	rows_add(rows, ROW(text_cell("case", figure->case_name), text_cell("figure", figure->name),
	                   real_cell("mean", figure->mean), real_cell("deviation", deviation),
	                   real_cell("min", figure->min), real_cell("max", figure->max),
	                   int_cell("runs", figure->count)));
}

struct test_result test_run_result(struct test_run *run, const struct qualify_test *test)
{
	const char *doubt = run->doubt ?: run->failure ? NULL : run->untried;
	enum test_verdict undoubted = run->failure ? TEST_FAIL : TEST_PASS;
	struct test_result result = {
		.name = test->name,
		.about = test->about,
		.verdict = doubt ? TEST_INCONCLUSIVE : undoubted,
		.message = g_strdup(doubt ?: run->failure ?: run->success),
		.diagnosis = run->diagnosis ? g_steal_pointer(&run->diagnosis) : rows_new(NULL),
		.figures = rows_new(NULL),
		.chart = run->chart,
	};

	run->chart.points = NULL;
	for (unsigned i = 0; i < run->figures->len; i++)
		add_figure(result.figures, run->figures->pdata[i]);
	return result;
}

double jain_index(const double *shares, uint32_t count)
{
	double sum = 0, squares = 0;

	for (uint32_t i = 0; i < count; i++) {
		sum += shares[i];
		squares += shares[i] * shares[i];
	}
	return squares > 0 ? sum * sum / (count * squares) : 0;
}
