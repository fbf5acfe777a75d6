/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* JSON in tests is written with single quotes. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/json.h"

G_GNUC_PRINTF(1, 2) static inline json_t *parse(const char *format, ...)
{
	g_autoptr(GError) error = NULL;
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdelimit(g_strdup_vprintf(format, args), "'", '"');
	va_end(args);

	json_t *json = json_read_text(text, strlen(text), &error);

	if (!json)
		fail_msg("%s", error->message);
	return json;
}

static inline void assert_says(GError **error, const char *words)
{
	assert_non_null(*error);
	if (!strstr((*error)->message, words))
		fail_msg("expected \"%s\" in: %s", words, (*error)->message);
	g_clear_error(error);
}
