/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/cli/flag.h"
#include "tools/predict/fluid.h"

struct predict_options {
	const char *config, *flows; /* paths, of which one is NULL */
	const char *testbed, *model, *out;
	char **set; /* for tools/overrides.h */
	struct penalties penalties;
	uint64_t seed;
	bool has_seed, has_penalties, json, overwrite;
};

/* For `penalties`. */
extern const struct flag_kind flag_penalties;

bool predict_command(const struct predict_options *options, GError **error);
