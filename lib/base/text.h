/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Users' text in messages. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QUOTED_CHARS 60 /* of a user's text, in a message */

/* Whether a character acts on the text around it, or hides in it, and so is shown escaped. */
bool is_control_character(uint32_t character);

/* The text as one line of valid UTF-8, cut short, with control characters escaped. NULL is "". */
char *excerpt(const char *text, size_t max_chars);

/* The one of the NULL-ended `candidates` that `word` most likely misspells, or NULL. */
const char *nearest_word(const char *word, const char *const *candidates);
