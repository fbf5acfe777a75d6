/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/output.h"

#include "report/database.h"
#include "report/query.h"

/* Jansson writes token by token, and json_dumpf() would lock the stream for each. */
static int append_token(const char *token, size_t length, void *line)
{
	g_string_append_len(line, token, (gssize)length);
	return 0;
}

static bool print_json_rows(struct results *results, const char *table, FILE *out, GError **error)
{
	g_autoptr(sqlite3_stmt) rows =
		results_select(results, &(struct row_query){.table = table}, error);

	if (!rows)
		return false;

	g_autofree struct cell *cells = database_cells(rows);
	g_autoptr(GString) line = g_string_new(NULL);

	fprintf(out, "\"%s\": [", table);
	for (const char *separator = "\n  "; sqlite3_step(rows) == SQLITE_ROW;
	     separator = ",\n  ") {
		g_autoptr(json_t) row = row_to_json(database_row(rows, cells));

		g_string_assign(line, separator);
		json_dump_callback(row, append_token, line, OUTPUT_JSON_FLAGS);
		fputs(line->str, out);
	}
	fputc(']', out);
	return database_finished(results_database(results), error);
}

/* Row by row, so that memory does not grow with the tables. */
bool output_json(struct results *results, const char *tables, FILE *out, GError **error)
{
	g_auto(GStrv) names = table_list_names(results, tables, error);
	g_autoptr(json_t) outcome = outcome_to_json(&results_facts(results)->outcome);

	if (!names)
		return false;
	fputc('{', out);
	json_dumpf(outcome, out, OUTPUT_JSON_FLAGS | JSON_EMBED);
	fputs(", \"tables\": {", out);
	for (char **name = names; *name; name++) {
		fputs(name == names ? "\n " : ",\n ", out);
		if (!print_json_rows(results, *name, out, error))
			return false;
	}
	fputs("}}\n", out);
	return true;
}
