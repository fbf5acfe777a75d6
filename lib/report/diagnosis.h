/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdio.h>

#include "report/results.h"

/* What limited the run, in a sentence. Free it with g_free(). */
char *diagnosis_of(struct results *results);

/* The slowdown of its flows in a sentence, or NULL if it has no `flow_summary`. Free it too. */
char *diagnosis_of_slowdown(struct results *results);

/* The rows of `diagnosis`, for people to read. A file of an earlier release has none. */
struct rows *diagnosis_rows(struct results *results);

/* The cause of one of those rows, with its share and its place. Free it with g_free(). */
char *diagnosis_headline(const struct rows *rows, size_t index);

/* All of them, as comment lines. */
void diagnosis_print(const struct rows *rows, FILE *out);

/* The run's clock, and whether that measures or simulates. */
const char *diagnosis_clock(struct results *results);
