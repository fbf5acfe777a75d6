/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/grid.h"

#include <float.h>
#include <inttypes.h>

/* Room for any number, even one written out in full. */
#define NUMBER_BYTES (DBL_MAX_10_EXP + 32)

struct cell_text {
	const char *text;
	char *allocated;
	char number[NUMBER_BYTES];
};

static bool is_printable_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

static char *json_text(const json_t *value)
{
	char *dump = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
	char *text = excerpt(dump, SIZE_MAX);

	free(dump);
	return text;
}

/* Free `allocated` afterwards. */
static void format_cell(const struct grid_column *column, struct cell_text *out)
{
	const struct cell *cell = column->cell;

	out->text = out->number;
	out->allocated = NULL;
	switch (cell ? cell->type : CELL_ABSENT) {
	case CELL_ABSENT:
		out->text = "-";
		break;
	case CELL_BOOL:
		out->text = cell->integer ? "true" : "false";
		break;
	case CELL_INT:
		snprintf(out->number, NUMBER_BYTES, "%" PRId64, cell->integer);
		break;
	case CELL_REAL:
		snprintf(out->number, NUMBER_BYTES, column->format ?: "%.6g",
		         cell->real * (column->scale ?: 1));
		break;
	case CELL_TEXT:
		if (!is_printable_ascii(cell->text))
			out->allocated = excerpt(cell->text, SIZE_MAX);
		out->text = out->allocated ?: cell->text;
		break;
	case CELL_JSON:
		out->text = out->allocated = json_text(cell->json);
		break;
	}
}

static int width_of(const char *text)
{
	return text ? (int)g_utf8_strlen(text, -1) : 0;
}

/* A sweep's columns are named by the user. */
static char *heading_of(const struct grid_column *column)
{
	return excerpt(column->heading ?: column->key, SIZE_MAX);
}

/* Cells mostly come in the order of the columns, so the search begins after the last one found. */
static struct grid_column *find_column(const struct grid *grid, const char *key, size_t *next)
{
	for (size_t tried = 0; tried < grid->count; tried++) {
		if (*next >= grid->count)
			*next = 0;

		struct grid_column *column = &grid->columns[(*next)++];

		if (column->key == key || strcmp(column->key, key) == 0)
			return column;
	}
	return NULL;
}

static void place_cells(struct grid *grid, struct row row)
{
	size_t next = 0;

	for (size_t i = 0; i < grid->count; i++)
		grid->columns[i].cell = NULL;
	for (size_t i = 0; i < row.count; i++) {
		struct grid_column *column = find_column(grid, row.cells[i].column, &next);

		if (column && row.cells[i].type != CELL_ABSENT)
			column->cell = &row.cells[i];
	}
}

void grid_measure(struct grid *grid, struct row row)
{
	struct cell_text cell;

	place_cells(grid, row);
	for (struct grid_column *column = grid->columns; column < grid->columns + grid->count;
	     column++) {
		if (!column->width) {
			g_autofree char *heading = heading_of(column);

			column->width = MAX(width_of(heading), width_of(column->unit));
		}
		if (!column->cell)
			continue;
		format_cell(column, &cell);

		int width = width_of(cell.text);

		column->width = MAX(column->width, width);
		column->is_text |= column->cell->type == CELL_TEXT;
		column->shown |= !(column->hide_zeros && strcmp(cell.text, "0") == 0);
		g_free(cell.allocated);
	}
}

static void append_spaces(GString *line, int count)
{
	gsize start = line->len;

	g_string_set_size(line, start + (gsize)count);
	memset(line->str + start, ' ', (size_t)count);
}

static void append_cell(GString *line, const struct grid_column *column, const char *text)
{
	int padding = column->width - width_of(text);

	append_spaces(line, 1 + (column->is_text ? 0 : padding));
	g_string_append(line, text);
	append_spaces(line, 1 + (column->is_text ? padding : 0));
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

		if (!column->shown)
			continue;

		g_autofree char *heading = heading_of(column);

		append_cell(headings, column, heading);
		append_cell(units, column, column->unit ?: "");
		has_units |= column->unit != NULL;
	}
	print_line(headings, out);
	if (has_units)
		print_line(units, out);
}

void grid_print_row(struct grid *grid, struct row row, FILE *out)
{
	g_autoptr(GString) line = g_string_new(" ");
	struct cell_text cell;

	place_cells(grid, row);
	for (size_t i = 0; i < grid->count; i++) {
		if (!grid->columns[i].shown)
			continue;
		format_cell(&grid->columns[i], &cell);
		append_cell(line, &grid->columns[i], cell.text);
		g_free(cell.allocated);
	}
	print_line(line, out);
}

void grid_print(struct grid *grid, const struct rows *rows, FILE *out)
{
	for (size_t i = 0; i < rows_count(rows); i++)
		grid_measure(grid, rows_get(rows, i));
	grid_print_heading(grid, out);
	for (size_t i = 0; i < rows_count(rows); i++)
		grid_print_row(grid, rows_get(rows, i), out);
}

static void add_new_columns(struct grid *grid, struct row row)
{
	size_t next = 0;

	for (size_t i = 0; i < row.count; i++) {
		if (find_column(grid, row.cells[i].column, &next))
			continue;
		grid->columns = g_renew(struct grid_column, grid->columns, grid->count + 1);
		grid->columns[grid->count++] = (struct grid_column){.key = row.cells[i].column};
	}
}

void grid_print_rows(const struct rows *rows, FILE *out)
{
	struct grid grid = {0};

	if (!rows_count(rows))
		return;
	for (size_t i = 0; i < rows_count(rows); i++)
		add_new_columns(&grid, rows_get(rows, i));
	fprintf(out, "#\n# %s\n", rows_name(rows));
	grid_print(&grid, rows, out);
	g_free(grid.columns);
}

void grid_print_tables(const GPtrArray *tables, FILE *out)
{
	for (guint i = 0; i < tables->len; i++)
		grid_print_rows(tables->pdata[i], out);
}
