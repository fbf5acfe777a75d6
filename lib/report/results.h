/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The results file: one SQLite database, with a table for each metric table. One thread at a time
 * may use it. Reading sees what has been put, committed or not.
 */

#include "report/facts.h"

struct results;

/* A NULL path gives a private temporary file. An existing file is refused unless `overwrite`. */
struct results *results_create(const char *path, bool overwrite, GError **error);
struct results *results_open(const char *path, GError **error);

/* A file that these results replace is removed only now, and returns if writing has failed. */
void results_close(struct results *results);

/* Closes the results of a run that was refused, and leaves things as they were before them. */
void results_discard(struct results *results);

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

struct facts *results_facts(struct results *results);

/* Which rows of `protocols` are read. At first, those with at least one use. */
void results_show_protocols(struct results *results, uint64_t least_uses);

/* For this layer. */
struct database *results_database(struct results *results);
uint64_t results_least_protocol_uses(const struct results *results);
