/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdio.h>

#include "tools/cli/command.h"

/*
 * For shell completion. `words` are those after the program's name, up to the one at the cursor,
 * which may be empty, as Bash splits them. Prints what that word may become, one on a line. With
 * none, it prints nothing if the word may be a path, and otherwise an empty line.
 */
void complete_command_line(const GSList *commands, char **words, FILE *out);
