/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/results.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "metrics/catalog.h"
#include "report/database.h"
#include "report/file.h"

#define APPLICATION_ID 0x526f4345 /* "RoCE" */

/* Rows are appended, so a small cache loses nothing, and memory is flat from early in a run. */
#define WRITE_CACHE_KIB 256

struct results {
	struct row_sink sink;
	struct database database;
	struct facts facts;
	GHashTable *inserts; /* from struct table to its statement */
	uint64_t least_protocol_uses;
	char *created; /* the path, if it is being written */
};

static void create_table(struct results *results, const struct table *table)
{
	static const char *const types[] = {
		[COLUMN_INT] = "INTEGER", [COLUMN_REAL] = "REAL", [COLUMN_TEXT] = "TEXT"};
	g_autoptr(GString) columns = g_string_new(NULL);

	for (size_t i = 0; i < table->column_count; i++)
		g_string_append_printf(columns, "%s\"%s\" %s", i ? ", " : "",
		                       table->columns[i].name, types[table->columns[i].type]);
	database_execute(&results->database, "CREATE TABLE \"%w\" (%s)", table->name, columns->str);
}

/* Its parameters are the columns, then the key. */
static sqlite3_stmt *prepare_insert(struct results *results, const struct table *table,
                                    const char *merge)
{
	g_autoptr(GString) columns = g_string_new(NULL);
	g_autoptr(GString) values = g_string_new(NULL);

	for (size_t i = 0; i < table->column_count; i++) {
		g_string_append_printf(columns, "\"%s\", ", table->columns[i].name);
		g_string_append(values, "?, ");
	}
	return database_query(
		&results->database, "REPLACE INTO \"%w\" (%srowid) VALUES (%s?) %s %s", table->name,
		columns->str, values->str, merge ? "ON CONFLICT DO UPDATE SET" : "", merge ?: "");
}

static void bind_column(sqlite3_stmt *statement, int index, const struct column *column,
                        const void *row)
{
	const void *value = (const char *)row + column->offset;

	if (column->type == COLUMN_TEXT)
		sqlite3_bind_text(statement, index, *(const column_TEXT *)value, -1, SQLITE_STATIC);
	else if (column->type == COLUMN_INT && *(const column_INT *)value != ABSENT_INT)
		sqlite3_bind_int64(statement, index, *(const column_INT *)value);
	else if (column->type == COLUMN_REAL && isfinite(*(const column_REAL *)value))
		sqlite3_bind_double(statement, index, *(const column_REAL *)value);
	else
		sqlite3_bind_null(statement, index);
}

static void insert(struct results *results, const struct table *table, const uint64_t *key,
                   const void *row, const char *merge)
{
	if (results->database.failure)
		return;

	sqlite3_stmt *statement = g_hash_table_lookup(results->inserts, table);
	int count = (int)table->column_count;

	if (!statement) {
		statement = prepare_insert(results, table, merge);
		if (!statement)
			return;
		g_hash_table_insert(results->inserts, (void *)table, statement);
	}
	for (int i = 0; i < count; i++)
		bind_column(statement, i + 1, &table->columns[i], row);
	if (key)
		sqlite3_bind_int64(statement, count + 1, (int64_t)*key);
	else
		sqlite3_bind_null(statement, count + 1);
	if (sqlite3_step(statement) != SQLITE_DONE)
		database_fail(&results->database);
	sqlite3_reset(statement);
}

static void put_row(struct row_sink *sink, const struct table *table, const void *row)
{
	insert((struct results *)sink, table, NULL, row, NULL);
}

void results_replace(struct results *results, const struct table *table, uint64_t key,
                     const void *row)
{
	insert(results, table, &key, row, NULL);
}

