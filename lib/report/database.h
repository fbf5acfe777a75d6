/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The inside of a results file, for this layer only. */

#include <sqlite3.h>

#include "report/results.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

struct results {
	struct row_sink sink;
	sqlite3 *database;
	char *name; /* for messages */
	bool writable;
	json_t *facts;
	GHashTable *inserts; /* from struct table to its statement */
	GError *failure;     /* the first; nothing is written after it */
	uint64_t least_protocol_uses;
};

/* Describes the database's last error. Returns false. */
bool database_error(struct results *results, GError **error);

/* `sql` is a format for sqlite3_mprintf(). */
sqlite3_stmt *database_prepare(struct results *results, GError **error, const char *sql, ...);

/* After a loop over sqlite3_step(): whether it ended because there were no more rows. */
bool database_finished(struct results *results, GError **error);

/* The query's rows, under the names that a user sees. */
sqlite3_stmt *database_select(struct results *results, const struct row_query *query,
                              GError **error);

/* The statement's present row, without its NULLs. */
json_t *database_row(sqlite3_stmt *statement);
json_t *database_value(sqlite3_stmt *statement, int column);

/* An array of such rows. One that cannot be read is empty, and sets results->failure. */
json_t *database_rows(struct results *results, const char *sql, ...);

/* Where to put an error so that it becomes results->failure, unless there is one already. */
static inline GError **database_failure(struct results *results)
{
	return results->failure ? NULL : &results->failure;
}

/* A file from an earlier release may lack a column or a whole table (a NULL column). */
bool database_has(struct results *results, const char *table, const char *column);
bool database_has_rows(struct results *results, const char *table);

/* Reports that failure, or one to write. */
bool database_check(struct results *results, GError **error);

/* The same, but a run that could not write its file has said so, and still prints what it has. */
static inline bool database_was_readable(struct results *results, GError **error)
{
	return results->writable || database_check(results, error);
}

/* The names in a list such as --tables takes, each once. Free with g_strfreev(). */
char **database_chosen_tables(struct results *results, const char *tables, GError **error);

/* `results` may be NULL, here and in the call above. */
bool results_is_mix(struct results *results);

/* For a person, the summary of a run that has no collective is whatever it has instead. */
char *database_tables_for_text(struct results *results, const char *tables);

/* A fact that is a string, or `otherwise`. */
const char *results_text(struct results *results, const char *key, const char *otherwise);
