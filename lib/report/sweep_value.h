/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One --plot: a column, and the value that each run's rows give for it. */

#include "report/results.h"

#define SWEEP_MOST_LINES 100

struct sweep_value {
	char *name; /* TABLE.COLUMN, as the user spelt it */
	const struct table *table;
	const struct column *column, *by; /* the latter may be NULL */
	const char *figure;               /* "mean", "sum", "min" or "max" */

	/* What sweep_value_read() has seen. */
	GPtrArray *groups; /* the values of `by` as text, or else only "" */
	GPtrArray *runs;   /* an array of doubles for each, by group */
	bool has_rows, has_several_rows;
	uint64_t rows_without_value; /* that were left out of a figure */
};

/* "TABLE.COLUMN" or "TABLE.COLUMN:FIGURE". Clear the result even if this fails. */
bool sweep_value_parse(struct sweep_value *value, const char *text, const char *by, GError **error);
void sweep_value_clear(struct sweep_value *value);

/* Adds a run. */
bool sweep_value_read(struct sweep_value *value, struct results *results, GError **error);

/* NAN if it is absent. */
double sweep_value_of(const struct sweep_value *value, size_t run, guint group);

/* For an axis: the name, with the figure and the unit where they are needed. Free it. */
char *sweep_value_label(const struct sweep_value *value);
