/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/rows.h"

#define TEXT_BLOCK_BYTES 4096

struct rows {
	char *name;
	GArray *cells;
	GArray *starts; /* of each row, in `cells` */
	GStringChunk *texts;
};

struct cell json_cell(const char *column, json_t *value)
{
	if (json_is_integer(value))
		return (struct cell){column, CELL_INT, .integer = json_integer_value(value)};
	if (json_is_real(value))
		return real_cell(column, json_real_value(value));
	if (json_is_string(value))
		return text_cell(column, json_string_value(value));
	return (struct cell){column, CELL_JSON, .json = value};
}

struct cell row_cell(struct row row, const char *column)
{
	for (size_t i = 0; i < row.count; i++)
		if (strcmp(row.cells[i].column, column) == 0)
			return row.cells[i];
	return (struct cell){.column = column};
}

const char *row_text(struct row row, const char *column)
{
	struct cell cell = row_cell(row, column);

	return cell.type == CELL_TEXT ? cell.text : "";
}

static void cell_release(void *data)
{
	const struct cell *cell = data;

	if (cell->type == CELL_JSON)
		json_decref(cell->json);
}

struct rows *rows_new(const char *name)
{
	struct rows *rows = g_new(struct rows, 1);

	*rows = (struct rows){g_strdup(name), g_array_new(false, false, sizeof(struct cell)),
	                      g_array_new(false, false, sizeof(guint)),
	                      g_string_chunk_new(TEXT_BLOCK_BYTES)};
	g_array_set_clear_func(rows->cells, cell_release);
	return rows;
}

void rows_free(struct rows *rows)
{
	g_array_unref(rows->cells);
	g_array_unref(rows->starts);
	g_string_chunk_free(rows->texts);
	g_free(rows->name);
	g_free(rows);
}

void rows_add(struct rows *rows, struct row row)
{
	g_array_append_val(rows->starts, rows->cells->len);
	rows_extend(rows, row);
}

void rows_extend(struct rows *rows, struct row cells)
{
	for (size_t i = 0; i < cells.count; i++) {
		struct cell cell = cells.cells[i];

		if (cell.type == CELL_TEXT)
			cell.text = g_string_chunk_insert(rows->texts, cell.text);
		if (cell.type == CELL_JSON)
			json_incref(cell.json);
		if (cell.type != CELL_ABSENT)
			g_array_append_val(rows->cells, cell);
	}
}

const char *rows_name(const struct rows *rows)
{
	return rows->name;
}

size_t rows_count(const struct rows *rows)
{
	return rows->starts->len;
}

struct row rows_get(const struct rows *rows, size_t index)
{
	const guint *starts = &g_array_index(rows->starts, guint, index);
	guint end = index + 1 < rows->starts->len ? starts[1] : rows->cells->len;

	return (struct row){end ? &g_array_index(rows->cells, struct cell, *starts) : NULL,
	                    end - *starts};
}

static void free_table(void *rows)
{
	rows_free(rows);
}

GPtrArray *tables_new(void)
{
	return g_ptr_array_new_with_free_func(free_table);
}

struct rows *tables_add(GPtrArray *tables, const char *name)
{
	struct rows *rows = rows_new(name);

	g_ptr_array_add(tables, rows);
	return rows;
}

static json_t *cell_to_json(const struct cell *cell)
{
	switch (cell->type) {
	case CELL_BOOL:
		return json_boolean(cell->integer);
	case CELL_INT:
		return json_integer(cell->integer);
	case CELL_REAL:
		return json_real(cell->real);
	case CELL_TEXT:
		return json_string(cell->text);
	case CELL_JSON:
		return json_incref(cell->json);
	default:
		return NULL;
	}
}

json_t *row_to_json(struct row row)
{
	json_t *object = json_object();

	for (size_t i = 0; i < row.count; i++)
		if (row.cells[i].type != CELL_ABSENT)
			json_object_set_new_nocheck(object, row.cells[i].column,
			                            cell_to_json(&row.cells[i]));
	return object;
}

json_t *rows_to_json(const struct rows *rows)
{
	json_t *array = json_array();

	for (size_t i = 0; i < rows_count(rows); i++)
		json_array_append_new(array, row_to_json(rows_get(rows, i)));
	return array;
}

json_t *tables_to_json(const GPtrArray *tables)
{
	json_t *object = json_object();

	for (guint i = 0; i < tables->len; i++)
		json_object_set_new(object, rows_name(tables->pdata[i]),
		                    rows_to_json(tables->pdata[i]));
	return object;
}
