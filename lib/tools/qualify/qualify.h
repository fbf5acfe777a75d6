/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Ready-made tests of a switch, which is known only by what it does to traffic. */

#include <stdio.h>

#include "base/json.h"

#define QUALIFY_MAX_PORTS 512

struct qualify_options {
	const char *testbed, *profile; /* paths, or NULL for the built-in ones */
	const char *tests;             /* names with commas between; NULL for all */
	const char *cc;
	int ports; /* 0: 8 on the built-in fabric, else all that the testbed has */
	int speed_gbps, mtu, vlan;
	bool routed;
	int64_t seed;
	bool (*is_interrupted)(void);
	void (*on_result)(json_t *test); /* or NULL */
};

/*
 * The report: format, version, status, clock, warnings, errors, tester, testbed, profile and tests.
 * A test that cannot be run ends the list with the status "failure", or "manual" if interrupted.
 */
json_t *qualify_run(const struct qualify_options *options, GError **error);

/* How many of its tests have this verdict: "pass", "fail" or "inconclusive". */
unsigned qualify_count(json_t *report, const char *verdict);

/* A new list. */
char **qualify_test_names(void);

void qualify_print_list(FILE *out);
void qualify_print_test(json_t *test, FILE *out);
void qualify_print_summary(json_t *report, FILE *out);
bool qualify_write_junit(json_t *report, const char *path, bool overwrite, GError **error);
bool qualify_write_html(json_t *report, const char *path, bool overwrite, GError **error);
