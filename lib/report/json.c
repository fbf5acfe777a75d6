/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/output.h"

#include "report/database.h"

static bool print_json_rows(struct results *results, const char *table, FILE *out, GError **error)
{
	g_autoptr(sqlite3_stmt) rows =
		database_select(results, &(struct row_query){.table = table}, error);

	if (!rows)
		return false;
	fprintf(out, "\"%s\": [", table);
	for (const char *separator = "\n  "; sqlite3_step(rows) == SQLITE_ROW;
	     separator = ",\n  ") {
		g_autoptr(json_t) row = database_row(rows);

		fputs(separator, out);
		json_dumpf(row, out, OUTPUT_JSON_FLAGS);
	}
	fputc(']', out);
	return database_finished(results, error);
}

json_t *output_outcome(struct results *results)
{
	return json_pack("{si ss ss* so so so}", "format", RESULTS_FORMAT, "status",
	                 results_text(results, "status", "failure"), "clock",
	                 results_text(results, "clock", NULL), "warnings",
	                 results_get(results, "warnings") ?: json_array(), "errors",
	                 results_get(results, "errors") ?: json_array(), "verdict",
	                 results_get(results, "verdict") ?: json_object());
}

/* Row by row, so that memory does not grow with the tables. */
bool output_json(struct results *results, const char *tables, FILE *out, GError **error)
{
	g_auto(GStrv) names = database_chosen_tables(results, tables, error);
	g_autoptr(json_t) outcome = output_outcome(results);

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
