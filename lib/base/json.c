/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/json.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"

#define DECIMAL_CHARS "0123456789+-.eE"
#define HEX_CHARS "0123456789+-xXabcdefABCDEF"

#define NUL_IN_STRING "a string cannot hold the character NUL (\\u0000)"

#define BYTES_PER_VALUE 256 /* an object's, which is the most */
#define MANY_VALUES 10000

/* A tree takes up to 100 times the memory of its text, so it is measured before it is built. */
static bool check_shape(const char *text, size_t length, GError **error)
{
	unsigned line = 1, values = 1;
	int depth = 0;
	bool quoted = false;

	for (size_t i = 0; i < length; i++) {
		char c = text[i];

		line += c == '\n';
		if (c == '"')
			quoted = !quoted;
		if (quoted) {
			i += c == '\\';
			continue;
		}
		depth += (c == '{' || c == '[') - (c == '}' || c == ']');
		values += c == '{' || c == '[' || c == ',';
		if (depth > JSON_MAX_DEPTH)
			return input_error(error, "line %u: nested deeper than the limit of %d",
			                   line, JSON_MAX_DEPTH);
		if (values > JSON_MAX_VALUES)
			return input_error(error, "line %u: more values than the limit of %d", line,
			                   JSON_MAX_VALUES);
	}
	return values < MANY_VALUES ||
	       memory_check("reading the document", (uint64_t)values * BYTES_PER_VALUE, error);
}

bool json_check_length(size_t length, GError **error)
{
	return length <= JSON_MAX_BYTES ||
	       input_error(error, "longer than the limit of %d MiB", JSON_MAX_BYTES >> 20);
}

/* For what people write, and JSON forbids. jansson has stopped after the token at fault. */
static const char *remedy_for(const json_error_t *fault, const char *text, size_t length)
{
	size_t end = MIN((size_t)fault->position, length), before = end - (end > 0);
	char last = end ? text[end - 1] : '\0';

	if (json_error_code(fault) == json_error_invalid_utf8 || memchr(text, '\0', MIN(length, 2)))
		return "; save it as UTF-8";
	if (!length)
		return "; the document is empty";
	if (g_str_has_suffix(fault->text, "near '/'") || g_str_has_suffix(fault->text, "near '#'"))
		return "; JSON has no comments: remove this one, or write a .yaml file, with # "
		       "comments";
	while (before && g_ascii_isspace(text[before - 1]))
		before--;
	if ((last == '}' || last == ']') && before && text[before - 1] == ',')
		return "; JSON allows no comma after the last item";
	if ((g_str_has_suffix(fault->text, "near '0'") && end < length &&
	     g_ascii_isdigit(text[end])) ||
	    strstr(fault->text, "expected near 'x"))
		return "; put a number such as 010 or 0x68 in quotes";
	if (g_str_has_prefix(fault->text, "'[' or '{' expected") && g_ascii_isalpha(last))
		return "; if this is YAML, end the file's name with .yaml";
	return "";
}

json_t *json_read_text(const char *text, size_t length, GError **error)
{
	size_t mark = strlen(BYTE_ORDER_MARK);
	json_error_t fault;

	if (!json_check_length(length, error))
		return NULL;
	if (length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
		text += mark;
		length -= mark;
	}
	if (!check_shape(text, length, error))
		return NULL;

	json_t *document = json_loadb(length ? text : "", length, JSON_REJECT_DUPLICATES, &fault);

	if (!document) {
		/* jansson's words for this fault name a flag of its own API. */
		g_autofree char *cause = json_error_code(&fault) == json_error_null_character
		                                 ? g_strdup(NUL_IN_STRING)
		                                 : excerpt(fault.text, sizeof(fault.text));

		input_error(error, "line %d, column %d: %s%s", fault.line, fault.column, cause,
		            remedy_for(&fault, length ? text : "", length));
	}
	return document;
}

bool json_to_real(const json_t *value, double *number)
{
	const char *text = json_string_value(value);
	char *end;

	if (!text) {
		*number = json_number_value(value);
		return json_is_number(value);
	}
	*number = g_ascii_strtod(text, &end);
	return *text && !*end &&
	       !text[strspn(text, number_base(text) == 16 ? HEX_CHARS : DECIMAL_CHARS)] &&
	       isfinite(*number);
}

bool json_to_u64(const json_t *value, uint64_t *number)
{
	double real;

	if (json_is_integer(value)) {
		*number = (uint64_t)json_integer_value(value);
		return json_integer_value(value) >= 0;
	}
	if (json_is_string(value) && unsigned_parse(json_string_value(value), UINT64_MAX, number))
		return true;
	/* From 2^53 on, a real number may not be the one that was written. */
	if (!json_to_real(value, &real) || real < 0 || real >= 0x1p53 || real != floor(real))
		return false;
	*number = (uint64_t)real;
	return true;
}

json_t *json_texts(const GPtrArray *strings)
{
	json_t *array = json_array();

	for (guint i = 0; i < strings->len; i++) {
		g_autofree char *text = g_utf8_make_valid(strings->pdata[i], -1);

		json_array_append_new(array, json_string(text));
	}
	return array;
}
