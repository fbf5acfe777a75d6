/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/chart/series.h"

/* Far beyond any measure, and near enough that the span of an axis cannot overflow. */
#define LARGEST 1e100

static double number_in(struct row row, const char *column)
{
	struct cell cell = row_cell(row, column);

	if (cell.type == CELL_REAL)
		return fabs(cell.real) < 1 / LARGEST ? 0 : CLAMP(cell.real, -LARGEST, LARGEST);
	return cell.type == CELL_INT ? (double)cell.integer : NAN;
}

static void series_clear(void *series)
{
	g_array_unref(((struct series *)series)->points);
}

static const struct series *series_of(GArray *list, struct row row)
{
	struct series series = {row_text(row, "series"), .is_guide = number_in(row, "guide") > 0};

	for (guint i = list->len; i-- > 0;)
		if (g_str_equal(series_at(list, i)->name, series.name))
			return series_at(list, i);
	series.points = g_array_new(false, false, sizeof(struct chart_point));
	g_array_append_val(list, series);
	return series_at(list, list->len - 1);
}

static int guides_last(const void *a, const void *b)
{
	return ((const struct series *)a)->is_guide - ((const struct series *)b)->is_guide;
}

GArray *series_from_rows(const struct rows *rows)
{
	GArray *list = g_array_new(false, false, sizeof(struct series));

	g_array_set_clear_func(list, series_clear);
	for (size_t i = 0; i < rows_count(rows); i++) {
		struct row row = rows_get(rows, i);
		struct chart_point point = {
			number_in(row, "x"),   number_in(row, "x2"),    number_in(row, "y"),
			number_in(row, "y2"),  number_in(row, "value"), number_in(row, "min"),
			number_in(row, "max"), row_text(row, "x"),      i};

		g_array_append_val(series_of(list, row)->points, point);
	}
	g_array_sort(list, guides_last);
	return list;
}
