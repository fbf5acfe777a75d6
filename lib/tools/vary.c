/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/vary.h"

#include "report/output.h"
#include "tools/run_request.h"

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
		json_t *json = document_value_parse(text, length, error);

		if (!json) {
			g_prefix_error(error, "--vary %s: ", vary->name);
			return false;
		}

		struct vary_value value = {json, text_of(json)};

		g_array_append_val(vary->values, value);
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
	if (!document_path_parse(vary->name, &vary->path, error)) {
		g_prefix_error(error, "--vary: ");
		return false;
	}
	vary->target = vary->path.document == DOCUMENT_TESTBED ? VARY_TESTBED : VARY_CONFIG;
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
	document_path_clear(&vary->path);
	g_array_unref(vary->values);
}

bool vary_set(const struct vary *vary, const struct vary_value *value, void *subject,
              GError **error)
{
	return vary->path.steps ? document_path_set(&vary->path, subject, value->json, error)
	                        : flag_set(&vary->flag, value->text, subject, error);
}
