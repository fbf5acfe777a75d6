/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Several runs in one table: a sweep's points, or results files named together. */

#include "report/output.h"
#include "report/page.h"

struct comparison;

/* `choice` has been checked, and outlives the comparison. */
struct comparison *comparison_new(const struct output_choice *choice);
void comparison_free(struct comparison *comparison);

/* Copies the run's rows, each headed by the members of `labels`. */
bool comparison_add(struct comparison *comparison, struct results *results, json_t *labels,
                    GError **error);
void comparison_print(const struct comparison *comparison, FILE *out);

/* The same tables, as sections of a page. */
void comparison_add_to_page(const struct comparison *comparison, struct page *page);
