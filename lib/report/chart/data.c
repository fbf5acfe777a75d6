/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/chart/data.h"

#include "report/csv_text.h"

/* In order of first appearance, but a y that every point lacks still has its column. */
static GPtrArray *find_columns(const struct rows *points)
{
	GPtrArray *columns = g_ptr_array_new();
	guint x;

	for (size_t i = 0; i < rows_count(points); i++) {
		struct row row = rows_get(points, i);
		guint next = 0;

		for (size_t j = 0; j < row.count; j++, next++) {
			const char *column = row.cells[j].column;
			guint found;

			if (g_ptr_array_find_with_equal_func(columns, column, g_str_equal, &found))
				next = found;
			else
				g_ptr_array_insert(columns, (int)next, (void *)column);
		}
	}
	if (g_ptr_array_find_with_equal_func(columns, "guide", g_str_equal, &x))
		g_ptr_array_remove_index(columns, x);
	if (!g_ptr_array_find_with_equal_func(columns, "y", g_str_equal, NULL) &&
	    g_ptr_array_find_with_equal_func(columns, "x", g_str_equal, &x))
		g_ptr_array_insert(columns, (int)x + 1, "y");
	return columns;
}

static void print_heading(const struct chart *chart, const char *column, FILE *out)
{
	const char *const names[][2] = {
		{"x", chart->x.column},      {"x2", chart->x.end_column},    {"y", chart->y.column},
		{"y2", chart->y.end_column}, {"value", chart->value.column},
	};
	const char *heading = column;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i][1] && g_str_equal(column, names[i][0]))
			heading = names[i][1];

	/* A sweep's setting, or a plug-in's series, may be called anything. */
	if (heading[strspn(heading, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.")])
		csv_print_text(heading, out);
	else
		fputs(heading, out);
}

static void print_cell(struct cell cell, FILE *out)
{
	if (cell.type == CELL_TEXT)
		csv_print_text(cell.text, out);
	else if (cell.type == CELL_INT)
		fprintf(out, "%" G_GINT64_FORMAT, cell.integer);
	else if (cell.type == CELL_REAL)
		fprintf(out, "%.12g", cell.real);
}

char *chart_csv(const struct chart *chart, const struct rows *points)
{
	g_autoptr(GPtrArray) columns = find_columns(points);
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	for (size_t line = 0; line <= rows_count(points); line++)
		for (guint i = 0; i < columns->len; i++) {
			if (line)
				print_cell(row_cell(rows_get(points, line - 1), columns->pdata[i]),
				           out);
			else
				print_heading(chart, columns->pdata[i], out);
			fputs(i + 1 < columns->len ? "," : "\r\n", out);
		}
	fclose(out);
	return text;
}
