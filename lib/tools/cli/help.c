/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/cli/help.h"

#include <string.h>

#define LINE_WIDTH 80
#define HELP_COLUMN 26

/* "-b, --minbytes=SIZE" */
static char *synopsis_of(const struct flag *flag)
{
	g_autofree char *label = flag_label(flag);

	if (flag->is_operand || flag->kind == &flag_switch)
		return g_steal_pointer(&label);
	return g_strconcat(label, "=", flag_placeholder(flag), NULL);
}

static char *explanation_of(const struct flag *flag)
{
	g_autofree char *allowed = flag_allowed(flag);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s.", flag->help);
	if (!flag->kind->is_obvious)
		g_string_append_printf(text, " Takes %s.", allowed);
	if (flag->initial && flag->automatic)
		g_string_append_printf(text, " The default, %s, means %s.", flag->initial,
		                       flag->automatic);
	else if (flag->initial || flag->automatic)
		g_string_append_printf(text, " The default is %s.",
		                       flag->initial ?: flag->automatic);
	if (flag->is_required && !flag->is_operand)
		g_string_append(text, " It must be given.");
	if (flag->is_repeated && !flag->is_operand)
		g_string_append(text, " It may be repeated.");
	return g_string_free(text, false);
}

/* The text goes in a column of its own, beside the term if there is room. */
static void print_entry(const char *term, const char *text, FILE *out)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	int column = fprintf(out, "  %s ", term);

	for (char **word = words; *word; word++) {
		int limit = word == words ? HELP_COLUMN : LINE_WIDTH - (int)strlen(*word);

		if (column >= limit) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%*s%s", MAX(HELP_COLUMN - column, 1), "", *word);
	}
	fputc('\n', out);
}

void help_print_commands(const GSList *commands, FILE *out)
{
	fputs("Usage: rocemu COMMAND [OPTION...]\n\nCommands:\n", out);
	for (; commands; commands = commands->next) {
		const struct command *command = commands->data;

		fprintf(out, "  %-9s %s\n", command->name, command->summary);
	}
	fputs("\nrocemu COMMAND --help lists a command's options; rocemu --version the release.\n",
	      out);
}

static void print_flags(const struct command *command, const char *heading_format,
                        void (*print)(const char *term, const char *text, FILE *out), FILE *out)
{
	g_autoptr(GArray) flags = flags_flatten(command->flags);

	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->heading) {
			fprintf(out, heading_format, flag->heading);
			continue;
		}
		if (flag->kind == &flag_foreign)
			continue;

		g_autofree char *synopsis = synopsis_of(flag), *explanation = explanation_of(flag);

		print(synopsis, explanation, out);
	}
}

void help_print_command(const struct command *command, FILE *out)
{
	g_autofree char *usage = command_usage(command);

	fprintf(out, "Usage: %s\n\n%s.\n\n", usage, command->summary);
	print_entry("-h, --help", "Print this help.", out);
	print_flags(command, "\n%s:\n", print_entry, out);
}

/* An item of a definition list. */
static void print_definition(const char *term, const char *text, FILE *out)
{
	fprintf(out, "``%s``\n   ", term);
	for (; *text; text++)
		fprintf(out, strchr("\\*`_|", *text) ? "\\%c" : "%c", *text);
	fputs("\n\n", out);
}

void help_print_manual(const GSList *commands, FILE *out)
{
	for (; commands; commands = commands->next) {
		const struct command *command = commands->data;
		g_autofree char *usage = command_usage(command);
		g_autofree char *rule = g_strnfill(strlen("rocemu ") + strlen(command->name), '=');

		fprintf(out, "rocemu %s\n%s\n\n``%s``\n\n%s.\n\n", command->name, rule, usage,
		        command->summary);
		print_flags(command, "**%s**\n\n", print_definition, out);
	}
}
