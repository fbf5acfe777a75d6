/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/status_lines.h"

#include <stdatomic.h>
#include <stdio.h>

#include <glib.h>

static atomic_uint lines_shown;

static GString *erasure(void)
{
	unsigned count = atomic_exchange(&lines_shown, 0);
	GString *codes = g_string_new(count ? "\r\033[K" : "");

	for (unsigned line = 1; line < count; line++)
		g_string_append(codes, "\033[A\033[K");
	return codes;
}

void status_lines_show(const char *text)
{
	g_autoptr(GString) output = erasure();
	unsigned count = 1;

	for (const char *at = text; *at; at++)
		count += *at == '\n';
	/* In one write, so that the terminal does not flicker. */
	fputs(g_string_append(output, text)->str, stderr);
	atomic_store(&lines_shown, count);
}

void status_lines_erase(void)
{
	g_autoptr(GString) codes = erasure();

	fputs(codes->str, stderr);
}
