/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/test_run.h"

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
	g_free(run->absence);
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
	*figure = (struct figure){g_strdup(case_name),   name,
	                          .min = INFINITY,       .max = -INFINITY,
	                          .at_least = -INFINITY, .at_most = INFINITY};
	g_ptr_array_add(run->figures, figure);
	return figure;
}

struct figure *test_record(struct test_run *run, const char *case_name, const char *name,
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

struct figure *figure_at_least(struct figure *figure, double limit)
{
	figure->is_key = true;
	figure->at_least = fmax(figure->at_least, limit);
	return figure;
}

struct figure *figure_at_most(struct figure *figure, double limit)
{
	figure->is_key = true;
	figure->at_most = fmin(figure->at_most, limit);
	return figure;
}

void test_expect(struct test_run *run, struct figure *figure, double expected,
                 double tolerance_percent)
{
	/* A limit of its own holds for every repetition, so the report shows the worst. */
	figure->is_judged_by_mean = !isfinite(figure->at_least) && !isfinite(figure->at_most);
	figure->is_key = true;
	if (expected == 0 || figure->count < run->tester->settings.repetitions)
		return;
	figure_at_least(figure, expected * (1 - tolerance_percent / 100));
	figure_at_most(figure, expected * (1 + tolerance_percent / 100));
	if (100 * fabs(figure->mean / expected - 1) > tolerance_percent)
		test_fail(run, "%s is about %.7g, more than %g%% from the profile's %.9g",
		          figure->name, figure->mean, tolerance_percent, expected);
}

void test_pass(struct test_run *run, const char *format, ...)
{
	g_free(run->success);
	FORMATTED(run->success, format);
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

bool test_had_frames(struct test_run *run, double frames, unsigned least, const char *setting)
{
	if (frames >= least)
		return true;
	test_untried(run,
	             "a flow's rate cannot be measured from fewer than %u frames, and the test is "
	             "too short for that many at %g Gb/s: raise %s in the profile",
	             least, run->tester->line_rate_bps / 1e9, setting);
	return false;
}

void test_find_absent(struct test_run *run, bool is_required, const char *format, ...)
{
	va_list arguments;

	/* What an earlier repetition found must not vanish. */
	va_start(arguments, format);
	keep_first(is_required || run->success ? &run->failure : &run->absence, format, arguments);
	va_end(arguments);
}

void test_start_chart(struct test_run *run, const char *x_label, const char *y_label)
{
	g_clear_pointer(&run->chart.points, rows_free);
	run->chart = (struct test_chart){x_label, y_label, rows_new(NULL), CHART_LINES};
}

void test_start_bars(struct test_run *run, const char *x_label, const char *y_label)
{
	test_start_chart(run, x_label, y_label);
	run->chart.kind = CHART_BARS;
}

void test_plot_bar(struct test_run *run, const char *label, double value)
{
	rows_add(run->chart.points, ROW(text_cell("x", label), real_cell("y", value)));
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

/* How far a value is inside the figure's limits; negative if it is outside. */
static double margin(const struct figure *figure, double value)
{
	return fmin(value - figure->at_least, figure->at_most - value);
}

static double judged_value(const struct figure *figure)
{
	if (figure->is_judged_by_mean)
		return figure->mean;
	return margin(figure, figure->min) < margin(figure, figure->max) ? figure->min
	                                                                 : figure->max;
}

/* Of the key figures of its name, the one nearest to its limits; of equals, the last. */
static bool is_worst_case(const GPtrArray *figures, unsigned index)
{
	const struct figure *figure = figures->pdata[index];
	double own = margin(figure, judged_value(figure));

	for (unsigned i = 0; i < figures->len; i++) {
		const struct figure *other = figures->pdata[i];
		double its = margin(other, judged_value(other));

		if (other->is_key && g_str_equal(other->name, figure->name) &&
		    (its < own || (its == own && i > index)))
			return false;
	}
	return figure->is_key;
}

static void add_limit(struct rows *rows, const struct figure *figure)
{
	rows_add(rows, ROW(text_cell("figure", figure->name), text_cell("case", figure->case_name),
	                   real_cell("measured", judged_value(figure)),
	                   real_cell("at_least", figure->at_least),
	                   real_cell("at_most", figure->at_most)));
}

static enum test_verdict verdict_of(const struct test_run *run)
{
	if (run->doubt)
		return TEST_INCONCLUSIVE;
	if (run->failure)
		return TEST_FAIL;
	if (run->untried)
		return TEST_INCONCLUSIVE;
	return run->absence ? TEST_SKIPPED : TEST_PASS;
}

struct test_result test_run_result(struct test_run *run, const struct qualify_test *test)
{
	const char *message =
		run->doubt ?: run->failure ?: run->untried ?: run->absence ?: run->success;
	struct test_result result = {
		.name = test->name,
		.about = test->about,
		.method = test->method,
		.verdict = verdict_of(run),
		.message = g_utf8_make_valid(message, -1),
		.diagnosis = run->diagnosis ? g_steal_pointer(&run->diagnosis) : rows_new(NULL),
		.figures = rows_new(NULL),
		.limits = rows_new(NULL),
		.counters = rows_new(NULL),
		.changes = rows_new(NULL),
		.remarks = g_ptr_array_new_with_free_func(g_free),
		.chart = run->chart,
		.unlost_frames = run->doubt || run->failure ? 0 : run->unlost_frames,
		.asked_loss_rate = test->heeds_loss_rate ? run->tester->settings.loss_rate : 0,
	};

	run->chart.points = NULL;
	for (unsigned i = 0; i < run->figures->len; i++) {
		add_figure(result.figures, run->figures->pdata[i]);
		if (is_worst_case(run->figures, i))
			add_limit(result.limits, run->figures->pdata[i]);
	}
	return result;
}
