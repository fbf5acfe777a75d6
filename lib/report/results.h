/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The results file: one SQLite database, with a table for each metric table. One thread at a time
 * may use it. Reading sees what has been put, committed or not.
 */

#include "base/json.h"
#include "metrics/table.h"

#define RESULTS_FORMAT 1

struct results;

/* A NULL path gives a private temporary file. An existing file is refused unless `overwrite`. */
struct results *results_create(const char *path, bool overwrite, GError **error);
struct results *results_open(const char *path, GError **error);
void results_close(struct results *results);

/* Rows put here are kept at the next commit. A failure to write is reported by that commit. */
struct row_sink *results_rows(struct results *results);
void results_clear_table(struct results *results, const char *table);
void results_clear_tables(struct results *results);
bool results_commit(struct results *results, GError **error);

/* Put a row in place of the one that had this key. Rows are read in the order of their keys. */
void results_replace(struct results *results, const struct table *table, uint64_t key,
                     const void *row);

/*
 * Or combine the two by the assignments of an SQL upsert, which must be the same for all the
 * table's rows.
 */
void results_merge(struct results *results, const struct table *table, uint64_t key,
                   const void *row, const char *merge);

/*
 * Facts about the run: version, seed, clock, config, testbed, status, warnings, errors, verdict.
 * `set` steals the reference. `get` returns a new one, or NULL.
 */
void results_set(struct results *results, const char *key, json_t *value);
json_t *results_get(struct results *results, const char *key);

/* What to call the run beside others: its `label` fact, or else its file. */
const char *results_label(struct results *results);

/* Lists end with NULL; a NULL or empty one means all. */
struct row_query {
	const char *table; /* in a mix, OTG's names for its tables give OTG's column names */
	const char *filter_column;
	const char *const *filter;  /* the values that `filter_column` may have */
	const char *const *columns; /* one that the table lacks is absent */
	uint64_t start;
	uint64_t count; /* 0: all */
};

/*
 * An array with an object for each row, in which absent columns are left out. `total`, unless it is
 * NULL, gets the rows that pass the filter, on all pages.
 */
json_t *results_read(struct results *results, const struct row_query *query, uint64_t *total,
                     GError **error);

/* Which rows of `protocols` are read. At first, those with at least one use. */
void results_show_protocols(struct results *results, uint64_t least_uses);
