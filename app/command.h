/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/error.h"

enum exit_status {
	EXIT_OK = 0,
	EXIT_FAILED = ERROR_RUN,
	EXIT_BAD_INPUT = ERROR_INPUT,
	EXIT_INCONCLUSIVE = 3,
	EXIT_INTERRUPTED = 130,
};

struct command {
	const char *name;
	const char *summary;
	/* argv[0] is the command's name. An `error` is reported, and decides the exit status. */
	enum exit_status (*run)(int argc, char **argv, GError **error);
};

void command_register(const struct command *command);

#define COMMAND(name, summary, run)                                         \
	__attribute__((constructor)) static void register_command(void)     \
	{                                                                   \
		static const struct command command = {name, summary, run}; \
		command_register(&command);                                 \
	}                                                                   \
	struct command

/*
 * Parse the options of the NULL-ended `groups`, which are left out of argv. `operands` is for the
 * usage line; between `least` and `most` of them must remain, from argv[1] on.
 */
bool command_parse(int *argc, char ***argv, const char *operands, int least, int most,
                   const GOptionEntry *const *groups, GError **error);
