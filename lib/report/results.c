/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/database.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "metrics/catalog.h"
#include "report/file.h"

#define APPLICATION_ID 0x526f4345 /* "RoCE" */
#define BUSY_TIMEOUT_MS 2000

/* Rows are appended, so a small cache loses nothing, and memory is flat from early in a run. */
#define WRITE_CACHE_KIB 256

bool database_error(struct results *results, GError **error)
{
	int code = sqlite3_errcode(results->database);
	int cause = sqlite3_system_errno(results->database);

	if (code == SQLITE_FULL)
		return run_error(error, "%s: the disk is full (%s)", results->name,
		                 g_strerror(ENOSPC));
	if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
		return run_error(error, "%s: %s (%s)", results->name,
		                 sqlite3_errmsg(results->database), g_strerror(cause));
	return (results->writable ? run_error : input_error)(error, "%s: %s", results->name,
	                                                     sqlite3_errmsg(results->database));
}

static void fail(struct results *results)
{
	if (results->failure)
		return;
	database_error(results, &results->failure);
	sqlite3_exec(results->database, "ROLLBACK", NULL, NULL, NULL);
}

static void execute(struct results *results, const char *format, ...)
{
	va_list arguments;

	if (results->failure)
		return;
	va_start(arguments, format);

	char *sql = sqlite3_vmprintf(format, arguments);

	va_end(arguments);
	if (sqlite3_exec(results->database, sql, NULL, NULL, NULL) != SQLITE_OK)
		fail(results);
	sqlite3_free(sql);
}

static void create_table(struct results *results, const struct table *table)
{
	static const char *const types[] = {
		[COLUMN_INT] = "INTEGER", [COLUMN_REAL] = "REAL", [COLUMN_TEXT] = "TEXT"};
	g_autoptr(GString) columns = g_string_new(NULL);

	for (size_t i = 0; i < table->column_count; i++)
		g_string_append_printf(columns, "%s\"%s\" %s", i ? ", " : "",
		                       table->columns[i].name, types[table->columns[i].type]);
	execute(results, "CREATE TABLE \"%w\" (%s)", table->name, columns->str);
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
	return database_prepare(results, &results->failure,
	                        "REPLACE INTO \"%w\" (%srowid) VALUES (%s?) %s %s", table->name,
	                        columns->str, values->str, merge ? "ON CONFLICT DO UPDATE SET" : "",
	                        merge ?: "");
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
	if (results->failure)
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
		fail(results);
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
	/* SQLite gives ":memory:" and "file:..." a meaning, but not after "./". */
	g_autofree char *file =
		path ? g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL) : g_strdup("");
	int mode = writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;

	results->sink.put = put_row;
	results->name =
		path ? g_filename_display_name(path) : g_strdup("the temporary results file");
	results->writable = writable;
	results->facts = json_object();
	results->inserts = g_hash_table_new_full(NULL, NULL, NULL, finalize);
	results->least_protocol_uses = 1;
	if (sqlite3_open_v2(file, &results->database, mode | SQLITE_OPEN_NOMUTEX, NULL) !=
	    SQLITE_OK)
		fail(results);
	sqlite3_busy_timeout(results->database, BUSY_TIMEOUT_MS);
	return results;
}

static struct results *results_or_failure(struct results *results, GError **error)
{
	if (database_check(results, error))
		return results;
	results_close(results);
	return NULL;
}

