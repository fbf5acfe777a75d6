/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/cli/rst.h"

#include <string.h>

#include "base/text.h"

#define PAGE_WIDTH 100
#define DEFINITION_INDENT 3

/* Code between backquotes, an option, or a character that would be taken for markup. */
#define MARKUP "`([^`]+)`|(?<![^ (])(--[a-z][\\w=-]*)(?![^ .,;:)'])|([\\\\*`|]|_(?!\\w))"

static gboolean mark_up(const GMatchInfo *match, GString *out, void *unused G_GNUC_UNUSED)
{
	int group = g_match_info_get_match_count(match) - 1;
	g_autofree char *text = g_match_info_fetch(match, group);

	g_string_append_printf(out, group == 3 ? "\\%s" : "``%s``", text);
	return false;
}

static char *marked_up(const char *text)
{
	g_autoptr(GRegex) markup = g_regex_new(MARKUP, 0, 0, NULL);

	return g_regex_replace_eval(markup, text, -1, 0, 0, mark_up, NULL, NULL);
}

static void print_sentences(FILE *out, const char *text, int indent)
{
	g_autofree char *marked = marked_up(text);
	g_autofree char *ended = g_strconcat(marked, g_str_has_suffix(text, ".") ? "" : ".", NULL);
	int column = 0;

	/* Names such as rocemu and nccl-tests keep their small letter. */
	if (g_regex_match_simple("^(?!rocemu)[a-z]+[ ,.]", ended, 0, 0))
		ended[0] = g_ascii_toupper(ended[0]);

	g_auto(GStrv) words = g_strsplit(ended, " ", -1);

	for (char **word = words; *word; word++) {
		if (column && column + 1 + (int)strlen(*word) > PAGE_WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%*s%s", column ? 1 : indent, "", *word);
	}
	fputs("\n\n", out);
}

void rst_heading(FILE *out, const char *title, char underline)
{
	g_autofree char *rule = g_strnfill(strlen(title), underline);

	fprintf(out, "%s\n%s\n\n", title, rule);
}

void rst_paragraph(FILE *out, const char *format, ...)
{
	g_autofree char *text = NULL;

	FORMATTED(text, format);
	print_sentences(out, text, 0);
}

void rst_definition(FILE *out, const char *term, const char *format, ...)
{
	g_autofree char *marked = marked_up(term), *text = NULL;

	FORMATTED(text, format);
	fprintf(out, "%s\n", marked);
	print_sentences(out, text, DEFINITION_INDENT);
}
