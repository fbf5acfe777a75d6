/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/word_lines.h"

#include "base/json.h"

#define BLANKS " \t\v\f"
#define NO_BREAK_SPACE "\xc2\xa0" /* as in a table that was copied from a page */

bool word_lines_init(struct word_lines *lines, const char *text, size_t length, GError **error)
{
	*lines = (struct word_lines){.text = g_strndup(text, length), .words = g_ptr_array_new()};
	lines->rest = lines->text;
	if (strlen(lines->text) < length)
		return input_error(error,
		                   "has a zero byte, as UTF-16 and compressed files do; save "
		                   "it as plain UTF-8 text");
	if (g_str_has_prefix(lines->rest, BYTE_ORDER_MARK))
		lines->rest += strlen(BYTE_ORDER_MARK);
	for (char *space = lines->rest; (space = strstr(space, NO_BREAK_SPACE));)
		memset(space, ' ', strlen(NO_BREAK_SPACE));
	return true;
}

void word_lines_clear(struct word_lines *lines)
{
	g_free(lines->text);
	g_ptr_array_unref(lines->words);
}

bool word_lines_next(struct word_lines *lines)
{
	g_ptr_array_set_size(lines->words, 0);
	while (*lines->rest && !lines->words->len) {
		char *line = lines->rest, *end = line + strcspn(line, "\r\n"), *after = NULL;

		lines->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		lines->number++;
		line[strcspn(line, "#\r\n")] = '\0';
		for (char *word = strtok_r(line, BLANKS, &after); word;
		     word = strtok_r(NULL, BLANKS, &after))
			g_ptr_array_add(lines->words, word);
	}
	return lines->words->len;
}

bool line_error(const struct word_lines *lines, GError **error, const char *format, ...)
{
	g_autofree char *cause = NULL;

	FORMATTED(cause, format);
	return input_error(error, "line %u: %s", MAX(lines->number, 1), cause);
}

bool word_mismatch(const struct word_lines *lines, unsigned index, GError **error,
                   const char *format, ...)
{
	g_autofree char *rule = NULL, *word = excerpt(word_at(lines, index), MAX_WORD_CHARS);

	FORMATTED(rule, format);
	return line_error(lines, error, "%s, not \"%s\"", rule, word);
}

bool word_to_number(const struct word_lines *lines, unsigned index, const char *what,
                    uint32_t least, uint32_t most, uint32_t *number, GError **error)
{
	guint64 value = 0;

	if (!g_ascii_string_to_unsigned(word_at(lines, index), 10, least, most, &value, NULL))
		return word_mismatch(lines, index, error, "%s must be a whole number from %u to %u",
		                     what, least, most);
	*number = (uint32_t)value;
	return true;
}

bool word_to_real(const struct word_lines *lines, unsigned index, const char *what, double most,
                  double *number, GError **error)
{
	char *end;

	*number = g_ascii_strtod(word_at(lines, index), &end);
	return (!*end && *number >= 0 && *number <= most) ||
	       word_mismatch(lines, index, error, "%s must be a number from 0 to %.0f", what, most);
}
