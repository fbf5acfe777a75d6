/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/qualify/options.h"

/* A new string: the command line that runs one test again, with the same seeds. */
char *repeat_command(const struct qualify_options *options, const char *test, uint32_t ports);
