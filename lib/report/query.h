/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Reading a results file's tables, under the names that a user sees. */

#include "report/results.h"

struct sqlite3_stmt;

/* In SQL: a figure of slowdown, or the word for one that unfinished flows leave absent. */
#define FIGURE_OR_UNFINISHED(column) "ifnull(" column ", iif(unfinished, 'unfinished', NULL))"

/* Lists end with NULL; a NULL or empty one means all. */
struct row_query {
	const char *table; /* in a mix, OTG's names for its tables give OTG's column names */
	const char *filter_column;
	const char *const *filter;  /* the values that `filter_column` may have */
	const char *const *columns; /* one that the table lacks is absent */
	uint64_t start;
	uint64_t count;  /* 0: all */
	bool for_people; /* with FIGURE_OR_UNFINISHED, so that no such column is hidden as empty */
};

/* `total`, unless it is NULL, gets the rows that pass the filter, on all pages. */
struct rows *results_read(struct results *results, const struct row_query *query, uint64_t *total,
                          GError **error);

/* A number in a table's first row, or ABSENT_REAL. */
double results_first_number(struct results *results, const struct table *table, const char *column);

/* For this layer: the query as a statement, to go through rows without keeping them. */
struct sqlite3_stmt *results_select(struct results *results, const struct row_query *query,
                                    GError **error);
