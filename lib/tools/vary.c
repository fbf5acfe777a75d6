/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/vary.h"

#define MAX_STEPS 32

/* The length of the first value: commas inside brackets, braces and quotes do not end it. */
static size_t value_length(const char *text)
{
	bool quoted = false;
	size_t at = 0;

	for (int depth = 0; text[at] && (text[at] != ',' || quoted || depth > 0); at++) {
		if (text[at] == '"')
			quoted = !quoted;
		else if (quoted)
			at += text[at] == '\\' && text[at + 1];
		else
			depth += !!strchr("[{", text[at]) - !!strchr("]}", text[at]);
	}
	return at;
}

static bool parse_values(const char *text, struct vary *vary, GError **error)
{
	vary->values = json_array();
	do {
		size_t length = value_length(text);
		json_t *value = json_loadb(text, length, JSON_DECODE_ANY, NULL)
		                        ?: json_stringn(text, length);

		if (json_array_append_new(vary->values, value) != 0 || !length)
			return input_error(error, "--vary %s: a value is empty, or is not UTF-8",
			                   vary->name);
		if (vary->target == VARY_SEED &&
		    (!json_is_integer(value) || json_integer_value(value) < 0))
			return input_error(error, "--vary seed: \"%.*s\" is not a whole number",
			                   (int)length, text);
		if (vary->target == VARY_CC && !json_is_string(value))
			return input_error(error, "--vary cc: \"%.*s\" is not a name", (int)length,
			                   text);
		text += length;
	} while (*text++);
	return true;
}

static bool parse_path(struct vary *vary, GError **error)
{
	static const char *const testbed_keys[] = {"testbed", "fabric", "nic", NULL};
	g_autoptr(GString) path = g_string_new(vary->name);

	if (strcmp(vary->name, "seed") == 0 || strcmp(vary->name, "cc") == 0) {
		vary->target = strcmp(vary->name, "seed") == 0 ? VARY_SEED : VARY_CC;
		return true;
	}
	g_string_replace(path, "[", ".", 0);
	g_string_replace(path, "]", "", 0);

	g_auto(GStrv) steps = g_strsplit(path->str, ".", -1);
	const char *first = steps[0] ?: "";
	bool names_document = strcmp(first, "config") == 0 || strcmp(first, "testbed") == 0;

	vary->target = g_strv_contains(testbed_keys, first) ? VARY_TESTBED : VARY_CONFIG;
	vary->steps = g_strdupv(steps + names_document);
	if (!*vary->steps || g_strv_length(vary->steps) > MAX_STEPS ||
	    g_strv_contains((const char *const *)steps, ""))
		return input_error(error,
		                   "--vary: \"%s\" is not a path such as testbed.fabric.loss",
		                   vary->name);
	return true;
}

bool vary_parse(const char *text, struct vary *vary, GError **error)
{
	const char *equals = strchr(text, '=');

	*vary = (struct vary){0};
	if (!equals)
		return input_error(error, "--vary: \"%s\" is not PATH=a,b,c", text);
	vary->name = g_strndup(text, (size_t)(equals - text));
	return parse_path(vary, error) && parse_values(equals + 1, vary, error);
}

void vary_clear(struct vary *vary)
{
	g_free(vary->name);
	g_strfreev(vary->steps);
	json_decref(vary->values);
}

static bool set_within(const struct vary *vary, json_t *parent, char **step, json_t *value,
                       GError **error);

static bool set_items(const struct vary *vary, json_t *list, char **step, json_t *value,
                      GError **error)
{
	guint64 first = 0, size = json_array_size(list);
	bool all = strcmp(*step, "*") == 0;

	if (!size || (!all && !g_ascii_string_to_unsigned(*step, 10, 0, size - 1, &first, NULL)))
		return input_error(error, "--vary %s: a list of %zu has no item \"%s\"", vary->name,
		                   json_array_size(list), *step);
	for (size_t i = first; i < (all ? size : first + 1); i++) {
		if (!step[1])
			json_array_set_new(list, i, json_deep_copy(value));
		else if (!set_within(vary, json_array_get(list, i), step + 1, value, error))
			return false;
	}
	return true;
}

static bool set_within(const struct vary *vary, json_t *parent, char **step, json_t *value,
                       GError **error)
{
	if (json_is_array(parent))
		return set_items(vary, parent, step, value, error);
	if (!json_is_object(parent))
		return input_error(error, "--vary %s: what comes before \"%s\" is a single value",
		                   vary->name, *step);
	if (**step == '*' || g_ascii_isdigit(**step))
		return input_error(error, "--vary %s: what comes before \"%s\" is not a list",
		                   vary->name, *step);
	if (!step[1] || !json_object_get(parent, *step))
		json_object_set_new(parent, *step, step[1] ? json_object() : json_deep_copy(value));
	return !step[1] || set_within(vary, json_object_get(parent, *step), step + 1, value, error);
}

bool vary_set(const struct vary *vary, json_t *document, json_t *value, GError **error)
{
	return set_within(vary, document, vary->steps, value, error);
}
