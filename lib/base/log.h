/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One line on standard error, after "rocemu: ". Names in it cannot drive the terminal. */

#include <glib.h>

void log_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

#define log_warning(...) log_note("warning: " __VA_ARGS__)
