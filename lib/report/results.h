/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The results file: one SQLite database, with a table for each metric table. */

#include "base/json.h"
#include "metrics/table.h"

struct results;

/* A NULL path gives a private temporary file. An existing file is refused unless `overwrite`. */
struct results *results_create(const char *path, bool overwrite, GError **error);
struct results *results_open(const char *path, GError **error);
void results_close(struct results *results);

/* Rows put here are kept at the next commit. A failure to write is reported by that commit. */
struct row_sink *results_rows(struct results *results);
void results_clear_table(struct results *results, const char *table);
bool results_commit(struct results *results, GError **error);

/*
 * Facts about the run: version, seed, clock, config, testbed, status, warnings, errors, verdict.
 * `set` steals the reference. `get` returns a new one, or NULL.
 */
void results_set(struct results *results, const char *key, json_t *value);
json_t *results_get(struct results *results, const char *key);
