/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The lists of tables that --tables takes. Each has names with commas between, or is "all". */

#include "report/results.h"

/* The names that a list may hold; a new list. */
char **output_table_names(void);

/* Whether the list names the table, or all tables. */
bool table_list_has(const char *tables, const char *name);

/* The same, but "all" does not count. */
bool table_list_spells(const char *tables, const char *name);

/* The names in a list, each once. Free with g_strfreev(). `results` may be NULL. */
char **table_list_names(struct results *results, const char *tables, GError **error);

/* For a person, the summary of a run that has no collective is whatever it has instead. */
char *table_list_for_text(struct results *results, const char *tables);
