/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A program of the user's, which runs without a shell and under a time limit. */

#include "base/error.h"
#include "base/time.h"

#define HOOK_MAX_OUTPUT_BYTES (8 << 20)

struct hook {
	const char *flag; /* that named it */
	char **words;     /* NULL if the user named none */
	time_ps time_limit;
};

/* Splits `line`, which may be NULL, at spaces outside quotes. Refuses a missing program. */
bool hook_init(struct hook *hook, const char *flag, const char *line, time_ps time_limit,
               GError **error);
void hook_clear(struct hook *hook);

struct hook_call {
	const char *argument;         /* after the user's words; or NULL */
	const char *test, *phase;     /* for its environment */
	bool (*is_interrupted)(void); /* or NULL, to let it finish */
};

/* Returns its standard output. Errors leave its arguments out, as they may hold a password. */
GString *hook_run(const struct hook *hook, const struct hook_call *call, GError **error);
