/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/grid.h"

#include "base/text.h"

static char *cell_text(const struct grid_column *column, json_t *value)
{
	if (json_is_string(value))
		return excerpt(json_string_value(value), SIZE_MAX);
	if (json_is_integer(value))
		return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	if (json_is_real(value))
		return g_strdup_printf(column->format ?: "%.6g",
		                       json_real_value(value) * (column->scale ?: 1));

	char *dump = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
	char *text = excerpt(dump ?: "-", SIZE_MAX);

	free(dump);
	return text;
}

static int width_of(const char *text)
{
	return text ? (int)g_utf8_strlen(text, -1) : 0;
}

void grid_measure(struct grid *grid, json_t *row)
{
	for (struct grid_column *column = grid->columns; column < grid->columns + grid->count;
	     column++) {
		json_t *value = json_object_get(row, column->key);
		g_autofree char *text = cell_text(column, value);

		if (!column->width)
			column->width = MAX(width_of(column->heading ?: column->key),
			                    width_of(column->unit));
		column->width = MAX(column->width, width_of(text));
		column->is_text |= json_is_string(value);
		column->shown |= value && !(column->hide_zeros && strcmp(text, "0") == 0);
	}
}

static void append_cell(GString *line, const struct grid_column *column, const char *text)
{
	int padding = column->width - width_of(text);

	if (column->shown)
		g_string_append_printf(line, " %*s%s%*s ", column->is_text ? 0 : padding, "", text,
		                       column->is_text ? padding : 0, "");
}

static void print_line(GString *line, FILE *out)
{
	fprintf(out, "%s\n", g_strchomp(line->str));
}

void grid_print_heading(const struct grid *grid, FILE *out)
{
	g_autoptr(GString) headings = g_string_new("#");
	g_autoptr(GString) units = g_string_new("#");
	bool has_units = false;

	for (size_t i = 0; i < grid->count; i++) {
		const struct grid_column *column = &grid->columns[i];

		append_cell(headings, column, column->heading ?: column->key);
		append_cell(units, column, column->unit ?: "");
		has_units |= column->shown && column->unit;
	}
	print_line(headings, out);
	if (has_units)
		print_line(units, out);
}

void grid_print_row(const struct grid *grid, json_t *row, FILE *out)
{
	g_autoptr(GString) line = g_string_new(" ");

	for (size_t i = 0; i < grid->count; i++) {
		g_autofree char *text =
			cell_text(&grid->columns[i], json_object_get(row, grid->columns[i].key));

		append_cell(line, &grid->columns[i], text);
	}
	print_line(line, out);
}

void grid_print(struct grid *grid, json_t *rows, FILE *out)
{
	for (size_t i = 0; i < json_array_size(rows); i++)
		grid_measure(grid, json_array_get(rows, i));
	grid_print_heading(grid, out);
	for (size_t i = 0; i < json_array_size(rows); i++)
		grid_print_row(grid, json_array_get(rows, i), out);
}

void grid_print_rows(const char *title, json_t *rows, FILE *out)
{
	g_autoptr(GArray) columns = g_array_new(false, false, sizeof(struct grid_column));
	g_autoptr(json_t) keys = json_object();
	const char *key;
	json_t *value;

	if (!json_array_size(rows))
		return;
	for (size_t i = 0; i < json_array_size(rows); i++)
		json_object_update_missing(keys, json_array_get(rows, i));
	json_object_foreach (keys, key, value) {
		struct grid_column column = {.key = key};

		g_array_append_val(columns, column);
	}
	fprintf(out, "#\n# %s\n", title);
	grid_print(&(struct grid){(struct grid_column *)columns->data, columns->len}, rows, out);
}
