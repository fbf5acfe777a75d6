/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading an object by a table of its fields, and saying what is wrong with a value. */
#include <string.h>

#include "base/json.h"

#define LISTED_WORDS 24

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

char *json_to_text(const json_t *value, const char *path, GError **error)
{
	if (json_is_string(value))
		return g_strdup(json_string_value(value));
	if (json_is_integer(value))
		return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	json_mismatch(value, path,
	              json_is_real(value) || json_is_boolean(value) ? "a string, in quotes"
	                                                            : "a string",
	              error);
	return NULL;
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

static uint64_t whole_max(const struct json_field *field)
{
	uint64_t type_max = field->type == FIELD_U32 ? UINT32_MAX : UINT64_MAX;

	return field->max && field->max < (double)type_max ? (uint64_t)field->max : type_max;
}

char *json_field_range(const struct json_field *field)
{
	if (field->type == FIELD_SET)
		return g_strdup(field->takes);
	if (field->type != FIELD_REAL)
		return g_strdup_printf("a whole number from %.0f to %" G_GUINT64_FORMAT, field->min,
		                       whole_max(field));
	if (field->max)
		return g_strdup_printf("a number from %.15g to %.15g", field->min, field->max);
	return g_strdup_printf("a number of at least %.15g", field->min);
}

static bool out_of_range(const json_t *value, const char *path, const struct json_field *field,
                         GError **error)
{
	g_autofree char *expected = json_field_range(field);

	return json_mismatch(value, path, expected, error);
}

static bool read_whole(const json_t *value, const char *path, const struct json_field *field,
                       void *member, GError **error)
{
	uint64_t number;

	if (!json_to_u64(value, &number) || (double)number < field->min ||
	    number > whole_max(field))
		return out_of_range(value, path, field, error);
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
	    (field->max && number > field->max))
		return out_of_range(value, path, field, error);
	*member = number;
	return true;
}

static bool read_set(const json_t *list, const char *path, const struct json_field *field,
                     uint64_t *member, GError **error)
{
	if (!json_is_array(list))
		return out_of_range(list, path, field, error);
	*member = 0;
	for (size_t i = 0; i < json_array_size(list); i++) {
		uint64_t number = 0;

		if (!read_whole(json_array_get(list, i), path, field, &number, error))
			return false;
		*member |= UINT64_C(1) << number;
	}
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

/* The document keeps the text, so a number in it is replaced. */
static bool read_text(json_t *object, const char *key, const char *path, const char **member,
                      GError **error)
{
	json_t *value = json_object_get(object, key);
	g_autofree char *text = json_to_text(value, path, error);

	if (text && !json_is_string(value))
		json_object_set_new(object, key, json_string(text));
	*member = json_string_value(json_object_get(object, key));
	return text;
}

static bool read_field(json_t *object, const char *path, const struct json_field *field,
                       void *member, GError **error)
{
	json_t *value = json_object_get(object, field->key);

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
		return read_text(object, field->key, path, member, error);
	case FIELD_CHOICE:
		return read_choice(value, path, field->choices, member, error);
	case FIELD_SET:
		return read_set(value, path, field, member, error);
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

static void store_defaults(const struct json_field *fields, void *target)
{
	for (const struct json_field *field = fields; field->key; field++) {
		if (!field->initial)
			continue;

		g_autoptr(json_t) object =
			json_pack("{so}", field->key,
		                  field->type == FIELD_CHOICE
		                          ? json_string(field->initial)
		                          : json_loads(field->initial, JSON_DECODE_ANY, NULL));

		g_assert(field->type != FIELD_TEXT && field->type != FIELD_JSON);
		if (!read_field(object, "", field, (char *)target + field->offset, NULL))
			g_error("%s refuses its own default", field->key);
	}
}

bool json_read_fields(json_t *object, const char *path, const struct json_field *fields,
                      void *target, GError **error)
{
	if (!json_is_object(object))
		return json_mismatch(object, path, "an object", error);
	if (!check_keys(object, path, fields, error))
		return false;
	store_defaults(fields, target);
	for (const struct json_field *field = fields; field->key; field++) {
		json_t *value = json_object_get(object, field->key);
		g_autofree char *inner = g_strconcat(path, *path ? "." : "", field->key, NULL);

		if (!value && field->required)
			return input_error(error, "%s: is required", inner);
		if (value &&
		    !read_field(object, inner, field, (char *)target + field->offset, error))
			return false;
	}
	return true;
}

bool json_read_optional(json_t *object, const char *path, const struct json_field *fields,
                        void *target, GError **error)
{
	if (object)
		return json_read_fields(object, path, fields, target, error);
	store_defaults(fields, target);
	return true;
}

bool json_read_feature(json_t *value, const char *path, const struct json_field *fields,
                       void *target, GError **error)
{
	if (value && !json_is_boolean(value) && !json_is_object(value))
		return json_mismatch(value, path, "an object, true or false", error);
	return json_read_optional(json_is_object(value) ? value : NULL, path, fields, target,
	                          error);
}
