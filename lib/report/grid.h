/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A table for a terminal. Numbers are right-aligned, text left-aligned, and absent values "-". */

#include <stdio.h>

#include "report/rows.h"

struct grid_column {
	const char *key;
	const char *heading; /* NULL: the key */
	const char *unit;    /* under the heading, or NULL */
	const char *format;  /* of a real number; NULL: "%.6g" */
	double scale;        /* of a real number; 0: 1 */
	bool hide_zeros;     /* leave the column out if it holds nothing else */

	/* What grid_measure() has seen. */
	int width;
	bool shown, is_text;
	const struct cell *cell; /* of the row in hand */
};

/* Measure every row, then print the heading and the rows. Columns with no value are left out. */
struct grid {
	struct grid_column *columns;
	size_t count;
};

void grid_measure(struct grid *grid, struct row row);
void grid_print_heading(const struct grid *grid, FILE *out);
void grid_print_row(struct grid *grid, struct row row, FILE *out);

/* All three, for a list of rows. */
void grid_print(struct grid *grid, const struct rows *rows, FILE *out);

/* Under its name, with all its columns in the order of first appearance. No rows print nothing. */
void grid_print_rows(const struct rows *rows, FILE *out);
void grid_print_tables(const GPtrArray *tables, FILE *out);
