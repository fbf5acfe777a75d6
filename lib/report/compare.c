/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/compare.h"

#include "report/database.h"
#include "report/diagnosis.h"
#include "report/grid.h"

struct comparison {
	const struct output_choice *choice;
	json_t *points; /* each run's labels and outcome */
	json_t *tables;
};

struct comparison *comparison_new(const struct output_choice *choice)
{
	struct comparison *comparison = g_new(struct comparison, 1);

	*comparison = (struct comparison){choice, json_array(), json_object()};
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	json_decref(comparison->points);
	json_decref(comparison->tables);
	g_free(comparison);
}

static void add_rows(struct comparison *comparison, const char *table, json_t *labels, json_t *rows)
{
	if (!json_object_get(comparison->tables, table))
		json_object_set_new(comparison->tables, table, json_array());
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_copy(labels);

		json_object_update(row, json_array_get(rows, i));
		json_array_append_new(json_object_get(comparison->tables, table), row);
	}
}

/* What a terminal has room for, under their names in a single collective and in a mix. */
static const char *const summary_columns[] = {
	"workload_set",    "process_group",   "operation", "collective",  "data_size",
	"completion_time", "collective_time", "bus_bw",    "busbw",       "ideal",
	"ideal_pct",       "pfc_rx",          "cnp_rx",    "frames_retx", NULL,
};

static bool add_table(struct comparison *comparison, struct results *results, const char *name,
                      json_t *labels, GError **error)
{
	struct row_query query = {.table = name};

	if (strcmp(name, "summary") == 0) {
		query.columns = comparison->choice->json ? NULL : summary_columns;
		if (database_has_rows(results, "prediction"))
			query.table = "prediction";
	}

	g_autoptr(json_t) rows = results_read(results, &query, NULL, error);

	if (rows)
		add_rows(comparison, name, labels, rows);
	return rows;
}

static void add_point(struct comparison *comparison, struct results *results, json_t *labels)
{
	g_autoptr(json_t) outcome = output_outcome(results);
	g_autofree char *diagnosis = diagnosis_of(results);
	json_t *point = json_copy(labels);

	json_object_del(outcome, "format");
	json_object_update(point, outcome);
	json_object_set_new(point, "limit", json_string(diagnosis));
	json_array_append_new(comparison->points, point);
}

bool comparison_add(struct comparison *comparison, struct results *results, json_t *labels,
                    GError **error)
{
	const struct output_choice *choice = comparison->choice;
	g_autofree char *chosen = output_choice_tables(choice);
	g_autofree char *tables =
		choice->json ? g_strdup(chosen) : database_tables_for_text(results, chosen);
	g_auto(GStrv) names = database_chosen_tables(results, tables, error);

	output_choice_apply(choice, results);
	for (char **name = names; name && *name; name++)
		if (!add_table(comparison, results, *name, labels, error))
			return false;
	add_point(comparison, results, labels);
	return names && database_was_readable(results, error);
}

static void print_text(const struct comparison *comparison, FILE *out)
{
	g_autoptr(json_t) points = json_deep_copy(comparison->points);
	const char *name;
	json_t *rows;

	fputs("# rocemu; times in ms, bandwidths in GB/s\n", out);
	json_object_foreach (comparison->tables, name, rows)
		grid_print_rows(name, rows, out);
	for (size_t i = 0; i < json_array_size(points); i++) {
		json_object_del(json_array_get(points, i), "warnings");
		json_object_del(json_array_get(points, i), "errors");
		json_object_del(json_array_get(points, i), "verdict");
	}
	grid_print_rows("runs", points, out);
}

/* The outcome of the whole is the worst of any run, with the messages and the drops of all. */
static json_t *combined_outcome(json_t *points)
{
	json_t *warnings = json_array(), *errors = json_array(), *clock = NULL;
	const char *status = "success";
	json_int_t tester_drops = 0, records_lost = 0;
	bool limited = false, one_clock = true;

	for (size_t i = 0; i < json_array_size(points); i++) {
		json_t *point = json_array_get(points, i),
		       *verdict = json_object_get(point, "verdict");
		const char *own = json_string_value(json_object_get(point, "status"));

		if (strcmp(own, "success") != 0 && strcmp(status, "manual") != 0)
			status = own;
		one_clock &= !i || json_equal(clock, json_object_get(point, "clock"));
		clock = json_object_get(point, "clock");
		json_array_extend(warnings, json_object_get(point, "warnings"));
		json_array_extend(errors, json_object_get(point, "errors"));
		limited |= json_is_true(json_object_get(verdict, "generator_limited"));
		tester_drops += json_integer_value(json_object_get(verdict, "tester_drops"));
		records_lost += json_integer_value(json_object_get(verdict, "records_lost"));
	}
	return json_pack("{si ss sO* so so s{sb sI sI}}", "format", RESULTS_FORMAT, "status",
	                 status, "clock", one_clock ? clock : NULL, "warnings", warnings, "errors",
	                 errors, "verdict", "generator_limited", limited, "tester_drops",
	                 tester_drops, "records_lost", records_lost);
}

void comparison_print(const struct comparison *comparison, FILE *out)
{
	if (!comparison->choice->json) {
		print_text(comparison, out);
		return;
	}

	g_autoptr(json_t) object = combined_outcome(comparison->points);

	json_object_set(object, "runs", comparison->points);
	json_object_set(object, "tables", comparison->tables);
	json_dumpf(object, out, OUTPUT_JSON_FLAGS);
	fputc('\n', out);
}
