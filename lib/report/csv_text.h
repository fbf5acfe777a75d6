/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdio.h>

/* One quoted field. Text that a spreadsheet would run as a formula gets an apostrophe in front. */
void csv_print_text(const char *text, FILE *out);
