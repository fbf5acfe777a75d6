/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/results.h"

/* What limited the run, in a sentence that the tables bear out. Free it with g_free(). */
char *diagnosis_of(struct results *results);

/* The run's clock, and whether that measures or simulates. */
const char *diagnosis_clock(struct results *results);
