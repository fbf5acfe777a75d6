/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The tests, and the profile that says how hard to run each and what passes. */

#include "tools/qualify/test_run.h"

#define TEST_COUNT 10

extern const struct qualify_test *const qualify_tests[TEST_COUNT];

struct profile {
	json_t *document; /* the user's values over the built-in ones */
	struct common_settings common;
	void *settings[TEST_COUNT];
};

/* A NULL path gives the built-in profile. Clear it even after an error. */
bool profile_load(struct profile *profile, const char *path, GError **error);
void profile_clear(struct profile *profile);

/* The index of a test, or -1. `place` is for the error. */
int test_named(const char *name, const char *place, GError **error);
