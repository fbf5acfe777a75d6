/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/csv_text.h"

#include <string.h>

void csv_print_text(const char *text, FILE *out)
{
	const char *start = text + strspn(text, " ");

	fputs(*start && strchr("=+-@\t\r\n", *start) ? "\"'" : "\"", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputc('"', out);
}