void results_merge(struct results *results, const struct table *table, uint64_t key,
                   const void *row, const char *merge)
{
	insert(results, table, &key, row, merge);
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

static struct results *results_new(const char *path, bool writable)
{
	struct results *results = g_new0(struct results, 1);

	results->sink.put = put_row;
	database_open(&results->database, path, writable);
	facts_init(&results->facts, &results->database);
	results->inserts = g_hash_table_new_full(NULL, NULL, NULL, finalize);
	results->least_protocol_uses = 1;
	return results;
}

static struct results *results_or_failure(struct results *results, GError **error)
{
	if (database_check(&results->database, error))
		return results;
	results_discard(results);
	return NULL;
}

static bool create_empty(const char *path, bool overwrite, GError **error)
{
	struct stat old;

	if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
		return input_error(error, "%s: results need a regular file", path);
	if (overwrite && !replace_begin(path))
		return input_error(error, "%s: %s", path, g_strerror(errno));

	FILE *file = file_create(path, false, error);
	bool created = file && file_finish(file, path, error);

	if (!created && (file || overwrite))
		replace_end(path, NEW_FILE_UNWANTED);
	/* A log that a killed run left behind must not be applied to the new file. */
	if (created)
		remove_companions(path);
	return created;
}

struct results *results_create(const char *path, bool overwrite, GError **error)
{
	if (path && !create_empty(path, overwrite, error))
		return NULL;

	struct results *results = results_new(path, true);

	results->created = g_strdup(path);
	/* The log lets others read during the run. Nothing waits for the disk. */
	database_execute(
		&results->database,
		"PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF;"
		"PRAGMA cache_size = -%d; BEGIN;"
		"PRAGMA application_id = %d; PRAGMA user_version = %d;"
		"CREATE TABLE run (key TEXT PRIMARY KEY, value TEXT)",
		WRITE_CACHE_KIB, APPLICATION_ID, RESULTS_FORMAT);
	for (const struct table *const *table = catalog_tables(); *table; table++)
		create_table(results, *table);
	results_commit(results, NULL);
	return results_or_failure(results, error);
}

static void check_format(struct database *database)
{
	g_autoptr(sqlite3_stmt) row = database_query(
		database, "SELECT * FROM pragma_application_id, pragma_user_version");

	if (!database_step(database, row) || database->failure)
		return;

	int format = sqlite3_column_int(row, 1);

	if (sqlite3_column_int(row, 0) != APPLICATION_ID)
		input_error(&database->failure, "%s: not a rocemu results file", database->name);
	else if (format != RESULTS_FORMAT)
		input_error(&database->failure,
		            "%s: results format %d, but this release reads format %d",
		            database->name, format, RESULTS_FORMAT);
}

struct results *results_open(const char *path, GError **error)
{
	struct stat file;

	if (stat(path, &file) != 0) {
		input_error(error, "%s: %s", path, g_strerror(errno));
		return NULL;
	}
	if (!S_ISREG(file.st_mode)) {
		input_error(error, "%s: not a rocemu results file", path);
		return NULL;
	}

	struct results *results = results_new(path, false);

	/* The file may be anyone's: run nothing that it holds. Read one state of a running one. */
	sqlite3_db_config(results->database.handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	database_execute(&results->database, "PRAGMA trusted_schema = OFF; BEGIN");
	check_format(&results->database);
	facts_load(&results->facts);
	return results_or_failure(results, error);
}

/*
 * Checkpoint the log, so that the file stands alone, and then do without one, so that it opens on a
 * read-only disk. Any reader prevents the second, but only one in mid-query the first.
 */
static void end_logging(struct database *database)
{
	database_execute(database, "ROLLBACK");

	int status = sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE,
	                                       NULL, NULL);

	if (status == SQLITE_OK)
		database_execute(database, "PRAGMA journal_mode = DELETE");
	else
		log_warning("%s: %s, so part of it is still in %s-wal; keep the two together",
		            database->name, sqlite3_errstr(status), database->name);
}

static void results_free(struct results *results, enum new_file outcome)
{
	/* First, since the checkpoint may need the old file's room. */
	if (results->created && outcome == NEW_FILE_WHOLE)
		replace_end(results->created, outcome);
	g_hash_table_destroy(results->inserts);
	if (results->database.writable && outcome == NEW_FILE_WHOLE)
		end_logging(&results->database);
	facts_clear(&results->facts);
	database_close(&results->database);
	if (results->created && outcome != NEW_FILE_WHOLE)
		replace_end(results->created, outcome);
	g_free(results->created);
	g_free(results);
}

void results_close(struct results *results)
{
	if (results)
		results_free(results,
		             results->database.failure ? NEW_FILE_CUT_SHORT : NEW_FILE_WHOLE);
}

void results_discard(struct results *results)
{
	results_free(results, NEW_FILE_UNWANTED);
}

struct row_sink *results_rows(struct results *results)
{
	return &results->sink;
}

void results_clear_table(struct results *results, const char *table)
{
	database_execute(&results->database, "DELETE FROM \"%w\"", table);
}

void results_clear_tables(struct results *results)
{
	for (const struct table *const *table = catalog_tables(); *table; table++)
		results_clear_table(results, (*table)->name);
}

bool results_commit(struct results *results, GError **error)
{
	database_execute(&results->database, "COMMIT; BEGIN");
	return database_check(&results->database, error);
}

struct facts *results_facts(struct results *results)
{
	return &results->facts;
}

struct database *results_database(struct results *results)
{
	return &results->database;
}

uint64_t results_least_protocol_uses(const struct results *results)
{
	return results->least_protocol_uses;
}

void results_show_protocols(struct results *results, uint64_t least_uses)
{
	results->least_protocol_uses = least_uses;
}
