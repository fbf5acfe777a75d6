/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Ready-made tests of a switch, which is known only by what it does to traffic. */

#include "tools/qualify/report.h"

#define QUALIFY_MAX_PORTS 512

struct qualify_options {
	const char *testbed, *profile; /* paths, or NULL for the built-in ones */
	const char *tests;             /* names with commas between; NULL for all */
	char **set;                    /* for tools/overrides.h */
	const char *cc;
	int ports; /* 0: 8 on the built-in fabric, else all that the testbed has */
	int speed_gbps, mtu, vlan;
	bool routed;
	int64_t seed;
	bool (*is_interrupted)(void);
	void (*on_result)(const struct test_result *test); /* or NULL */
};

struct qualify_report *qualify_run(const struct qualify_options *options, GError **error);

/* A new list. */
char **qualify_test_names(void);

void qualify_print_list(FILE *out);
