/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/output.h"

#include "report/csv_text.h"
#include "report/database.h"
#include "report/file.h"
#include "report/query.h"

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
				csv_print_text(text, out);
			else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
				fputs(text, out);
			fputs(i + 1 < count ? "," : "\r\n", out);
		}
	}
}

struct exported {
	struct results *results;
	char **tables;
};

static bool write_table(size_t index, FILE *out, void *context, GError **error)
{
	const struct exported *exported = context;
	g_autoptr(sqlite3_stmt) rows = results_select(
		exported->results, &(struct row_query){.table = exported->tables[index]}, error);

	if (!rows)
		return false;
	print_csv(rows, out);
	return database_finished(results_database(exported->results), error);
}

bool output_csv(struct results *results, const char *tables, const char *directory, bool overwrite,
                GError **error)
{
	g_auto(GStrv) names = table_list_names(results, tables, error);

	if (!names)
		return false;

	g_auto(GStrv) files = g_new0(char *, g_strv_length(names) + 1);

	for (size_t i = 0; names[i]; i++)
		files[i] = g_strconcat(names[i], ".csv", NULL);
	return files_write(directory, files, overwrite, write_table,
	                   &(struct exported){results, names}, error);
}
