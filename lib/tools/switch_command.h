/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/time.h"
#include "report/output.h"

struct switch_options {
	const char *testbed, *out;
	char **set;       /* for tools/overrides.h */
	time_ps duration; /* 0: until interrupted */
	uint64_t seed;
	bool overwrite;
	struct output_choice output;
};

/* Runs the built-in switch as a process of its own, and then prints its tables. */
bool switch_command(const struct switch_options *options, GError **error);
