/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A qualification for a terminal. */

#include <stdio.h>

#include "tools/qualify/report.h"

/* All of a test but its first line. */
void qualify_print_figures(const struct test_result *test, FILE *out);
void qualify_print_test(const struct test_result *test, FILE *out);
void qualify_print_summary(const struct qualify_report *report, FILE *out);
