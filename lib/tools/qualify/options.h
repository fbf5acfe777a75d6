/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/time.h"
#include "tools/qualify/report.h"

#define QUALIFY_MAX_PORTS 512
#define MIN_SOAK (100 * PS_PER_US)
#define MAX_SOAK_S (30 * 86400)

/* Each holds the tests of those before it. */
enum suite {
	SUITE_QUICK,
	SUITE_STANDARD,
	SUITE_FULL,
};

#define SUITE_NAMES "quick", "standard", "full"

struct qualify_options {
	const char *testbed, *profile; /* paths, or NULL for the built-in ones */
	enum suite suite;
	const char *tests; /* names with commas between, in place of the suite; or NULL */
	char **set;        /* for tools/overrides.h */
	const char *cc;
	int ports; /* 0: 8 on the built-in fabric, else all that the testbed has */
	int speed_gbps, mtu, vlan;
	bool routed, rx_reordering;
	int64_t seed;
	time_ps soak;                                      /* 0: as the profile says */
	const char *dut_command, *link_command, *baseline; /* or NULL */
	time_ps command_timeout;
	bool has_command_timeout;
	bool (*is_interrupted)(void);
	struct live_monitor *monitor;                      /* or NULL */
	void (*on_result)(const struct test_result *test); /* or NULL */
};
