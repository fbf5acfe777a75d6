/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What commands print beside a run's results, or in place of them. */

#include "report/rows.h"

/* Arrays of strings, on standard error. */
void answer_warnings(const GPtrArray *warnings);
void answer_errors(const GPtrArray *errors);

/* The usual object of --json, with `tables`, or with one table as a member of its own. */
void answer_tables(const GPtrArray *warnings, const GPtrArray *tables);
void answer_rows(const GPtrArray *warnings, const struct rows *rows);

/* The same object, with no tables: that all is ready to run on `clock`, or why not. */
void answer_ready(const GPtrArray *warnings, const char *clock);
void answer_error(const GError *error);
