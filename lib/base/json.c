/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define QUOTED_CHARS 60 /* of a user's text, in a message */
#define LISTED_WORDS 24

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
	return true;
}

json_t *json_read_text(const char *text, size_t length, GError **error)
{
	size_t mark = strlen(BYTE_ORDER_MARK);
	json_error_t fault;

	if (length > JSON_MAX_BYTES) {
		input_error(error, "longer than the limit of %d MiB", JSON_MAX_BYTES >> 20);
		return NULL;
	}
	if (length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
		text += mark;
		length -= mark;
	}
	if (!check_shape(text, length, error))
		return NULL;

	json_t *document = json_loadb(length ? text : "", length, JSON_REJECT_DUPLICATES, &fault);

	if (!document) {
		g_autofree char *cause = excerpt(fault.text, sizeof(fault.text));
		bool encoding = json_error_code(&fault) == json_error_invalid_utf8;

		input_error(error, "line %d, column %d: %s%s", fault.line, fault.column, cause,
		            encoding ? "; save it as UTF-8" : "");
	}
	return document;
}

/* Stops just past the limit, since a pipe or a device need never end. Returns an errno. */
static int read_bounded(const char *path, GString *text)
{
	FILE *file = fopen(path, "rbe");
	char block[16384];

	if (!file)
		return errno;
	while (text->len <= JSON_MAX_BYTES && !feof(file) && !ferror(file))
		g_string_append_len(text, block, (gssize)fread(block, 1, sizeof(block), file));

	int fault = ferror(file) ? errno : 0;

	fclose(file);
	return fault;
}

json_t *json_read_file(const char *path, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	int fault = read_bounded(path, text);
	json_t *document = NULL;

	if (fault)
		input_error(error, "%s", g_strerror(fault));
	else
		document = json_read_text(text->str, text->len, error);
	if (!document)
		g_prefix_error(error, "%s: ", path);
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
	return *text && !*end && !text[strspn(text, "0123456789+-.eE")] && isfinite(*number);
}

bool json_to_u64(const json_t *value, uint64_t *number)
{
	double real;

	if (json_is_integer(value)) {
		*number = (uint64_t)json_integer_value(value);
		return json_integer_value(value) >= 0;
	}
	if (json_is_string(value) &&
	    g_ascii_string_to_unsigned(json_string_value(value), 10, 0, UINT64_MAX, number, NULL))
		return true;
	/* From 2^53 on, a real number may not be the one that was written. */
	if (!json_to_real(value, &real) || real < 0 || real >= 0x1p53 || real != floor(real))
		return false;
	*number = (uint64_t)real;
	return true;
}

char *excerpt(const char *text, size_t max_chars)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *out = g_string_new(NULL);

	for (text = valid; *text && max_chars; text = g_utf8_next_char(text), max_chars--) {
		gunichar c = g_utf8_get_char(text);

		if (g_unichar_iscntrl(c))
			g_string_append_printf(out, "\\u%04x", c);
		else
			g_string_append_unichar(out, c);
	}
	return g_string_free(g_string_append(out, *text ? "..." : ""), false);
}

static const char *place(const char *path)
{
	return *path ? path : "top level";
}

