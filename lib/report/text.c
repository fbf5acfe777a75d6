/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/output.h"

#include "base/text.h"
#include "metrics/catalog.h"
#include "metrics/drops.h"
#include "metrics/mix.h"
#include "report/database.h"
#include "report/diagnosis.h"
#include "report/grid.h"
#include "report/query.h"

/* In a table with more columns than this, those that are all zeros are left out. */
#define WIDE_TABLE_COLUMNS 64

static void print_comment(const char *text, FILE *out)
{
	g_autofree char *safe = excerpt(text, SIZE_MAX);

	fprintf(out, "# %s\n", safe);
}

/* A table's rows are read twice, to keep none of them: first for this, which counts them. */
static size_t measure_rows(struct grid *grid, sqlite3_stmt *rows)
{
	g_autofree struct cell *cells = database_cells(rows);
	size_t count = 0;

	for (; sqlite3_step(rows) == SQLITE_ROW; count++)
		grid_measure(grid, database_row(rows, cells));
	return count;
}

static void print_rows(struct grid *grid, sqlite3_stmt *rows, FILE *out)
{
	g_autofree struct cell *cells = database_cells(rows);

	grid_print_heading(grid, out);
	sqlite3_reset(rows);
	while (sqlite3_step(rows) == SQLITE_ROW)
		grid_print_row(grid, database_row(rows, cells), out);
}

static bool print_table(struct results *results, const char *table, bool even_if_empty, FILE *out,
                        GError **error)
{
	g_autoptr(sqlite3_stmt) rows = results_select(
		results, &(struct row_query){.table = table, .for_people = true}, error);

	if (!rows)
		return false;

	size_t count = (size_t)sqlite3_column_count(rows);
	g_autofree struct grid_column *columns = g_new0(struct grid_column, count);
	struct grid grid = {columns, count};
	bool wide = count > WIDE_TABLE_COLUMNS;

	for (size_t i = 0; i < count; i++)
		columns[i] = (struct grid_column){
			.key = g_intern_string(sqlite3_column_name(rows, (int)i)),
			.hide_zeros = wide};

	size_t row_count = measure_rows(&grid, rows);

	if (!database_finished(results_database(results), error))
		return false;
	if (!row_count) {
		if (even_if_empty)
			fprintf(out, "#\n# %s: no rows\n", table);
		return true;
	}
	fprintf(out, "#\n# %s%s\n", table, wide ? " (without the columns that are all zeros)" : "");
	print_rows(&grid, rows, out);
	return database_finished(results_database(results), error);
}

static void print_collective_title(struct database *database, FILE *out)
{
	g_autoptr(sqlite3_stmt) first = database_query(
		database, "SELECT format('%%s, %%d rank%%s', collective, ranks,"
			  " iif(ranks = 1, '', 's')), collective NOT NULL AND ranks NOT NULL"
			  " FROM summary");

	if (database_step(database, first) && sqlite3_column_int(first, 1))
		print_comment(database_text(first, 0), out);
}

static void print_mean_bandwidth(struct database *database, FILE *out)
{
	g_autoptr(sqlite3_stmt) mean =
		database_query(database, "SELECT total(bus_bw) / count(*) FROM summary");

	if (database_step(database, mean))
		fprintf(out, "# Avg bus bandwidth    : %g\n", sqlite3_column_double(mean, 0));
}

/* Of the grid's columns, those that the file has, and the share of the payload inside hosts. */
static sqlite3_stmt *select_summary(struct database *database, const struct grid *grid)
{
	g_autoptr(GString) columns = g_string_new(NULL);

	for (size_t i = 0; i < grid->count; i++)
		if (database_has(database, "summary", grid->columns[i].key))
			g_string_append_printf(columns, "%s, ", grid->columns[i].key);
	return database_query(database,
	                      "SELECT %s 100.0 * nullif(interconnect_bytes, 0) /"
	                      " (interconnect_bytes + network_bytes) AS in_host FROM summary",
	                      columns->str);
}

