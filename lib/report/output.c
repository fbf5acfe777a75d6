/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/output.h"

#include <errno.h>

#include "metrics/catalog.h"
#include "metrics/mix.h"
#include "report/database.h"
#include "report/file.h"

static bool unknown_table(const char *name, GError **error)
{
	g_autoptr(GString) known = g_string_new("all");

	for (const struct table *const *table = catalog_tables(); *table; table++)
		g_string_append_printf(known, ", %s", (*table)->name);
	for (const struct mix_table *mix = mix_tables; mix->name; mix++)
		if (!catalog_find(mix->name))
			g_string_append_printf(known, ", %s", mix->name);
	return input_error(error, "--tables: there is no table \"%s\"; choose from %s", name,
	                   known->str);
}

bool output_check_tables(const char *tables, GError **error)
{
	g_auto(GStrv) names = g_strsplit(tables, ",", -1);

	if (!*names)
		return unknown_table("", error);
	for (char **name = names; *name; name++)
		if (strcmp(*name, "all") != 0 && !catalog_find(*name) && !mix_table_find(*name))
			return unknown_table(*name, error);
	return true;
}

static bool list_has(const char *tables, const char *name)
{
	g_auto(GStrv) names = g_strsplit(tables, ",", -1);

	return g_strv_contains((const char *const *)names, name);
}

bool output_needs_transfers(const char *tables)
{
	return list_has(tables, "all") || list_has(tables, "flows") ||
	       list_has(tables, "data_chunk") || list_has(tables, "chunks");
}

char **database_chosen_tables(struct results *results, const char *tables, GError **error)
{
	if (!output_check_tables(tables, error))
		return NULL;
	if (list_has(tables, "all")) {
		g_autofree const char **all = database_table_names(results);

		return g_strdupv((char **)all);
	}

	g_auto(GStrv) names = g_strsplit(tables, ",", -1);
	char **chosen = g_new0(char *, g_strv_length(names) + 1), **end = chosen;

	for (char **name = names; *name; name++)
		if (!g_strv_contains((const char *const *)chosen, *name))
			*end++ = g_strdup(*name);
	return chosen;
}

char *database_tables_for_text(struct results *results, const char *tables)
{
	static const char *const others[] = {"prediction", "perftest", "raw_flows", "roce_flows"};
	GString *list = g_string_new(tables);

	for (size_t i = 0; list_has(tables, "summary") && i < G_N_ELEMENTS(others); i++)
		if (database_has_rows(results, others[i]))
			g_string_append_printf(list, ",%s", others[i]);
	return g_string_free(list, false);
}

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

static bool write_csv(struct results *results, const char *table, const char *path, bool overwrite,
                      GError **error)
{
	g_autoptr(sqlite3_stmt) rows =
		database_select(results, &(struct row_query){.table = table}, error);
	FILE *out = rows ? file_create(path, overwrite, error) : NULL;

	if (!out)
		return false;
	print_csv(rows, out);
	return file_close(out, path, error) && database_finished(results, error);
}

bool output_csv(struct results *results, const char *tables, const char *directory, bool overwrite,
                GError **error)
{
	g_auto(GStrv) names = database_chosen_tables(results, tables, error);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	if (!names)
		return false;
	for (guint i = 0; names[i]; i++) {
		g_ptr_array_add(paths, g_strdup_printf("%s/%s.csv", directory, names[i]));
		if (!file_may_create(paths->pdata[i], overwrite, error))
			return false;
	}
	if (g_mkdir_with_parents(directory, 0777) != 0)
		return input_error(error, "%s: %s", directory, g_strerror(errno));
	for (guint i = 0; names[i]; i++)
		if (!write_csv(results, names[i], paths->pdata[i], overwrite, error))
			return false;
	return true;
}

void output_options(struct output_choice *choice, GOptionEntry entries[OUTPUT_OPTION_COUNT + 1])
{
	const GOptionEntry options[OUTPUT_OPTION_COUNT + 1] = {
		{"json", 0, 0, G_OPTION_ARG_NONE, &choice->json, "Print one JSON object", NULL},
		{"tables", 0, 0, G_OPTION_ARG_STRING, &choice->tables,
	         "The tables to print, or all (summary)", "A,B"},
		{"proto-info", 0, 0, G_OPTION_ARG_STRING, &choice->proto_info,
	         "Also print the ways of sending: those used, or all", "used|all"},
		{"proto-threshold", 0, 0, G_OPTION_ARG_INT64, &choice->proto_threshold,
	         "Hide those that fewer than N transfers used", "N"},
	};

	memcpy(entries, options, sizeof(options));
}

bool output_choice_check(struct output_choice *choice, GError **error)
{
	g_autofree char *tables = g_steal_pointer(&choice->tables);

	choice->tables =
		g_strconcat(tables ?: choice->default_tables ?: "summary", choice->proto_info ? ",protocols" : "", NULL);
	if (choice->proto_info && strcmp(choice->proto_info, "used") != 0 &&
	    strcmp(choice->proto_info, "all") != 0)
		return input_error(error, "--proto-info: \"%s\" is neither used nor all",
		                   choice->proto_info);
	if (choice->proto_threshold < 0)
		return input_error(error, "--proto-threshold: must not be negative");
	if (choice->proto_threshold && g_strcmp0(choice->proto_info, "used") != 0)
		return input_error(error, "--proto-threshold: needs --proto-info=used");
	return output_check_tables(choice->tables, error);
}

void output_choice_clear(struct output_choice *choice)
{
	g_clear_pointer(&choice->tables, g_free);
	g_clear_pointer(&choice->proto_info, g_free);
}

void output_choice_apply(const struct output_choice *choice, struct results *results)
{
	bool all = g_strcmp0(choice->proto_info, "all") == 0;

	results_show_protocols(results, all ? 0 : (uint64_t)MAX(choice->proto_threshold, 1));
}

bool output_print(struct results *results, const struct output_choice *choice, FILE *out,
                  GError **error)
{
	output_choice_apply(choice, results);
	return (choice->json ? output_json : output_text)(results, choice->tables, out, error);
}
