/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/text.h"

#include <string.h>

#define ZERO_WIDTH_NON_JOINER 0x200c
#define ZERO_WIDTH_JOINER 0x200d

void texts_add_once(GPtrArray *texts, const char *format, ...)
{
	g_autofree char *text = NULL;

	FORMATTED(text, format);
	if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
		g_ptr_array_add(texts, g_steal_pointer(&text));
}

bool is_control_character(uint32_t character)
{
	switch (g_unichar_type(character)) {
	case G_UNICODE_CONTROL:
	case G_UNICODE_LINE_SEPARATOR:
	case G_UNICODE_PARAGRAPH_SEPARATOR:
		return true;
	case G_UNICODE_FORMAT:
		/* This type has all that change the direction. These two only affect spelling. */
		return character != ZERO_WIDTH_NON_JOINER && character != ZERO_WIDTH_JOINER;
	default:
		return character == 0xfffe || character == 0xffff; /* XML cannot hold these two */
	}
}

char *excerpt(const char *text, size_t max_chars)
{
	g_autofree char *valid = g_utf8_make_valid(text ?: "", -1);
	GString *out = g_string_new(NULL);

	for (text = valid; *text && max_chars; text = g_utf8_next_char(text), max_chars--) {
		gunichar c = g_utf8_get_char(text);

		if (is_control_character(c))
			g_string_append_printf(out, c > UINT16_MAX ? "\\U%08x" : "\\u%04x", c);
		else
			g_string_append_unichar(out, c);
	}
	return g_string_free(g_string_append(out, *text ? "..." : ""), false);
}

/* Levenshtein's distance, blind to case. `a` has at most QUOTED_CHARS bytes. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[QUOTED_CHARS + 1], length = strlen(a);

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *b; b++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replace =
				diagonal + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(*b));

			diagonal = row[i];
			row[i] = MIN(replace, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

const char *nearest_word(const char *word, const char *const *candidates)
{
	size_t length = strlen(word), best = 2 + length / 5;
	const char *nearest = NULL;

	for (; length <= QUOTED_CHARS && *candidates; candidates++) {
		size_t distance = edit_distance(word, *candidates);

		if (distance < best) {
			best = distance;
			nearest = *candidates;
		}
	}
	return nearest;
}

char *shell_word(const char *text)
{
	const char *plain = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./:=,";

	return *text && !text[strspn(text, plain)] ? g_strdup(text) : g_shell_quote(text);
}
