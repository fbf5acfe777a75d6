/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/database.h"

#include "metrics/catalog.h"
#include "metrics/mix.h"

static sqlite3_stmt *prepare(struct results *results, GError **error, const char *format,
                             va_list arguments)
{
	char *sql = sqlite3_vmprintf(format, arguments);
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(results->database, sql, -1, &statement, NULL) != SQLITE_OK)
		database_error(results, error);
	sqlite3_free(sql);
	return statement;
}

sqlite3_stmt *database_prepare(struct results *results, GError **error, const char *sql, ...)
{
	va_list arguments;

	va_start(arguments, sql);

	sqlite3_stmt *statement = prepare(results, error, sql, arguments);

	va_end(arguments);
	return statement;
}

bool database_finished(struct results *results, GError **error)
{
	return sqlite3_errcode(results->database) == SQLITE_DONE || database_error(results, error);
}

json_t *database_value(sqlite3_stmt *statement, int column)
{
	switch (sqlite3_column_type(statement, column)) {
	case SQLITE_INTEGER:
		return json_integer(sqlite3_column_int64(statement, column));
	case SQLITE_FLOAT:
		return json_real(sqlite3_column_double(statement, column));
	case SQLITE_TEXT:
		return json_string((const char *)sqlite3_column_text(statement, column));
	default:
		return NULL;
	}
}

json_t *database_row(sqlite3_stmt *statement)
{
	json_t *row = json_object();

	for (int i = 0; i < sqlite3_column_count(statement); i++)
		json_object_set_new(row, sqlite3_column_name(statement, i),
		                    database_value(statement, i));
	return row;
}

static json_t *read_rows(struct results *results, sqlite3_stmt *statement, GError **error)
{
	g_autoptr(json_t) rows = json_array();

	while (sqlite3_step(statement) == SQLITE_ROW)
		json_array_append_new(rows, database_row(statement));
	return database_finished(results, error) ? g_steal_pointer(&rows) : NULL;
}

json_t *database_rows(struct results *results, const char *sql, ...)
{
	GError **error = database_failure(results);
	va_list arguments;

	va_start(arguments, sql);

	g_autoptr(sqlite3_stmt) statement = prepare(results, error, sql, arguments);

	va_end(arguments);
	return (statement ? read_rows(results, statement, error) : NULL) ?: json_array();
}

/* How the rows of a query's table are found and named. */
struct source {
	const struct table *table;
	const struct mix_table *mix; /* NULL if columns keep their names */
};

static bool find_source(struct results *results, const char *name, struct source *source,
                        GError **error)
{
	source->table = catalog_find(name);
	source->mix = !source->table || results_is_mix(results) ? mix_table_find(name) : NULL;
	if (source->mix)
		source->table = catalog_find(source->mix->source);
	return source->table || input_error(error, "there is no table \"%s\"", name);
}

static const char *shown_name(const struct source *source, const char *column)
{
	return source->mix ? mix_column_name(source->mix, column) : column;
}

bool database_has(struct results *results, const char *table, const char *column)
{
	return sqlite3_table_column_metadata(results->database, "main", table, column, NULL, NULL,
	                                     NULL, NULL, NULL) == SQLITE_OK;
}

bool database_has_rows(struct results *results, const char *table)
{
	g_autoptr(sqlite3_stmt) rows =
		database_prepare(results, NULL, "SELECT 1 FROM \"%w\"", table);

	return rows && sqlite3_step(rows) == SQLITE_ROW;
}

static bool is_empty(const char *const *list)
{
	return !list || !*list;
}

static void append_columns(sqlite3_str *sql, struct results *results, const struct source *source,
                           const char *const *wanted)
{
	const char *separator = "";

	for (size_t i = 0; i < source->table->column_count; i++) {
		const char *column = source->table->columns[i].name;
		const char *shown = shown_name(source, column);

		if ((is_empty(wanted) || g_strv_contains(wanted, shown)) &&
		    database_has(results, source->table->name, column)) {
			sqlite3_str_appendf(sql, "%s\"%w\" AS \"%w\"", separator, column, shown);
			separator = ", ";
		}
	}
	if (!*separator)
		sqlite3_str_appendall(sql, "NULL AS \"\"");
}

static void append_from(sqlite3_str *sql, struct results *results, const struct source *source,
                        const struct row_query *query)
{
	const char *table = source->table->name;

	if (!database_has(results, table, NULL)) {
		sqlite3_str_appendall(sql, " FROM run WHERE 0");
		return;
	}
	sqlite3_str_appendf(sql, " FROM \"%w\"", table);
	if (strcmp(table, "protocols") == 0)
		sqlite3_str_appendf(sql, " WHERE use_count >= %llu",
		                    (unsigned long long)results->least_protocol_uses);
	if (is_empty(query->filter))
		return;
	sqlite3_str_appendf(sql, " %s \"%w\".\"%w\" IN (",
	                    strcmp(table, "protocols") ? "WHERE" : "AND", table,
	                    query->filter_column);
	for (const char *const *value = query->filter; *value; value++)
		sqlite3_str_appendf(sql, "%Q%s", *value, value[1] ? ", " : ")");
}

static sqlite3_stmt *select_rows(struct results *results, const struct row_query *query,
                                 bool count_only, GError **error)
{
	struct source source;

	if (!find_source(results, query->table, &source, error))
		return NULL;

	sqlite3_str *sql = sqlite3_str_new(NULL);

	if (count_only)
		sqlite3_str_appendall(sql, "count(*)");
	else
		append_columns(sql, results, &source, query->columns);
	append_from(sql, results, &source, query);
	if (!count_only)
		sqlite3_str_appendf(sql, " ORDER BY rowid LIMIT %lld OFFSET %lld",
		                    query->count ? (long long)MIN(query->count, INT64_MAX) : -1,
		                    (long long)MIN(query->start, INT64_MAX));

	char *text = sqlite3_str_finish(sql);
	sqlite3_stmt *statement = database_prepare(results, error, "SELECT %s", text);

	sqlite3_free(text);
	return statement;
}

sqlite3_stmt *database_select(struct results *results, const struct row_query *query,
                              GError **error)
{
	return select_rows(results, query, false, error);
}

static bool count_rows(struct results *results, const struct row_query *query, uint64_t *total,
                       GError **error)
{
	g_autoptr(sqlite3_stmt) statement = select_rows(results, query, true, error);

	if (!statement)
		return false;
	if (sqlite3_step(statement) != SQLITE_ROW)
		return database_error(results, error);
	*total = (uint64_t)sqlite3_column_int64(statement, 0);
	return true;
}

json_t *results_read(struct results *results, const struct row_query *query, uint64_t *total,
                     GError **error)
{
	if (total && !count_rows(results, query, total, error))
		return NULL;

	g_autoptr(sqlite3_stmt) statement = database_select(results, query, error);

	return statement ? read_rows(results, statement, error) : NULL;
}
