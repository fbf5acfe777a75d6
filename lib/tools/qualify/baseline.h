/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* An earlier qualification, and what has changed since by more than the noise. */

#include "tools/qualify/report.h"

/* Reads what --json or --save wrote. */
json_t *baseline_load(const char *path, GError **error);

/* Notes the baseline in a report that describes its set-up, and warns of what differs in that. */
void baseline_attach(struct qualify_report *report, json_t *baseline, const char *path);

/* Fills in the test's `changes`. No change within `noise_percent` counts. */
void baseline_compare(struct qualify_report *report, struct test_result *test, json_t *baseline,
                      double noise_percent);

/* The change of one figure in one case: "worse", "better", "changed" or NULL. */
const char *baseline_change(const struct test_result *test, const char *case_name,
                            const char *figure);

/* A new string: "Against the baseline FILE, 2 of 10 compared tests got worse ...". */
char *baseline_summary(const struct qualify_report *report);
