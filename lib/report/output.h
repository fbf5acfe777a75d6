/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Results as text, JSON and CSV. `tables` is a list of names with commas between, or "all". */

#include <stdio.h>

#include "report/table_list.h"

/* One object: format, status, clock, warnings, errors, verdict and tables. */
bool output_json(struct results *results, const char *tables, FILE *out, GError **error);

/* The tables and the verdict. Warnings and errors are left to the caller, for standard error. */
bool output_text(struct results *results, const char *tables, FILE *out, GError **error);

/* DIRECTORY/TABLE.csv for each table. */
bool output_csv(struct results *results, const char *tables, const char *directory, bool overwrite,
                GError **error);

/* The values of --json, --tables, --proto-info and --proto-threshold. */
struct output_choice {
	bool json;
	const char *tables;
	const char *proto_info; /* "used", "all" or NULL */
	uint64_t proto_threshold;
};

/* Refuses values that contradict one another. */
bool output_choice_check(const struct output_choice *choice, GError **error);

/* A new string: the chosen tables, with `protocols` if that was asked. */
char *output_choice_tables(const struct output_choice *choice);

/* Have the results show the protocols that were chosen. output_print() does this itself. */
void output_choice_apply(const struct output_choice *choice, struct results *results);
bool output_print(struct results *results, const struct output_choice *choice, FILE *out,
                  GError **error);

/* The `protocols` table alone, as text: what SIGUSR1 asks for. */
bool output_protocols(struct results *results, const struct output_choice *choice, FILE *out,
                      GError **error);

/* The definition of every column of these tables, as text. */
bool output_columns(const char *tables, FILE *out, GError **error);
