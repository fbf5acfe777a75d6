/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A table is declared once, as a list of columns. Its row type, SQL, JSON, CSV, text and protobuf
 * forms follow from that:
 *
 *   #define PET_COLUMNS(X) X(name, TEXT, "what it answers to") X(weight_kg, REAL, "...")
 *   TABLE_DECLARE(pet, PET_COLUMNS);                   in a header: struct pet_row, pet_table
 *   TABLE_DEFINE(pet, PET_COLUMNS, "One row a pet");   in one source file
 *
 * A column's help is a noun phrase that is clear by itself, with names and values between
 * backquotes. A unit goes first, as in "ms: the time that ...", where charts and the manual find
 * it.
 */

#include <math.h>
#include <stddef.h>
#include <stdint.h>

enum column_type {
	COLUMN_INT,
	COLUMN_REAL,
	COLUMN_TEXT,
};

typedef int64_t column_INT;
typedef double column_REAL;
typedef const char *column_TEXT;

/* What cannot be known is absent, never zero. */
#define ABSENT_INT INT64_MIN
#define ABSENT_REAL NAN
#define ABSENT_TEXT NULL

struct column {
	const char *name;
	enum column_type type;
	size_t offset;
	const char *help;
};

struct table {
	const char *name;
	const char *help;
	const struct column *columns;
	size_t column_count;
};

/* Takes a copy of each row, text included. */
struct row_sink {
	void (*put)(struct row_sink *sink, const struct table *table, const void *row);
};

/* TABLE_DEFINE calls this before main(). */
void catalog_add(const struct table *table);

#define TABLE_MEMBER(name, type, help) column_##type name;
#define TABLE_ABSENT(name, type, help) .name = ABSENT_##type,
#define TABLE_COLUMN(name, type, help) {#name, COLUMN_##type, offsetof(table_row, name), help},

/* A row starts as `struct pet_row row = pet_row_absent();`. */
#define TABLE_DECLARE(name, COLUMNS)                                                    \
	struct name##_row {                                                             \
		COLUMNS(TABLE_MEMBER)                                                   \
	};                                                                              \
	__attribute__((unused)) static inline struct name##_row name##_row_absent(void) \
	{                                                                               \
		return (struct name##_row){COLUMNS(TABLE_ABSENT)};                      \
	}                                                                               \
	const struct table *name##_table(void)

#define TABLE_DEFINE(name, COLUMNS, help)                                                 \
	const struct table *name##_table(void)                                            \
	{                                                                                 \
		typedef struct name##_row table_row;                                      \
		static const struct column columns[] = {COLUMNS(TABLE_COLUMN)};           \
		static const struct table table = {#name, help, columns,                  \
		                                   sizeof(columns) / sizeof(columns[0])}; \
		return &table;                                                            \
	}                                                                                 \
	__attribute__((constructor)) static void add_##name##_table(void)                 \
	{                                                                                 \
		catalog_add(name##_table());                                              \
	}                                                                                 \
	struct name##_row
