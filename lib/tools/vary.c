/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/vary.h"

#include "report/output.h"
#include "tools/run_request.h"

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

static void value_clear(void *element)
{
	struct vary_value *value = element;

	json_decref(value->json);
	g_free(value->text);
}

static char *text_of(const json_t *json)
{
	char *dumped = json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT | OUTPUT_JSON_FLAGS);
	char *text = g_strdup(json_string_value(json) ?: dumped);

	free(dumped);
	return text;
}

static bool parse_values(const char *text, struct vary *vary, GError **error)
{
	do {
		size_t length = value_length(text);
		json_t *json = json_loadb(text, length, JSON_DECODE_ANY, NULL)
		                       ?: json_stringn(text, length);
		struct vary_value value = {json, text_of(json)};

		g_array_append_val(vary->values, value);
		if (!json || !length)
			return input_error(error, "--vary %s: a value is empty, or is not UTF-8",
			                   vary->name);
		text += length;
	} while (*text++);
	return true;
}

/* No flag takes a list, so `ports=[...]` means the config's ports and not --ports. */
static bool names_flag(struct vary *vary, const struct flag *source_flags)
{
	vary->target = VARY_RUN_FLAG;
	if (flags_find(variable_run_flags, vary->name, &vary->flag))
		return true;
	vary->target = VARY_SOURCE_FLAG;
	return source_flags && flags_find(source_flags, vary->name, &vary->flag) &&
	       !json_is_array(g_array_index(vary->values, struct vary_value, 0).json);
}

static bool parse_path(struct vary *vary, GError **error)
{
	static const char *const testbed_keys[] = {"testbed", "fabric", "nic", NULL};
	g_autoptr(GString) path = g_string_new(vary->name);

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

bool vary_parse(const char *text, const struct flag *source_flags, struct vary *vary,
                GError **error)
{
	const char *equals = strchr(text, '=');

	*vary = (struct vary){.values = g_array_new(false, false, sizeof(struct vary_value))};
	g_array_set_clear_func(vary->values, value_clear);
	if (!equals)
		return input_error(error, "--vary: \"%s\" is not PATH=a,b,c", text);
	vary->name = g_strndup(text, (size_t)(equals - text));
	return parse_values(equals + 1, vary, error) &&
	       (names_flag(vary, source_flags) || parse_path(vary, error));
}

void vary_clear(struct vary *vary)
{
	g_free(vary->name);
	g_strfreev(vary->steps);
	g_array_unref(vary->values);
}

static bool set_within(json_t *parent, char **step, const json_t *value, GError **error);

static bool set_items(json_t *list, char **step, const json_t *value, GError **error)
{
	guint64 first = 0, size = json_array_size(list);
	bool all = strcmp(*step, "*") == 0;

	if (!size || (!all && !g_ascii_string_to_unsigned(*step, 10, 0, size - 1, &first, NULL)))
		return input_error(error, "a list of %zu has no item \"%s\"", json_array_size(list),
		                   *step);
	for (size_t i = first; i < (all ? size : first + 1); i++) {
		if (!step[1])
			json_array_set_new(list, i, json_deep_copy(value));
		else if (!set_within(json_array_get(list, i), step + 1, value, error))
			return false;
	}
	return true;
}

static bool set_within(json_t *parent, char **step, const json_t *value, GError **error)
{
	if (json_is_array(parent))
		return set_items(parent, step, value, error);
	if (!json_is_object(parent))
		return input_error(error, "what comes before \"%s\" is a single value", *step);
	if (**step == '*' || g_ascii_isdigit(**step))
		return input_error(error, "what comes before \"%s\" is not a list", *step);
	if (!step[1] || !json_object_get(parent, *step))
		json_object_set_new(parent, *step, step[1] ? json_object() : json_deep_copy(value));
	return !step[1] || set_within(json_object_get(parent, *step), step + 1, value, error);
}

bool vary_set(const struct vary *vary, const struct vary_value *value, void *subject,
              GError **error)
{
	return vary->steps ? set_within(subject, vary->steps, value->json, error)
	                   : flag_set(&vary->flag, value->text, subject, error);
}
