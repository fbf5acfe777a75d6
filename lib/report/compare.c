/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/compare.h"

#include "report/database.h"
#include "report/diagnosis.h"
#include "report/grid.h"
#include "report/query.h"

struct compared_run {
	struct outcome outcome;
	char *limit; /* the diagnosis */
};

struct comparison {
	const struct output_choice *choice;
	struct rows *labels; /* a row for each run */
	GArray *runs;
	GPtrArray *tables;
};

static void compared_run_clear(void *data)
{
	struct compared_run *run = data;

	outcome_clear(&run->outcome);
	g_free(run->limit);
}

struct comparison *comparison_new(const struct output_choice *choice)
{
	struct comparison *comparison = g_new(struct comparison, 1);

	*comparison = (struct comparison){choice, rows_new(NULL),
	                                  g_array_new(false, false, sizeof(struct compared_run)),
	                                  tables_new()};
	g_array_set_clear_func(comparison->runs, compared_run_clear);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	rows_free(comparison->labels);
	g_array_unref(comparison->runs);
	g_ptr_array_unref(comparison->tables);
	g_free(comparison);
}

static struct rows *table_named(struct comparison *comparison, const char *name)
{
	for (guint i = 0; i < comparison->tables->len; i++)
		if (strcmp(rows_name(comparison->tables->pdata[i]), name) == 0)
			return comparison->tables->pdata[i];
	return tables_add(comparison->tables, name);
}

/* What a terminal has room for, under their names in a single collective and in a mix. */
#define SUMMARY_COLUMNS_SHOWN                                                                  \
	"workload_set", "process_group", "operation", "collective", "data_size",               \
		"completion_time", "collective_time", "bus_bw", "busbw", "ideal", "ideal_pct", \
		"pfc_rx", "frames_retx"
static const char *const rc_columns[] = {SUMMARY_COLUMNS_SHOWN, "cnp_rx", NULL};
static const char *const mrc_columns[] = {SUMMARY_COLUMNS_SHOWN, "trimmed_rx", NULL};

/* A new copy of the labels. One that a column of the table would hide is called run.NAME. */
static struct cell *labels_beside(struct row labels, struct row columns)
{
	struct cell *cells = g_memdup2(labels.cells, labels.count * sizeof(*cells));

	for (size_t i = 0; i < labels.count; i++)
		for (size_t j = 0; j < columns.count; j++)
			if (strcmp(labels.cells[i].column, columns.cells[j].column) == 0) {
				g_autofree char *name =
					g_strconcat("run.", labels.cells[i].column, NULL);

				cells[i].column = g_intern_string(name);
			}
	return cells;
}

static bool add_table(struct comparison *comparison, struct results *results, const char *name,
                      struct row labels, GError **error)
{
	struct row_query query = {.table = name, .for_people = !comparison->choice->json};

	if (strcmp(name, "summary") == 0) {
		if (query.for_people)
			query.columns = database_has_mrc(results_database(results), name)
			                        ? mrc_columns
			                        : rc_columns;
		if (database_has_rows(results_database(results), "prediction"))
			query.table = "prediction";
	}

	g_autoptr(sqlite3_stmt) statement = results_select(results, &query, error);

	if (!statement)
		return false;

	g_autofree struct cell *cells = database_cells(statement);
	g_autofree struct cell *heading =
		labels_beside(labels, (struct row){cells, (size_t)sqlite3_column_count(statement)});
	struct rows *rows = table_named(comparison, name);

	while (sqlite3_step(statement) == SQLITE_ROW) {
		rows_add(rows, (struct row){heading, labels.count});
		rows_extend(rows, database_row(statement, cells));
	}
	return database_finished(results_database(results), error);
}

/* Returns its labels. */
static struct row add_run(struct comparison *comparison, struct results *results, json_t *labels)
{
	const struct outcome *outcome = &results_facts(results)->outcome;
	struct compared_run run = {.limit = diagnosis_of(results)};
	const char *name;
	json_t *value;

	outcome_init(&run.outcome);
	run.outcome.status = outcome->status;
	run.outcome.clock = outcome->clock;
	run.outcome.verdict = outcome->verdict;
	messages_append(run.outcome.warnings, outcome->warnings);
	messages_append(run.outcome.errors, outcome->errors);
	g_array_append_val(comparison->runs, run);
	rows_add(comparison->labels, (struct row){0});
	json_object_foreach (labels, name, value)
		rows_extend(comparison->labels, ROW(json_cell(g_intern_string(name), value)));
	return rows_get(comparison->labels, comparison->runs->len - 1);
}

/* Every size of every run would bury `flow_summary`, which has one line for each. */
static bool is_compared(const char *table, const char *chosen)
{
	return strcmp(table, "slowdown") != 0 || table_list_has(chosen, table);
}

