/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Ready-made tests of a switch, which is known only by what it does to traffic. */

#include <stdio.h>

#include "tools/qualify/options.h"

struct qualify_report *qualify_run(const struct qualify_options *options, GError **error);

/* A new list. */
char **qualify_test_names(void);

void qualify_print_list(enum suite suite, FILE *out);
