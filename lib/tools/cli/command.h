/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A command of the program, and a command line that has been parsed for it. */

#include "tools/cli/flag.h"
#include "tools/exit_status.h"

struct command {
	const char *name;
	const char *summary;
	const struct flag *flags;
	size_t options_size; /* of the structure that the flags describe */
	enum exit_status (*run)(const void *options, GError **error);
};

struct command_line {
	bool asks_for_help; /* if so, `options` is not filled in */
	void *options;
	GPtrArray *texts; /* what the options point to */
};

/* argv[0] is the command's name. Clear the line even if this fails. */
bool command_line_parse(const struct command *command, char **argv, struct command_line *line,
                        GError **error);
void command_line_clear(struct command_line *line);

/* A new string: "rocemu run [OPTION...] CONFIG". */
char *command_usage(const struct command *command);

/* In a list of commands; NULL if there is none. */
const struct command *command_find(const GSList *commands, const char *name);
