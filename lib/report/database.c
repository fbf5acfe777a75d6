/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/database.h"

#include <errno.h>

#define BUSY_TIMEOUT_MS 2000

void database_open(struct database *database, const char *path, bool writable)
{
	/* SQLite gives ":memory:" and "file:..." a meaning, but not after "./". */
	g_autofree char *file =
		path ? g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL) : g_strdup("");
	int mode = writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;

	*database = (struct database){
		.name = path ? g_filename_display_name(path)
	                     : g_strdup("the temporary results file"),
		.writable = writable,
	};
	if (sqlite3_open_v2(file, &database->handle, mode | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
		database_fail(database);
	sqlite3_busy_timeout(database->handle, BUSY_TIMEOUT_MS);
}

void database_close(struct database *database)
{
	sqlite3_close(database->handle);
	g_clear_error(&database->failure);
	g_free(database->name);
}

bool database_error(struct database *database, GError **error)
{
	int code = sqlite3_errcode(database->handle);
	int cause = sqlite3_system_errno(database->handle);

	if (code == SQLITE_FULL)
		return run_error(error, "%s: the disk is full (%s)", database->name,
		                 g_strerror(ENOSPC));
	if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
		return run_error(error, "%s: %s (%s)", database->name,
		                 sqlite3_errmsg(database->handle), g_strerror(cause));
	return (database->writable ? run_error : input_error)(error, "%s: %s", database->name,
	                                                      sqlite3_errmsg(database->handle));
}

void database_fail(struct database *database)
{
	if (database->failure)
		return;
	database_error(database, &database->failure);
	sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
}

bool database_check(struct database *database, GError **error)
{
	if (database->failure)
		g_propagate_error(error, g_error_copy(database->failure));
	return !database->failure;
}

void database_execute(struct database *database, const char *sql, ...)
{
	va_list arguments;

	if (database->failure)
		return;
	va_start(arguments, sql);

	char *text = sqlite3_vmprintf(sql, arguments);

	va_end(arguments);
	if (sqlite3_exec(database->handle, text, NULL, NULL, NULL) != SQLITE_OK)
		database_fail(database);
	sqlite3_free(text);
}

static sqlite3_stmt *prepare(struct database *database, GError **error, const char *format,
                             va_list arguments)
{
	char *sql = sqlite3_vmprintf(format, arguments);
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) != SQLITE_OK)
		database_error(database, error);
	sqlite3_free(sql);
	return statement;
}

sqlite3_stmt *database_prepare(struct database *database, GError **error, const char *sql, ...)
{
	va_list arguments;

	va_start(arguments, sql);

	sqlite3_stmt *statement = prepare(database, error, sql, arguments);

	va_end(arguments);
	return statement;
}

bool database_finished(struct database *database, GError **error)
{
	return sqlite3_errcode(database->handle) == SQLITE_DONE || database_error(database, error);
}

bool database_step(struct database *database, sqlite3_stmt *statement)
{
	if (statement && sqlite3_step(statement) == SQLITE_ROW)
		return true;
	database_finished(database, database_failure(database));
	return false;
}

struct cell database_cell(sqlite3_stmt *statement, int column, const char *name)
{
	switch (sqlite3_column_type(statement, column)) {
	case SQLITE_INTEGER:
		return int_cell(name, sqlite3_column_int64(statement, column));
	case SQLITE_FLOAT:
		return real_cell(name, sqlite3_column_double(statement, column));
	case SQLITE_TEXT:
		return text_cell(name, database_text(statement, column));
	default:
		return (struct cell){.column = name};
	}
}

const char *database_text(sqlite3_stmt *statement, int column)
{
	if (sqlite3_column_type(statement, column) != SQLITE_TEXT)
		return NULL;

	const char *text = (const char *)sqlite3_column_text(statement, column);

	return g_utf8_validate(text, -1, NULL) ? text : NULL;
}

struct cell *database_cells(sqlite3_stmt *statement)
{
	int count = sqlite3_column_count(statement);
	struct cell *cells = g_new0(struct cell, count);

	for (int i = 0; i < count; i++)
		cells[i].column = g_intern_string(sqlite3_column_name(statement, i));
	return cells;
}

struct row database_row(sqlite3_stmt *statement, struct cell *cells)
{
	int count = sqlite3_column_count(statement);

	for (int i = 0; i < count; i++)
		cells[i] = database_cell(statement, i, cells[i].column);
	return (struct row){cells, (size_t)count};
}

void database_add_rows(struct database *database, struct rows *rows, const char *sql, ...)
{
	va_list arguments;

	va_start(arguments, sql);

	g_autoptr(sqlite3_stmt) statement =
		prepare(database, database_failure(database), sql, arguments);
	g_autofree struct cell *cells = database_cells(statement);

	va_end(arguments);
	while (database_step(database, statement))
		rows_add(rows, database_row(statement, cells));
}

bool database_has(struct database *database, const char *table, const char *column)
{
	return sqlite3_table_column_metadata(database->handle, "main", table, column, NULL, NULL,
	                                     NULL, NULL, NULL) == SQLITE_OK;
}

bool database_has_rows(struct database *database, const char *table)
{
	g_autoptr(sqlite3_stmt) rows =
		database_prepare(database, NULL, "SELECT 1 FROM \"%w\"", table);

	return rows && sqlite3_step(rows) == SQLITE_ROW;
}

bool database_has_mrc(struct database *database, const char *table)
{
	g_autoptr(sqlite3_stmt) first =
		database_prepare(database, NULL, "SELECT sack_rx NOT NULL FROM \"%w\"", table);

	return first && sqlite3_step(first) == SQLITE_ROW && sqlite3_column_int(first, 0);
}
