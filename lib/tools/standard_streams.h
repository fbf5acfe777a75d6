/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Whatever has become of standard input, output and error, a command's files are written whole. */

#include "base/error.h"

/* Before any file is opened. A write that cannot be done then fails, and ends no process. */
void standard_streams_guard(void);

/* Fails if output was lost, unless its reader had only stopped reading, as `head` does. */
bool standard_output_flush(GError **error);
