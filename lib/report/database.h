/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The SQLite connection under a results file, for this layer only. */

#include <sqlite3.h>

#include "report/rows.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

struct database {
	sqlite3 *handle;
	char *name; /* for messages */
	bool writable;
	GError *failure; /* the first; nothing is written after it */
};

/* A NULL path gives a private temporary file. Close it even after a failure. */
void database_open(struct database *database, const char *path, bool writable);
void database_close(struct database *database);

/* Describes the last error. Returns false. */
bool database_error(struct database *database, GError **error);

/* Make the last error the failure, and roll back. */
void database_fail(struct database *database);

/* Where to put an error so that it becomes the failure, unless there is one already. */
static inline GError **database_failure(struct database *database)
{
	return database->failure ? NULL : &database->failure;
}

/* Reports the failure. */
bool database_check(struct database *database, GError **error);

/* The same, but a run that could not write its file has said so, and still prints what it has. */
static inline bool database_was_readable(struct database *database, GError **error)
{
	return database->writable || database_check(database, error);
}

/* In all of these, `sql` is a format for sqlite3_mprintf(). */
void database_execute(struct database *database, const char *sql, ...);
sqlite3_stmt *database_prepare(struct database *database, GError **error, const char *sql, ...);

/* A query whose errors become the failure. Loop over it with database_step(), even if NULL. */
#define database_query(database, ...) \
	database_prepare(database, database_failure(database), __VA_ARGS__)
bool database_step(struct database *database, sqlite3_stmt *statement);

/* After a loop over sqlite3_step(): whether it ended because there were no more rows. */
bool database_finished(struct database *database, GError **error);

/* A column of the statement's present row. Text is valid until the next step. */
struct cell database_cell(sqlite3_stmt *statement, int column, const char *name);

/* NULL unless it is text. */
const char *database_text(sqlite3_stmt *statement, int column);

/* A cell for each of the statement's columns, for database_row() to fill. Free with g_free(). */
struct cell *database_cells(sqlite3_stmt *statement);
struct row database_row(sqlite3_stmt *statement, struct cell *cells);

/* Add the rows of a query, whose errors become the failure. */
void database_add_rows(struct database *database, struct rows *rows, const char *sql, ...);

/* A file from an earlier release may lack a column or a whole table (a NULL column). */
bool database_has(struct database *database, const char *table, const char *column);
bool database_has_rows(struct database *database, const char *table);

/* Whether the table has the counts that only MRC gives, and so no use for those of CNPs. */
bool database_has_mrc(struct database *database, const char *table);
