/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A table for a terminal. Numbers are right-aligned, text left-aligned, and absent values "-". */

#include <stdio.h>

#include "base/json.h"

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
};

/* Measure every row, then print the heading and the rows. Columns with no value are left out. */
struct grid {
	struct grid_column *columns;
	size_t count;
};

void grid_measure(struct grid *grid, json_t *row);
void grid_print_heading(const struct grid *grid, FILE *out);
void grid_print_row(const struct grid *grid, json_t *row, FILE *out);

/* All three, for an array of rows. */
void grid_print(struct grid *grid, json_t *rows, FILE *out);

/* With a column for every key, in the order of first appearance. No rows print nothing. */
void grid_print_rows(const char *title, json_t *rows, FILE *out);