bool comparison_add(struct comparison *comparison, struct results *results, json_t *labels,
                    GError **error)
{
	const struct output_choice *choice = comparison->choice;
	g_autofree char *chosen = output_choice_tables(choice);
	g_autofree char *tables =
		choice->json ? g_strdup(chosen) : table_list_for_text(results, chosen);
	g_auto(GStrv) names = table_list_names(results, tables, error);
	struct row heading = add_run(comparison, results, labels);

	output_choice_apply(choice, results);
	for (char **name = names; name && *name; name++)
		if (is_compared(*name, chosen) &&
		    !add_table(comparison, results, *name, heading, error))
			return false;
	return names && database_was_readable(results_database(results), error);
}

static const struct compared_run *run_at(const struct comparison *comparison, guint index)
{
	return &g_array_index(comparison->runs, struct compared_run, index);
}

static struct rows *list_runs(const struct comparison *comparison)
{
	struct rows *runs = rows_new("runs");

	for (guint i = 0; i < comparison->runs->len; i++) {
		const struct compared_run *run = run_at(comparison, i);

		rows_add(runs, rows_get(comparison->labels, i));
		rows_extend(runs, ROW(text_cell("status", outcome_status_name(run->outcome.status)),
		                      text_cell("clock", run->outcome.clock),
		                      text_cell("limit", run->limit)));
	}
	return runs;
}

static void print_text(const struct comparison *comparison, FILE *out)
{
	g_autoptr(rows_t) runs = list_runs(comparison);

	fputs("# rocemu; times in ms unless a column's name says otherwise, bandwidths in GB/s\n",
	      out);
	grid_print_tables(comparison->tables, out);
	grid_print_rows(runs, out);
}

/* The outcome of the whole is the worst of any run, with the messages and the drops of all. */
static void combine_outcomes(const struct comparison *comparison, struct outcome *whole)
{
	outcome_init(whole);
	whole->status = OUTCOME_SUCCESS;
	whole->verdict.scope = VERDICT_RUN;
	for (guint i = 0; i < comparison->runs->len; i++) {
		const struct outcome *own = &run_at(comparison, i)->outcome;

		if (own->status != OUTCOME_SUCCESS && whole->status != OUTCOME_MANUAL)
			whole->status = own->status;
		whole->clock = !i || g_strcmp0(whole->clock, own->clock) == 0 ? own->clock : NULL;
		messages_append(whole->warnings, own->warnings);
		messages_append(whole->errors, own->errors);
		whole->verdict.generator_limited |= own->verdict.generator_limited;
		whole->verdict.tester_drops += own->verdict.tester_drops;
		whole->verdict.records_lost += own->verdict.records_lost;
		whole->verdict.tells_of_skipping |= own->verdict.tells_of_skipping;
		whole->verdict.fast_forward |= own->verdict.fast_forward;
		whole->verdict.frames_skipped += own->verdict.frames_skipped;
	}
}

static json_t *runs_to_json(const struct comparison *comparison)
{
	json_t *runs = json_array();

	for (guint i = 0; i < comparison->runs->len; i++) {
		json_t *run = row_to_json(rows_get(comparison->labels, i));
		json_t *outcome = outcome_to_json(&run_at(comparison, i)->outcome);

		json_object_del(outcome, "format");
		json_object_update_new(run, outcome);
		json_object_set_new(run, "limit", json_string(run_at(comparison, i)->limit));
		json_array_append_new(runs, run);
	}
	return runs;
}

static void print_json(const struct comparison *comparison, FILE *out)
{
	struct outcome whole;

	combine_outcomes(comparison, &whole);

	g_autoptr(json_t) object = outcome_to_json(&whole);

	json_object_set_new(object, "runs", runs_to_json(comparison));
	json_object_set_new(object, "tables", tables_to_json(comparison->tables));
	json_dumpf(object, out, OUTPUT_JSON_FLAGS);
	fputc('\n', out);
	outcome_clear(&whole);
}

void comparison_print(const struct comparison *comparison, FILE *out)
{
	(comparison->choice->json ? print_json : print_text)(comparison, out);
}

static void add_to_page(struct page *page, const struct rows *rows)
{
	if (rows_count(rows))
		section_table(page_section(page, SECTION_WIDE, rows_name(rows)), rows);
}

void comparison_add_to_page(const struct comparison *comparison, struct page *page)
{
	g_autoptr(rows_t) runs = list_runs(comparison);

	for (guint i = 0; i < comparison->tables->len; i++)
		add_to_page(page, comparison->tables->pdata[i]);
	add_to_page(page, runs);
}
