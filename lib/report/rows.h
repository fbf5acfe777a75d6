/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Flat rows of typed cells: what a table is on its way to a terminal, to JSON or to a page. */

#include "base/json.h"
#include "metrics/table.h"

enum cell_type {
	CELL_ABSENT,
	CELL_BOOL,
	CELL_INT,
	CELL_REAL,
	CELL_TEXT,
	CELL_JSON, /* a value that a user wrote, and that is none of the above */
};

struct cell {
	const char *column; /* a literal, or an interned string */
	enum cell_type type;
	union {
		int64_t integer;
		double real;
		const char *text;
		json_t *json;
	};
};

struct row {
	const struct cell *cells;
	size_t count;
};

#define ROW(...)                                          \
	((struct row){(const struct cell[]){__VA_ARGS__}, \
	              sizeof((const struct cell[]){__VA_ARGS__}) / sizeof(struct cell)})

static inline struct cell bool_cell(const char *column, bool value)
{
	return (struct cell){column, CELL_BOOL, .integer = value};
}

/* The next three are absent for the ABSENT_ value of their type. */
static inline struct cell int_cell(const char *column, int64_t value)
{
	return (struct cell){column, value == ABSENT_INT ? CELL_ABSENT : CELL_INT,
	                     .integer = value};
}

static inline struct cell real_cell(const char *column, double value)
{
	return (struct cell){column, isfinite(value) ? CELL_REAL : CELL_ABSENT, .real = value};
}

static inline struct cell text_cell(const char *column, const char *value)
{
	return (struct cell){column, value ? CELL_TEXT : CELL_ABSENT, .text = value};
}

/* A whole number, for as long as an integer holds it. */
static inline struct cell whole_cell(const char *column, long double value)
{
	return value < 0x1p63 ? int_cell(column, llroundl(value))
	                      : real_cell(column, (double)value);
}

/* An absent cell if the row has no such column. */
struct cell row_cell(struct row row, const char *column);

/* "" if the column is absent or does not hold text. */
const char *row_text(struct row row, const char *column);

/* Borrows the value. */
struct cell json_cell(const char *column, json_t *value);

/* A list of rows, which keeps a copy of each cell that is not absent. */
struct rows;

/* `name` is a table's, or NULL. */
struct rows *rows_new(const char *name);
void rows_free(struct rows *rows);
typedef struct rows rows_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rows_t, rows_free)

void rows_add(struct rows *rows, struct row row);

/* More cells for the last row. */
void rows_extend(struct rows *rows, struct row cells);

const char *rows_name(const struct rows *rows);
size_t rows_count(const struct rows *rows);

/* Valid until the list changes. */
struct row rows_get(const struct rows *rows, size_t index);

/* An array that owns lists of rows, and a new list at its end. */
GPtrArray *tables_new(void);
struct rows *tables_add(GPtrArray *tables, const char *name);

/* For output: an object, an array of such objects, and an object of such arrays by their names. */
json_t *row_to_json(struct row row);
json_t *rows_to_json(const struct rows *rows);
json_t *tables_to_json(const GPtrArray *tables);
