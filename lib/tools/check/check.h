/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/error.h"

struct check_options {
	const char *config, *testbed; /* paths, or NULL */
	char **set;                   /* for tools/overrides.h */
	const char *cc;
	bool json;
};

/*
 * Prints that the config could run on the testbed, or fails with the reason. With no config, prints
 * the server's inventory. It sends nothing.
 */
bool check_command(const struct check_options *options, GError **error);
