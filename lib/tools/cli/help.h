/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The declarations of commands and their flags, for people to read. */

#include <stdio.h>

#include "tools/cli/command.h"

/* `rocemu --help` and `rocemu COMMAND --help`. */
void help_print_commands(const GSList *commands, FILE *out);
void help_print_command(const struct command *command, FILE *out);

/* Every command's help as reStructuredText. The reference states a shared option only once. */
void help_print_man_page(const GSList *commands, FILE *out);
void help_print_reference(const GSList *commands, FILE *out);