bool json_mismatch(const json_t *value, const char *path, const char *expected, GError **error)
{
	if (json_is_object(value) || json_is_array(value))
		return input_error(error, "%s: must be %s, not %s", place(path), expected,
		                   json_is_object(value) ? "an object" : "a list");

	g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	g_autofree char *shown = excerpt(text ? text : "nothing", QUOTED_CHARS);

	return input_error(error, "%s: must be %s, not %s", place(path), expected, shown);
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

bool json_unknown(const char *path, const char *kind, const char *word, const char *const *known,
                  GError **error)
{
	const char *nearest = nearest_word(word, known);
	g_autofree char *shown = excerpt(word, QUOTED_CHARS);
	g_autoptr(GString) hint = g_string_new(NULL);

	if (nearest)
		g_string_printf(hint, "; did you mean \"%s\"?", nearest);
	for (size_t i = 0; !nearest && known[i] && i <= LISTED_WORDS; i++)
		g_string_append_printf(hint, "%s%s", i ? ", " : "; expected one of ",
		                       i < LISTED_WORDS ? known[i] : "...");
	return input_error(error, "%s: unknown %s \"%s\"%s", place(path), kind, shown, hint->str);
}

static bool read_whole(const json_t *value, const char *path, const struct json_field *field,
                       void *member, GError **error)
{
	uint64_t type_max = field->type == FIELD_U32 ? UINT32_MAX : UINT64_MAX;
	uint64_t max =
		field->max && field->max < (double)type_max ? (uint64_t)field->max : type_max;
	uint64_t number;

	if (!json_to_u64(value, &number) || (double)number < field->min || number > max) {
		g_autofree char *expected = g_strdup_printf(
			"a whole number from %.0f to %" G_GUINT64_FORMAT, field->min, max);

		return json_mismatch(value, path, expected, error);
	}
	if (field->type == FIELD_U32)
		*(uint32_t *)member = (uint32_t)number;
	else
		*(uint64_t *)member = number;
	return true;
}

static bool read_real(const json_t *value, const char *path, const struct json_field *field,
                      double *member, GError **error)
{
	double number;

	if (!json_to_real(value, &number) || number < field->min ||
	    (field->max && number > field->max)) {
		g_autofree char *expected =
			field->max
				? g_strdup_printf("a number from %g to %g", field->min, field->max)
				: g_strdup_printf("a number of at least %g", field->min);

		return json_mismatch(value, path, expected, error);
	}
	*member = number;
	return true;
}

static bool read_choice(const json_t *value, const char *path, const char *const *choices,
                        int *member, GError **error)
{
	if (!json_is_string(value))
		return json_mismatch(value, path, "a string", error);
	for (int i = 0; choices[i]; i++) {
		if (strcmp(choices[i], json_string_value(value)) == 0) {
			*member = i;
			return true;
		}
	}
	return json_unknown(path, "value", json_string_value(value), choices, error);
}

static bool read_field(json_t *value, const char *path, const struct json_field *field,
                       void *member, GError **error)
{
	switch (field->type) {
	case FIELD_BOOL:
		*(bool *)member = json_is_true(value);
		return json_is_boolean(value) || json_mismatch(value, path, "true or false", error);
	case FIELD_U32:
	case FIELD_U64:
		return read_whole(value, path, field, member, error);
	case FIELD_REAL:
		return read_real(value, path, field, member, error);
	case FIELD_TEXT:
		*(const char **)member = json_string_value(value);
		return json_is_string(value) || json_mismatch(value, path, "a string", error);
	case FIELD_CHOICE:
		return read_choice(value, path, field->choices, member, error);
	case FIELD_JSON:
		*(json_t **)member = value;
		break;
	}
	return true;
}

static bool check_keys(json_t *object, const char *path, const struct json_field *fields,
                       GError **error)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new();
	const char *key;
	json_t *value;

	for (; fields->key; fields++)
		g_ptr_array_add(known, (char *)fields->key);
	g_ptr_array_add(known, NULL);
	json_object_foreach (object, key, value) {
		if (!g_strv_contains((const char **)known->pdata, key))
			return json_unknown(path, "key", key, (const char **)known->pdata, error);
	}
	return true;
}

bool json_read_fields(json_t *object, const char *path, const struct json_field *fields,
                      void *target, GError **error)
{
	if (!json_is_object(object))
		return json_mismatch(object, path, "an object", error);
	if (!check_keys(object, path, fields, error))
		return false;
	for (const struct json_field *field = fields; field->key; field++) {
		json_t *value = json_object_get(object, field->key);
		g_autofree char *inner = g_strconcat(path, *path ? "." : "", field->key, NULL);

		if (!value && field->required)
			return input_error(error, "%s: is required", inner);
		if (value &&
		    !read_field(value, inner, field, (char *)target + field->offset, error))
			return false;
	}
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
