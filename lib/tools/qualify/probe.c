/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/probe.h"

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
	json_decref(probe->chart);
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
	json_decref(probe->chart);
	probe->chart = json_pack("{ss ss s[]}", "x", x_label, "y", y_label, "points");
}

void probe_plot(struct probe *probe, const char *series, double x, double y)
{
	json_array_append_new(json_object_get(probe->chart, "points"),
	                      json_pack("{ss sf sf}", "series", series, "x", x, "y", y));
}

static json_t *figure_to_json(const struct figure *figure)
{
	json_t *deviation =
		figure->count > 1 ? json_real(sqrt(figure->squares / (figure->count - 1))) : NULL;

	return json_pack("{ss ss sf so* sf sf si}", "case", figure->case_name, "figure",
	                 figure->name, "mean", figure->mean, "deviation", deviation, "min",
	                 figure->min, "max", figure->max, "runs", (int)figure->count);
}

json_t *probe_to_json(const struct probe *probe)
{
	json_t *figures = json_array();
	const char *doubt = probe->doubt ?: probe->failure ? NULL : probe->untried;
	const char *verdict = doubt ? "inconclusive" : probe->failure ? "fail" : "pass";

	for (unsigned i = 0; i < probe->figures->len; i++)
		json_array_append_new(figures, figure_to_json(probe->figures->pdata[i]));
	return json_pack("{ss ss so sO*}", "verdict", verdict, "message",
	                 doubt ?: probe->failure ?: probe->success, "figures", figures, "chart",
	                 probe->chart);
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
