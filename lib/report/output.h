/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Results as text, JSON and CSV. `tables` is a list of names with commas between, or "all". */

#include <stdio.h>

#include "report/results.h"

/* Fifteen digits hold any time to the picosecond, and print no rounding noise. */
#define OUTPUT_JSON_FLAGS JSON_REAL_PRECISION(15)

/* For use before a run: refuses a name that is not a table's. */
bool output_check_tables(const char *tables, GError **error);

/* Whether the list asks for `data_chunk` or `flows`, which a run writes only if it must. */
bool output_needs_transfers(const char *tables);

/* The members of output_json()'s object, but for `tables`. */
json_t *output_outcome(struct results *results);

/* One object: format, status, clock, warnings, errors, verdict and tables. */
bool output_json(struct results *results, const char *tables, FILE *out, GError **error);

/* The tables and the verdict. Warnings and errors are left to the caller, for standard error. */
bool output_text(struct results *results, const char *tables, FILE *out, GError **error);

/* DIRECTORY/TABLE.csv for each table. */
bool output_csv(struct results *results, const char *tables, const char *directory, bool overwrite,
                GError **error);

/* The options that `run`, `bench` and `report` share. Start from zeros. */
struct output_choice {
	gboolean json;
	char *tables;
	const char *default_tables; /* NULL: summary */
	char *proto_info;
	gint64 proto_threshold;
};

#define OUTPUT_OPTION_COUNT 4

/* Entries for --json, --tables, --proto-info and --proto-threshold, and the one that ends them. */
void output_options(struct output_choice *choice, GOptionEntry entries[OUTPUT_OPTION_COUNT + 1]);

/* After parsing: checks the values, and adds `protocols` to `tables` if that was asked. */
bool output_choice_check(struct output_choice *choice, GError **error);
void output_choice_clear(struct output_choice *choice);

/* Have the results show the protocols that were chosen. output_print() does this itself. */
void output_choice_apply(const struct output_choice *choice, struct results *results);
bool output_print(struct results *results, const struct output_choice *choice, FILE *out,
                  GError **error);

/* The `protocols` table alone, as text: what SIGUSR1 asks for. */
bool output_protocols(struct results *results, const struct output_choice *choice, FILE *out,
                      GError **error);

/* The definition of every column of these tables, as text. */
bool output_columns(const char *tables, FILE *out, GError **error);
