/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/probe.h"

#include "report/page.h"

static void figure_free(void *figure)
{
	g_free(((struct figure *)figure)->case_name);
	g_free(figure);
}

void probe_init(struct probe *probe, const struct rig *rig)
{
	*probe = (struct probe){.rig = rig, .figures = g_ptr_array_new_with_free_func(figure_free)};
}

void probe_clear(struct probe *probe)
{
	g_ptr_array_unref(probe->figures);
	g_clear_pointer(&probe->chart.points, rows_free);
	g_free(probe->success);
	g_free(probe->failure);
	g_free(probe->doubt);
	g_free(probe->untried);
	g_clear_error(&probe->error);
}

static struct figure *figure_named(struct probe *probe, const char *case_name, const char *name)
{
	struct figure *figure;

	for (unsigned i = 0; i < probe->figures->len; i++) {
		figure = probe->figures->pdata[i];
		if (g_str_equal(figure->case_name, case_name) && g_str_equal(figure->name, name))
			return figure;
	}
	figure = g_new(struct figure, 1);
	*figure = (struct figure){g_strdup(case_name), name, .min = INFINITY, .max = -INFINITY};
	g_ptr_array_add(probe->figures, figure);
	return figure;
}

const struct figure *probe_record(struct probe *probe, const char *case_name, const char *name,
                                  double value)
{
	struct figure *figure = figure_named(probe, case_name, name);
	double difference = value - figure->mean;

	/* Welford's update. */
	figure->mean += difference / ++figure->count;
	figure->squares += difference * (value - figure->mean);
	figure->min = fmin(figure->min, value);
	figure->max = fmax(figure->max, value);
	return figure;
}

void probe_pass(struct probe *probe, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_free(probe->success);
	probe->success = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

G_GNUC_PRINTF(2, 0) static void keep_first(char **kept, const char *format, va_list arguments)
{
	if (!*kept)
		*kept = g_strdup_vprintf(format, arguments);
}

void probe_fail(struct probe *probe, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	keep_first(&probe->failure, format, arguments);
	va_end(arguments);
}

void probe_doubt(struct probe *probe, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	keep_first(&probe->doubt, format, arguments);
	va_end(arguments);
}

void probe_untried(struct probe *probe, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	keep_first(&probe->untried, format, arguments);
	va_end(arguments);
}

void probe_chart(struct probe *probe, const char *x_label, const char *y_label)
{
	g_clear_pointer(&probe->chart.points, rows_free);
	probe->chart = (struct test_chart){x_label, y_label, rows_new(NULL)};
}

void probe_plot(struct probe *probe, const char *series, double x, double y)
{
	add_point(probe->chart.points, series, x, y);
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

struct test_result probe_result(struct probe *probe, const struct qualify_test *test)
{
	const char *doubt = probe->doubt ?: probe->failure ? NULL : probe->untried;
	enum test_verdict undoubted = probe->failure ? TEST_FAIL : TEST_PASS;
	struct test_result result = {
		.name = test->name,
		.about = test->about,
		.verdict = doubt ? TEST_INCONCLUSIVE : undoubted,
		.message = g_strdup(doubt ?: probe->failure ?: probe->success),
		.figures = rows_new(NULL),
		.chart = probe->chart,
	};

	probe->chart.points = NULL;
	for (unsigned i = 0; i < probe->figures->len; i++)
		add_figure(result.figures, probe->figures->pdata[i]);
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
