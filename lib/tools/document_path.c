/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/document_path.h"

#include <string.h>

#include "base/units.h"

#define MAX_STEPS 32

bool document_path_parse(const char *text, struct document_path *path, GError **error)
{
	static const char *const testbed_keys[] = {"testbed", "fabric", "nic", NULL};
	g_autoptr(GString) dotted = g_string_new(text);

	g_string_replace(dotted, "[", ".[", 0);
	g_string_replace(dotted, "]", "", 0);

	g_auto(GStrv) steps = g_strsplit(dotted->str, ".", -1);
	const char *first = steps[0] ?: "";
	bool names_document = g_str_equal(first, "config") || g_str_equal(first, "testbed");

	*path = (struct document_path){
		.document =
			g_strv_contains(testbed_keys, first) ? DOCUMENT_TESTBED : DOCUMENT_CONFIG,
		.steps = g_strdupv(steps + names_document),
	};

	guint count = g_strv_length(path->steps);

	for (guint i = 0; i < MIN(count, MAX_STEPS); i++) {
		if (*path->steps[i] == '[') {
			path->bracketed |= 1U << i;
			memmove(path->steps[i], path->steps[i] + 1, strlen(path->steps[i]));
		}
	}
	if (!count || count > MAX_STEPS || g_strv_contains((const char *const *)path->steps, ""))
		return input_error(error, "\"%s\" is not a path such as testbed.fabric.loss", text);
	return true;
}

void document_path_clear(struct document_path *path)
{
	g_clear_pointer(&path->steps, g_strfreev);
}

bool document_path_covers(const struct document_path *path, const struct document_path *other)
{
	for (size_t i = 0; path->steps[i]; i++)
		if (!other->steps[i] || (!g_str_equal(path->steps[i], "*") &&
		                         !g_str_equal(path->steps[i], other->steps[i])))
			return false;
	return path->document == other->document;
}

bool document_path_is_cc(const struct document_path *path)
{
	return path->document == DOCUMENT_TESTBED &&
	       g_strv_equal((const char *const *)path->steps, (const char *[]){"nic", "cc", NULL});
}

static bool set_within(json_t *parent, const struct document_path *path, unsigned depth,
                       const json_t *value, GError **error);

static bool set_items(json_t *list, const struct document_path *path, unsigned depth,
                      const json_t *value, GError **error)
{
	const char *step = path->steps[depth];
	uint64_t first = 0, size = json_array_size(list);
	bool all = g_str_equal(step, "*");

	if (!size || (!all && !unsigned_parse(step, size - 1, &first)))
		return input_error(error,
		                   "the list has no item \"%s\": its length is %zu, and items are "
		                   "numbered from 0",
		                   step, json_array_size(list));
	for (size_t i = first; i < (all ? size : first + 1); i++) {
		if (!path->steps[depth + 1])
			json_array_set_new(list, i, json_deep_copy(value));
		else if (!set_within(json_array_get(list, i), path, depth + 1, value, error))
			return false;
	}
	return true;
}

static bool set_within(json_t *parent, const struct document_path *path, unsigned depth,
                       const json_t *value, GError **error)
{
	const char *step = path->steps[depth];

	if (json_is_array(parent))
		return set_items(parent, path, depth, value, error);
	if (!json_is_object(parent))
		return input_error(error,
		                   "the path before \"%s\" leads to a single value, which has no "
		                   "keys or items",
		                   step);
	if (*step == '*' || path->bracketed >> depth & 1)
		return input_error(error, "there is no list before \"%s\"; set the whole list",
		                   step);
	if (path->steps[depth + 1]) {
		json_t *child = json_object_get(parent, step);

		if (!child || json_is_null(child))
			json_object_set_new(parent, step, json_object());
		return set_within(json_object_get(parent, step), path, depth + 1, value, error);
	}
	/* A misspelt key keeps its null, and so is refused when the document is read. */
	if (!json_is_null(value) || json_object_del(parent, step) != 0)
		json_object_set_new(parent, step, json_deep_copy(value));
	return true;
}

bool document_path_set(const struct document_path *path, json_t *document, const json_t *value,
                       GError **error)
{
	return set_within(document, path, 0, value, error);
}

json_t *document_value_parse(const char *text, size_t length, GError **error)
{
	if (length && strchr("[{", *text))
		return json_read_text(text, length, NULL) ?: json_read_yaml(text, length, error);

	json_t *value = json_loadb(text, length, JSON_DECODE_ANY, NULL);

	if (!value && length)
		value = json_stringn(text, length);
	if (!value)
		input_error(error, "a value is empty, or is not UTF-8");
	return value;
}
