/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/query.h"

#include "metrics/catalog.h"
#include "metrics/flow_tables.h"
#include "metrics/mix.h"
#include "report/database.h"

/* How the rows of a query's table are found and named. */
struct source {
	const struct table *table;
	const struct mix_table *mix; /* NULL if columns keep their names */
};

static bool find_source(struct results *results, const char *name, struct source *source,
                        GError **error)
{
	source->table = catalog_find(name);
	source->mix =
		!source->table || results_facts(results)->is_mix ? mix_table_find(name) : NULL;
	if (source->mix)
		source->table = catalog_find(source->mix->source);
	return source->table || input_error(error, "there is no table \"%s\"", name);
}

static const char *shown_name(const struct source *source, const char *column)
{
	return source->mix ? mix_column_name(source->mix, column) : column;
}

static bool is_empty(const char *const *list)
{
	return !list || !*list;
}

static void append_columns(sqlite3_str *sql, struct results *results, const struct source *source,
                           const struct row_query *query)
{
	const char *const *wanted = query->columns;
	const char *separator = "";

	for (size_t i = 0; i < source->table->column_count; i++) {
		const char *column = source->table->columns[i].name;
		const char *shown = shown_name(source, column);

		if ((is_empty(wanted) || g_strv_contains(wanted, shown)) &&
		    database_has(results_database(results), source->table->name, column)) {
			sqlite3_str_appendf(
				sql,
				query->for_people && is_slowdown_figure(source->table, column)
					? "%s" FIGURE_OR_UNFINISHED("\"%w\"") " AS \"%w\""
					: "%s\"%w\" AS \"%w\"",
				separator, column, shown);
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

	if (!database_has(results_database(results), table, NULL)) {
		sqlite3_str_appendall(sql, " FROM run WHERE 0");
		return;
	}
	sqlite3_str_appendf(sql, " FROM \"%w\"", table);
	if (strcmp(table, "protocols") == 0)
		sqlite3_str_appendf(sql, " WHERE use_count >= %llu",
		                    (unsigned long long)results_least_protocol_uses(results));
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
		append_columns(sql, results, &source, query);
	append_from(sql, results, &source, query);
	if (!count_only)
		sqlite3_str_appendf(sql, " ORDER BY rowid LIMIT %lld OFFSET %lld",
		                    query->count ? (long long)MIN(query->count, INT64_MAX) : -1,
		                    (long long)MIN(query->start, INT64_MAX));

	char *text = sqlite3_str_finish(sql);
	sqlite3_stmt *statement =
		database_prepare(results_database(results), error, "SELECT %s", text);

	sqlite3_free(text);
	return statement;
}

sqlite3_stmt *results_select(struct results *results, const struct row_query *query, GError **error)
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
		return database_error(results_database(results), error);
	*total = (uint64_t)sqlite3_column_int64(statement, 0);
	return true;
}

struct rows *results_read(struct results *results, const struct row_query *query, uint64_t *total,
                          GError **error)
{
	if (total && !count_rows(results, query, total, error))
		return NULL;

	g_autoptr(sqlite3_stmt) statement = results_select(results, query, error);

	if (!statement)
		return NULL;

	g_autoptr(rows_t) rows = rows_new(query->table);
	g_autofree struct cell *cells = database_cells(statement);

	while (sqlite3_step(statement) == SQLITE_ROW)
		rows_add(rows, database_row(statement, cells));
	return database_finished(results_database(results), error) ? g_steal_pointer(&rows) : NULL;
}

double results_first_number(struct results *results, const struct table *table, const char *column)
{
	struct database *database = results_database(results);
	g_autoptr(sqlite3_stmt) row = database_query(
		database, "SELECT \"%w\" FROM \"%w\" ORDER BY rowid LIMIT 1", column, table->name);

	return database_step(database, row) && sqlite3_column_type(row, 0) != SQLITE_NULL
	               ? sqlite3_column_double(row, 0)
	               : ABSENT_REAL;
}
