/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/results.h"

/* What limited the run, in a sentence. Free it with g_free(). */
char *diagnosis_of(struct results *results);

/* The rows of `diagnosis`, with the cells of enum diagnosis_cell. An older file has none. */
struct rows *diagnosis_rows(struct results *results);

enum diagnosis_cell {
	DIAGNOSIS_HEADLINE, /* the cause, its share and its place */
	DIAGNOSIS_EVIDENCE,
	DIAGNOSIS_ADVICE,
};

/* The run's clock, and whether that measures or simulates. */
const char *diagnosis_clock(struct results *results);
