/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The tests, and the profile that says how hard to run each and what passes. */

#include "tools/qualify/test_run.h"

#define TEST_COUNT 18

extern const struct qualify_test *const qualify_tests[TEST_COUNT];

struct profile {
	json_t *document; /* the user's values over the built-in ones */
	json_t *written;  /* the user's alone; or NULL */
	struct common_settings common;
	void *settings[TEST_COUNT];
};

/* A NULL path gives the built-in profile. Clear it even after an error. */
bool profile_load(struct profile *profile, const char *path, GError **error);
void profile_clear(struct profile *profile);

/* Gives a test the default that suits the tester, where the user has written no value. */
bool profile_fit(struct profile *profile, int test, const struct tester *tester, GError **error);

/* Changes a setting of a test, in the document too. */
bool profile_set(struct profile *profile, int test, const char *key, double value, GError **error);

/* The number that the user gave a test's setting; NaN if it is still the built-in one. */
double profile_changed_number(const struct profile *profile, const char *test, const char *key);

/* The index of a test, or -1. `place` is for the error. */
int test_named(const char *name, const char *place, GError **error);
