/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/output.h"

#include <errno.h>

#include "report/database.h"
#include "report/file.h"
#include "report/query.h"

/* A spreadsheet would run text that begins like a formula, but not after an apostrophe. */
static void print_csv_text(const char *text, FILE *out)
{
	const char *start = text + strspn(text, " ");

	fputs(*start && strchr("=+-@\t\r\n", *start) ? "\"'" : "\"", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

static void print_csv(sqlite3_stmt *rows, FILE *out)
{
	int count = sqlite3_column_count(rows);

	for (int i = 0; i < count; i++)
		fprintf(out, "%s%s", sqlite3_column_name(rows, i), i + 1 < count ? "," : "\r\n");
	while (sqlite3_step(rows) == SQLITE_ROW) {
		for (int i = 0; i < count; i++) {
			int type = sqlite3_column_type(rows, i);
			const char *text = (const char *)sqlite3_column_text(rows, i);

			if (type == SQLITE_TEXT)
				print_csv_text(text, out);
			else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
				fputs(text, out);
			fputs(i + 1 < count ? "," : "\r\n", out);
		}
	}
}

/* Adds the path to `created`, if it gets that far. */
static bool write_csv(struct results *results, const char *table, char *path, bool overwrite,
                      GPtrArray *created, GError **error)
{
	g_autoptr(sqlite3_stmt) rows =
		results_select(results, &(struct row_query){.table = table}, error);
	FILE *out = rows ? file_create(path, overwrite, error) : NULL;

	if (!out)
		return false;
	g_ptr_array_add(created, path);
	print_csv(rows, out);
	return file_finish(out, path, error) && database_finished(results_database(results), error);
}

/* All or none, so that the directory never holds the tables of two runs. */
static bool write_all(struct results *results, char **tables, const GPtrArray *paths,
                      bool overwrite, GError **error)
{
	g_autoptr(GPtrArray) created = g_ptr_array_new();
	bool written = true;

	for (guint i = 0; written && tables[i]; i++)
		written = write_csv(results, tables[i], paths->pdata[i], overwrite, created, error);
	for (guint i = 0; i < created->len; i++)
		file_settle(created->pdata[i], written ? NEW_FILE_WHOLE : NEW_FILE_UNWANTED);
	return written;
}

bool output_csv(struct results *results, const char *tables, const char *directory, bool overwrite,
                GError **error)
{
	g_auto(GStrv) names = table_list_names(results, tables, error);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	if (!names)
		return false;
	if (g_mkdir_with_parents(directory, 0777) != 0)
		return input_error(error, "%s: %s", directory, g_strerror(errno));
	for (guint i = 0; names[i]; i++) {
		g_ptr_array_add(paths, g_strdup_printf("%s/%s.csv", directory, names[i]));
		if (!file_may_create(paths->pdata[i], overwrite, error))
			return false;
	}
	return write_all(results, names, paths, overwrite, error);
}
