/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdio.h>

#include "tools/cli/command.h"

/*
 * For shell completion. `words` are those after the program's name, up to the one at the cursor,
 * which may be empty. Prints what that word may become, one on a line, or nothing if it is a path.
 */
void complete_command_line(const GSList *commands, char **words, FILE *out);
