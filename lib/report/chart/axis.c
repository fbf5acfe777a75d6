/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/chart/axis.h"

#define MOST_STEPS 7
#define MOST_DECADE_TICKS 8
#define LOG_RATIO 20       /* of the greatest value to the least, above which a line hides detail */
#define LOG_POINTS_RATIO 4 /* the same for ticks at points, if they grow by factors */
#define ZERO_SHARE 0.08    /* of a logarithmic axis, between 0 and its least other value */
#define MARGIN 0.04        /* beyond the outermost ticks at points */
#define SLACK 2e-3         /* of a step: rounded percentages may sum to a little over 100 */
#define PREFIXED_FROM 1e6
#define LOG_PREFIXED_FROM 1e5

static double value_at(const GArray *values, guint index)
{
	return g_array_index(values, double, index);
}

static void sort_distinct(GArray *values)
{
	guint kept = 0;

	g_array_sort(values, compare_doubles);
	for (guint i = 0; i < values->len; i++)
		if (!kept || value_at(values, i) != value_at(values, kept - 1))
			g_array_index(values, double, kept++) = value_at(values, i);
	g_array_set_size(values, kept);
}

static void add_tick(struct axis *axis, double value)
{
	/* Adding 0 turns -0 into 0. */
	g_array_append_val(axis->ticks, ((struct tick){.value = value + 0.0}));
}

static void label_tick(struct tick *tick, bool in_bytes, bool prefixed)
{
	static const char *const decimal[] = {"", "k", "M", "G", "T"};
	static const char *const binary[] = {" B", " KiB", " MiB", " GiB", " TiB"};
	double base = in_bytes ? 1024 : 1000, value = tick->value;
	size_t power = 0;

	for (; (in_bytes || prefixed) && fabs(value) >= base && power + 1 < G_N_ELEMENTS(decimal);
	     power++)
		value /= base;
	g_snprintf(tick->label, sizeof(tick->label), "%.*g%s", in_bytes ? 4 : 7, value,
	           (in_bytes ? binary : decimal)[power]);
}

static bool needs_log(const struct chart_axis *declared, const GArray *values)
{
	guint first = value_at(values, 0) == 0, count = values->len - first;

	if (!count || value_at(values, 0) < 0)
		return false;
	if (declared->scale != AXIS_EITHER)
		return declared->scale == AXIS_LOG;

	double low = value_at(values, first), high = value_at(values, values->len - 1);

	if (!declared->at_points)
		return !first && high > LOG_RATIO * low;

	/* Whichever scale puts the median point nearer to the middle. */
	double below = value_at(values, first + (count - 1) / 2);
	double above = value_at(values, first + count / 2);

	return count > 2 && high >= LOG_POINTS_RATIO * low &&
	       fabs(log(below * above / low / low) / log(high / low) - 1) <
	               fabs((below + above - 2 * low) / (high - low) - 1);
}

static void fit_points(struct axis *axis, const GArray *values)
{
	for (guint i = axis->has_zero; i < values->len; i++)
		add_tick(axis, value_at(values, i));
	if (axis->is_log) {
		double factor = axis->high > axis->low ? pow(axis->high / axis->low, MARGIN) : 2;

		axis->low /= factor;
		axis->high *= factor;
	} else {
		double margin = MARGIN * ((axis->high - axis->low) ?: fabs(axis->low) ?: 1);

		axis->low -= margin;
		axis->high += margin;
	}
}

/* The round numbers of a logarithmic axis, counted from 1. Each decade has `count` of them. */
static double round_number(int index, int count)
{
	static const double finest[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9};
	static const double fine[] = {1, 1.5, 2, 3, 5, 7}, coarse[] = {1, 2, 5};
	int decade = (int)floor((double)index / count);
	const double *digits = count > 6 ? finest : count > 3 ? fine : coarse;

	return digits[index - decade * count] * pow(10, decade);
}

static void fit_log(struct axis *axis)
{
	double decades = log10(axis->high / axis->low);
	int count = decades > 1 ? 3 : decades > 0.5 ? 6 : 12;
	int stride = decades > 2.5 ? count * (int)ceil(decades / MOST_DECADE_TICKS) : 1;
	int first = count * (int)floor(log10(axis->low));

	while (round_number(first + 1, count) <= axis->low)
		first++;

	int last = first + 1;

	while (round_number(last, count) < axis->high)
		last++;
	axis->low = round_number(first, count);
	axis->high = round_number(last, count);
	for (int i = first; i <= last; i++)
		if (i % stride == 0)
			add_tick(axis, round_number(i, count));
}

static void fit_linear(struct axis *axis, bool whole, bool rounded)
{
	if (whole) {
		axis->low -= 0.5;
		axis->high += 0.5;
	}
	if (axis->high - axis->low <= 1e-9 * fabs(axis->low))
		axis->high = axis->low + fmax(fabs(axis->low), 1);

	double least = fmax((axis->high - axis->low) / MOST_STEPS, whole);
	int index = 3 * (int)floor(log10(least));

	while (round_number(index, 3) < least)
		index++;

	double step = round_number(index, 3);

	if (rounded && !whole) {
		/* An axis of slowdown begins at 1, whatever its step. */
		axis->low = axis->low < 0 ? step * floor(axis->low / step + SLACK) : axis->low;
		axis->high = step * ceil(axis->high / step - SLACK);
	}

	int64_t first = (int64_t)ceil(axis->low / step - SLACK);

	if (rounded && !whole && (double)first - axis->low / step > 0.4)
		add_tick(axis, axis->low);
	for (int64_t i = first; (double)i <= axis->high / step + SLACK; i++)
		add_tick(axis, (double)i * step);
}

void axis_fit(struct axis *axis, const struct chart_axis *declared, GArray *values, bool rounded)
{
	*axis = (struct axis){.ticks = g_array_new(false, false, sizeof(struct tick))};
	if (declared->origin || !values->len)
		g_array_append_val(values, declared->origin);
	sort_distinct(values);
	axis->is_log = needs_log(declared, values);
	axis->has_zero = axis->is_log && value_at(values, 0) == 0;
	axis->low = value_at(values, axis->has_zero);
	axis->high = value_at(values, values->len - 1);
	if (axis->has_zero)
		add_tick(axis, 0);
	if (declared->at_points || (axis->is_log && axis->low == axis->high)) {
		fit_points(axis, values);
	} else if (axis->is_log) {
		fit_log(axis);
	} else {
		axis->low = fmin(axis->low, declared->origin);
		axis->high = fmax(axis->high, declared->origin);
		fit_linear(axis, declared->scale == AXIS_WHOLE, rounded);
	}
	for (guint i = 0; i < axis->ticks->len; i++)
		label_tick(&g_array_index(axis->ticks, struct tick, i), declared->in_bytes,
		           fmax(axis->high, -axis->low) >=
		                   (axis->is_log ? LOG_PREFIXED_FROM : PREFIXED_FROM));
}

void axis_clear(struct axis *axis)
{
	g_clear_pointer(&axis->ticks, g_array_unref);
}

double axis_place(const struct axis *axis, double value)
{
	double share = axis->is_log ? log(value / axis->low) / log(axis->high / axis->low)
	                            : (value - axis->low) / (axis->high - axis->low);

	if (axis->has_zero)
		share = value > 0 ? ZERO_SHARE + (1 - ZERO_SHARE) * share : 0;
	return axis->start + fmin(fmax(share, 0), 1) * (axis->end - axis->start);
}
