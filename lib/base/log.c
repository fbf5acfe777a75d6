/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/log.h"

#include <stdio.h>

#include "base/status_lines.h"
#include "base/text.h"

void log_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	g_autofree char *message = g_strdup_vprintf(format, args);
	g_autofree char *line = excerpt(message, SIZE_MAX);

	va_end(args);
	status_lines_erase();
	fprintf(stderr, "rocemu: %s\n", line);
}