/* A log that a killed run left behind must not be applied to the new file. */
static bool create_empty(const char *path, bool overwrite, GError **error)
{
	static const char *const companions[] = {"-wal", "-shm", "-journal"};
	struct stat old;

	if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
		return input_error(error, "%s: results need a regular file", path);
	/* Unlinked, not truncated: another process may still have it open. */
	if (overwrite && unlink(path) != 0 && errno != ENOENT)
		return input_error(error, "%s: %s", path, g_strerror(errno));

	FILE *file = file_create(path, false, error);

	if (!file || !file_close(file, path, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
		g_autofree char *companion = g_strconcat(path, companions[i], NULL);

		unlink(companion);
	}
	return true;
}

struct results *results_create(const char *path, bool overwrite, GError **error)
{
	if (path && !create_empty(path, overwrite, error))
		return NULL;

	struct results *results = results_new(path, true);

	/* The log lets others read during the run. Nothing waits for the disk. */
	execute(results,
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

static void check_format(struct results *results)
{
	g_autoptr(json_t) rows =
		database_rows(results, "SELECT * FROM pragma_application_id, pragma_user_version");
	int application = 0, format = 0;

	json_unpack(rows, "[{si si}]", "application_id", &application, "user_version", &format);
	if (results->failure)
		return;
	if (application != APPLICATION_ID)
		input_error(&results->failure, "%s: not a rocemu results file", results->name);
	else if (format != RESULTS_FORMAT)
		input_error(&results->failure,
		            "%s: results format %d, but this release reads format %d",
		            results->name, format, RESULTS_FORMAT);
}

static void load_facts(struct results *results)
{
	g_autoptr(json_t) rows = database_rows(results, "SELECT key, value FROM run");
	const char *key, *text;

	for (size_t i = 0; i < json_array_size(rows); i++)
		if (json_unpack(json_array_get(rows, i), "{ss ss}", "key", &key, "value", &text) ==
		    0)
			json_object_set_new(results->facts, key,
			                    json_loads(text, JSON_DECODE_ANY, NULL));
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
	sqlite3_db_config(results->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	execute(results, "PRAGMA trusted_schema = OFF; BEGIN");
	check_format(results);
	load_facts(results);
	return results_or_failure(results, error);
}

/*
 * Fold the log in, so that the file stands alone, and then do without one, so that it opens on a
 * read-only disk. Any reader prevents the second, but only one in mid-query the first.
 */
static void fold_log(struct results *results)
{
	execute(results, "ROLLBACK");

	int status = sqlite3_wal_checkpoint_v2(results->database, NULL, SQLITE_CHECKPOINT_TRUNCATE,
	                                       NULL, NULL);

	if (status == SQLITE_OK)
		execute(results, "PRAGMA journal_mode = DELETE");
	else
		log_warning("%s: %s, so part of it is still in %s-wal; keep the two together",
		            results->name, sqlite3_errstr(status), results->name);
}

void results_close(struct results *results)
{
	if (!results)
		return;
	g_hash_table_destroy(results->inserts);
	if (results->writable && !results->failure)
		fold_log(results);
	sqlite3_close(results->database);
	json_decref(results->facts);
	g_clear_error(&results->failure);
	g_free(results->name);
	g_free(results);
}

struct row_sink *results_rows(struct results *results)
{
	return &results->sink;
}

void results_clear_table(struct results *results, const char *table)
{
	execute(results, "DELETE FROM \"%w\"", table);
}

void results_clear_tables(struct results *results)
{
	for (const struct table *const *table = catalog_tables(); *table; table++)
		results_clear_table(results, (*table)->name);
}

bool database_check(struct results *results, GError **error)
{
	if (results->failure)
		g_propagate_error(error, g_error_copy(results->failure));
	return !results->failure;
}

bool results_commit(struct results *results, GError **error)
{
	execute(results, "COMMIT; BEGIN");
	return database_check(results, error);
}

void results_set(struct results *results, const char *key, json_t *value)
{
	value = value ?: json_null();

	char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);

	/* Kept in memory too, so that a run can still say that its disk is full. */
	json_object_set_new(results->facts, key, value);
	execute(results, "REPLACE INTO run VALUES (%Q, %Q)", key, text);
	free(text);
}

json_t *results_get(struct results *results, const char *key)
{
	return json_incref(json_object_get(results->facts, key));
}

const char *results_text(struct results *results, const char *key, const char *otherwise)
{
	return json_string_value(json_object_get(results->facts, key)) ?: otherwise;
}

const char *results_label(struct results *results)
{
	return results_text(results, "label", results->name);
}

bool results_is_mix(struct results *results)
{
	return results && json_is_true(json_object_get(results->facts, "mix"));
}

void results_show_protocols(struct results *results, uint64_t least_uses)
{
	results->least_protocol_uses = least_uses;
}
