/* SPDX-License-Identifier: BSD-3-Clause */
/* A user's file, which is JSON or YAML. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"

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

/* The name tells. A pipe's does not, and there JSON is known by its first bracket or comment. */
static bool is_yaml(const char *path, const char *text)
{
	const char *extension = strrchr(path, '.') ?: "";

	if (!g_ascii_strcasecmp(extension, ".yaml") || !g_ascii_strcasecmp(extension, ".yml"))
		return true;
	return g_ascii_strcasecmp(extension, ".json") &&
	       !strchr("{[/", text[strspn(text, " \t\r\n")]);
}

/* Copying from a web page or a chat leaves these in a file, and parsers do not name them. */
static void mention_pasted_text(const char *text, GError **error)
{
	static const struct {
		const char *text, *name;
	} relics[] = {
		{"```", "a Markdown fence"},
		{"\u00a0", "a no-break space"},
		{"\u201c", "a curly quote"},
	};

	for (size_t i = 0; error && i < G_N_ELEMENTS(relics); i++) {
		const char *found = strstr(text, relics[i].text);
		size_t line = 1;

		if (!found)
			continue;
		for (const char *c = text; c < found; c++)
			line += *c == '\n';

		g_autoptr(GError) cause = g_steal_pointer(error);

		input_error(error, "%s (line %zu has %s)", cause->message, line, relics[i].name);
	}
}

/* Leaves the file's text in `json_text` if it is JSON. */
static json_t *read_document(const char *path, char **json_text, GError **error)
{
	g_autoptr(GString) read = g_string_new(NULL);
	int fault = read_bounded(path, read);
	size_t mark = g_str_has_prefix(read->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	bool yaml = is_yaml(path, read->str + mark);
	json_t *document = NULL;

	if (fault)
		input_error(error, "%s", g_strerror(fault));
	else
		document = (yaml ? json_read_yaml : json_read_text)(read->str, read->len, error);
	if (!document && !fault)
		mention_pasted_text(read->str, error);
	if (!document)
		g_prefix_error(error, "%s: ", path);
	else if (!yaml)
		*json_text = g_string_free(g_string_erase(g_steal_pointer(&read), 0, (gssize)mark),
		                           false);
	return document;
}

json_t *json_read_file_and_text(const char *path, char **text, GError **error)
{
	*text = NULL;

	json_t *document = read_document(path, text, error);

	if (document && !*text)
		*text = json_dumps(document, JSON_COMPACT | JSON_ENCODE_ANY);
	return document;
}

json_t *json_read_file(const char *path, GError **error)
{
	g_autofree char *text = NULL;

	return read_document(path, &text, error);
}
