/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/log.h"

#include <stdio.h>

#include "base/status_lines.h"
#include "base/text.h"

void log_note(const char *format, ...)
{
	g_autofree char *message = NULL;

	FORMATTED(message, format);

	g_autofree char *line = excerpt(message, SIZE_MAX);

	status_lines_erase();
	fprintf(stderr, "rocemu: %s\n", line);
}
