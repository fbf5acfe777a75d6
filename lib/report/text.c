/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/output.h"

#include "base/text.h"
#include "metrics/catalog.h"
#include "metrics/drops.h"
#include "metrics/mix.h"
#include "report/database.h"
#include "report/diagnosis.h"
#include "report/grid.h"

/* In a table with more columns than this, those that are all zeros are left out. */
#define WIDE_TABLE_COLUMNS 64

static void print_comment(const char *text, FILE *out)
{
	g_autofree char *safe = excerpt(text, SIZE_MAX);

	fprintf(out, "# %s\n", safe);
}

/* Reads the rows twice, to keep none of them. */
static bool print_table(struct results *results, const char *table, bool even_if_empty, FILE *out,
                        GError **error)
{
	g_autoptr(sqlite3_stmt) rows =
		database_select(results, &(struct row_query){.table = table}, error);

	if (!rows)
		return false;

	size_t count = (size_t)sqlite3_column_count(rows), row_count = 0;
	g_autofree struct grid_column *columns = g_new0(struct grid_column, count);
	struct grid grid = {columns, count};
	bool wide = count > WIDE_TABLE_COLUMNS;

	for (size_t i = 0; i < count; i++)
		columns[i] = (struct grid_column){
			.key = g_intern_string(sqlite3_column_name(rows, (int)i)),
			.hide_zeros = wide};
	for (; sqlite3_step(rows) == SQLITE_ROW; row_count++) {
		g_autoptr(json_t) row = database_row(rows);

		grid_measure(&grid, row);
	}
	if (!database_finished(results, error))
		return false;
	if (!row_count) {
		if (even_if_empty)
			fprintf(out, "#\n# %s: no rows\n", table);
		return true;
	}
	fprintf(out, "#\n# %s%s\n", table, wide ? " (without the columns that are all zeros)" : "");
	grid_print_heading(&grid, out);
	sqlite3_reset(rows);
	while (sqlite3_step(rows) == SQLITE_ROW) {
		g_autoptr(json_t) row = database_row(rows);

		grid_print_row(&grid, row, out);
	}
	return database_finished(results, error);
}

/* Laid out like the table of nccl-tests. */
static void print_collectives(struct results *results, json_t *rows, FILE *out)
{
	struct grid_column columns[] = {
		{.key = "workload_set", .heading = "set"},
		{.key = "process_group", .heading = "group"},
		{.key = "operation", .heading = "op"},
		{.key = results_is_mix(results) ? "collective" : ""},
		{.key = "data_size", .heading = "      size", .unit = "(B)"},
		{.key = "iterations", .heading = "iters"},
		{.key = "completion_time",
	         .heading = "     time",
	         .unit = "(us)",
	         .format = "%.2f",
	         .scale = 1000},
		{.key = "algo_bw", .heading = "algbw", .unit = "(GB/s)", .format = "%.2f"},
		{.key = "bus_bw", .heading = "busbw", .unit = "(GB/s)", .format = "%.2f"},
		{.key = "ideal", .unit = "(%)", .format = "%.2f"},
		{.key = "in_host", .heading = "in-host", .unit = "(%)", .format = "%.1f"},
		{.key = "pfc_rx", .heading = "pauses"},
		{.key = "ecn_ce_rx", .heading = "marks"},
		{.key = "cnp_rx", .heading = "CNPs"},
		{.key = "frames_retx", .heading = "retx"},
	};
	const char *collective;
	double bus_bw = 0;
	int ranks;

	if (!results_is_mix(results) &&
	    json_unpack(rows, "[{ss si}]", "collective", &collective, "ranks", &ranks) == 0) {
		g_autofree char *title =
			g_strdup_printf("%s, %d rank%s", collective, ranks, ranks == 1 ? "" : "s");

		print_comment(title, out);
	}
	fputs("#\n", out);
	grid_print(&(struct grid){columns, G_N_ELEMENTS(columns)}, rows, out);
	for (size_t i = 0; i < json_array_size(rows); i++)
		bus_bw += json_number_value(json_object_get(json_array_get(rows, i), "bus_bw"));
	fprintf(out, "# Avg bus bandwidth    : %g\n", bus_bw / (double)json_array_size(rows));
}

static void print_summary(struct results *results, FILE *out)
{
	g_autoptr(json_t) rows =
		database_rows(results, "SELECT *, 100.0 * nullif(interconnect_bytes, 0) / "
	                               "(interconnect_bytes + network_bytes)"
	                               " AS in_host FROM summary");

	if (json_array_size(rows))
		print_collectives(results, rows, out);
}

bool output_text(struct results *results, const char *tables, FILE *out, GError **error)
{
	g_autofree char *list = database_tables_for_text(results, tables);
	g_auto(GStrv) names = database_chosen_tables(results, list, error);

	if (!names)
		return false;
	fprintf(out, "# rocemu, %s\n", diagnosis_clock(results));
	for (char **name = names; *name; name++) {
		if (strcmp(*name, "summary") == 0)
			print_summary(results, out);
		else if (!print_table(results, *name, strcmp(tables, "all") != 0, out, error))
			return false;
	}

	g_autofree char *diagnosis = diagnosis_of(results);

	if (!database_was_readable(results, error))
		return false;
	fputs("#\n", out);
	if (strcmp(results_text(results, "status", ""), "manual") == 0)
		print_comment("The run was stopped early; only finished iterations count.", out);
	print_comment(diagnosis, out);
	return true;
}

bool output_protocols(struct results *results, const struct output_choice *choice, FILE *out,
                      GError **error)
{
	output_choice_apply(choice, results);
	return print_table(results, "protocols", true, out, error);
}

static void print_drop_reasons(FILE *out)
{
	g_autoptr(json_t) rows = json_array();

	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
		struct drops_row row = drops_row_of(NULL, reason, 0);

		json_array_append_new(rows, json_pack("{ss ss ss}", "reason", row.reason, "side",
		                                      row.side, "meaning", drop_meaning(reason)));
	}
	grid_print_rows("Its reasons", rows, out);
}

static void print_columns(const char *name, FILE *out)
{
	const struct mix_table *mix = mix_table_find(name);
	const struct table *table = catalog_find(name) ?: catalog_find(mix->source);
	struct grid_column columns[] = {{.key = "column"}, {.key = "in a mix"}, {.key = "meaning"}};
	g_autoptr(json_t) rows = json_array();

	for (const struct mix_table *other = mix_tables; other->name; other++)
		if (strcmp(other->source, table->name) == 0)
			mix = other;
	for (size_t i = 0; i < table->column_count; i++) {
		const char *column = table->columns[i].name;
		const char *renamed = mix ? mix_column_name(mix, column) : column;

		json_array_append_new(rows, json_pack("{ss ss* ss}", "column", column, "in a mix",
		                                      renamed == column ? NULL : renamed, "meaning",
		                                      table->columns[i].help));
	}
	fprintf(out, "# %s: %s\n", table->name, table->help);
	if (mix && strcmp(mix->name, table->name) != 0)
		fprintf(out, "# In a mix it is called %s\n", mix->name);
	grid_print(&(struct grid){columns, G_N_ELEMENTS(columns)}, rows, out);
	if (table == drops_table())
		print_drop_reasons(out);
	fputc('\n', out);
}

bool output_columns(const char *tables, FILE *out, GError **error)
{
	g_auto(GStrv) names = database_chosen_tables(NULL, tables, error);

	for (char **name = names; name && *name; name++)
		print_columns(*name, out);
	return names;
}