/* Laid out like the table of nccl-tests. */
static void print_summary(struct results *results, FILE *out)
{
	struct database *database = results_database(results);
	bool is_mix = results_facts(results)->is_mix;
	bool is_mrc = database_has_mrc(database, "summary");
	struct grid_column columns[] = {
		{.key = "workload_set", .heading = "set"},
		{.key = "process_group", .heading = "group"},
		{.key = "operation", .heading = "op"},
		{.key = is_mix ? "collective" : ""},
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
		{.key = is_mrc ? "trimmed_rx" : "cnp_rx", .heading = is_mrc ? "trims" : "CNPs"},
		{.key = "frames_retx", .heading = "retx"},
	};
	struct grid grid = {columns, G_N_ELEMENTS(columns)};
	g_autoptr(sqlite3_stmt) rows = select_summary(database, &grid);
	size_t row_count = rows ? measure_rows(&grid, rows) : 0;

	if (!database_finished(database, database_failure(database)) || !row_count)
		return;
	if (!is_mix)
		print_collective_title(database, out);
	fputs("#\n", out);
	print_rows(&grid, rows, out);
	print_mean_bandwidth(database, out);
}

static void print_diagnosis(struct results *results, FILE *out)
{
	g_autoptr(rows_t) rows = diagnosis_rows(results);

	if (!rows_count(rows))
		return;
	fputs("#\n# Where the time went\n", out);
	diagnosis_print(rows, out);
	fputs("#\n", out);
}

bool output_text(struct results *results, const char *tables, FILE *out, GError **error)
{
	g_autofree char *list = table_list_for_text(results, tables);
	g_auto(GStrv) names = table_list_names(results, list, error);

	if (!names)
		return false;
	fprintf(out, "# rocemu, %s\n", diagnosis_clock(results));
	print_diagnosis(results, out);
	for (char **name = names; *name; name++) {
		if (strcmp(*name, "summary") == 0)
			print_summary(results, out);
		else if (!print_table(results, *name, strcmp(tables, "all") != 0, out, error))
			return false;
	}

	g_autofree char *diagnosis = diagnosis_of(results);

	if (!database_was_readable(results_database(results), error))
		return false;
	fputs("#\n", out);
	if (results_facts(results)->outcome.status == OUTCOME_MANUAL)
		print_comment(
			database_has_rows(results_database(results), "flow_summary")
				? "The run was stopped early; only flows that had arrived count."
				: "The run was stopped early; only finished iterations count.",
			out);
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
	g_autoptr(rows_t) rows = rows_new("Its reasons");

	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
		struct drops_row row = drops_row_of(NULL, reason, 0);

		rows_add(rows, ROW(text_cell("reason", row.reason), text_cell("side", row.side),
		                   text_cell("meaning", drop_meaning(reason))));
	}
	grid_print_rows(rows, out);
}

static void print_columns(const char *name, FILE *out)
{
	const struct mix_table *mix = mix_table_find(name);
	const struct table *table = catalog_find(name) ?: catalog_find(mix->source);
	struct grid_column columns[] = {{.key = "column"}, {.key = "in a mix"}, {.key = "meaning"}};
	g_autoptr(rows_t) rows = rows_new(NULL);

	for (const struct mix_table *other = mix_tables; other->name; other++)
		if (strcmp(other->source, table->name) == 0)
			mix = other;
	for (size_t i = 0; i < table->column_count; i++) {
		const char *column = table->columns[i].name;
		const char *renamed = mix ? mix_column_name(mix, column) : column;

		rows_add(rows, ROW(text_cell("column", column),
		                   text_cell("in a mix", renamed == column ? NULL : renamed),
		                   text_cell("meaning", table->columns[i].help)));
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
	g_auto(GStrv) names = table_list_names(NULL, tables, error);

	for (char **name = names; name && *name; name++)
		print_columns(*name, out);
	return names;
}
