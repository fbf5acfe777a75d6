/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Users' text in messages. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <glib.h>

#define QUOTED_CHARS 60 /* of a user's text, in a message */

/* In a variadic function: set `text` to a new string of its `format` and arguments. */
#define FORMATTED(text, format)                               \
	do {                                                  \
		va_list arguments;                            \
                                                              \
		va_start(arguments, format);                  \
		(text) = g_strdup_vprintf(format, arguments); \
		va_end(arguments);                            \
	} while (0)

/* Add a new string to a list that frees its items, unless the list has an equal one already. */
void texts_add_once(GPtrArray *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether a character acts on the text around it, or hides in it, and so is shown escaped. */
bool is_control_character(uint32_t character);

/* The text as one line of valid UTF-8, cut short, with control characters escaped. NULL is "". */
char *excerpt(const char *text, size_t max_chars);

/* A new string that a shell reads as the text. It is quoted only if it must be. */
char *shell_word(const char *text);

/* The one of the NULL-ended `candidates` that `word` most likely misspells, or NULL. */
const char *nearest_word(const char *word, const char *const *candidates);

static inline const char *without_0x(const char *text)
{
	return text + (g_ascii_strncasecmp(text, "0x", 2) == 0 ? 2 : 0);
}
