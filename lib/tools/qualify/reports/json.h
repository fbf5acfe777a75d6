/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A qualification as one JSON object, which a later one can take as its baseline. */

#include <stdio.h>

#include "tools/qualify/report.h"

#define QUALIFY_JSON_FORMAT 1

/* A new object: the ports and the options. */
json_t *qualify_tester_json(const struct qualify_report *report);

void qualify_print_json(const struct qualify_report *report, FILE *out);
bool qualify_write_json(const struct qualify_report *report, const char *path, bool overwrite,
                        GError **error);
