/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/cli/command.h"
#include "tools/shared_flags.h"

void command_register(const struct command *command);

/* `run` is given a structure of `type`, filled in from the command line as `flags` declares. */
#define COMMAND(name, summary, type, flags, run)                                                 \
	__attribute__((constructor)) static void register_command(void)                          \
	{                                                                                        \
		static const struct command command = {name, summary, flags, sizeof(type), run}; \
		command_register(&command);                                                      \
	}                                                                                        \
	struct command
