/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/cli/help.h"

#include <string.h>

#include "tools/cli/rst.h"

#define LINE_WIDTH 80
#define SUMMARY_COLUMN 12
#define HELP_COLUMN 26
#define SHARED_BY 3 /* commands, or more */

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
static void print_entry(const char *term, const char *text, int indent, FILE *out)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	int column = fprintf(out, "  %s ", term);

	for (char **word = words; *word; word++) {
		int limit = word == words ? indent : LINE_WIDTH - (int)strlen(*word);

		if (column >= limit) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%*s%s", MAX(indent - column, 1), "", *word);
	}
	fputc('\n', out);
}

void help_print_commands(const GSList *commands, FILE *out)
{
	fputs("Usage: rocemu COMMAND [OPTION...]\n\n"
	      "rocemu emulates the RoCEv2 NICs of a GPU cluster, packet by packet, on DPDK\n"
	      "ports or on a built-in fabric in virtual time.\n\n"
	      "Commands:\n",
	      out);
	for (; commands; commands = commands->next) {
		const struct command *command = commands->data;

		print_entry(command->name, command->summary, SUMMARY_COLUMN, out);
	}
	fputs("\nThis first run needs no hardware:  rocemu bench all_reduce --ranks 4 -b 16M\n"
	      "To list a command's options:       rocemu COMMAND --help\n"
	      "To print the version:              rocemu --version\n"
	      "To read more:                      man rocemu\n",
	      out);
}

/* A flag as the help shows it. */
struct entry {
	const char *heading; /* the last one before it, or NULL */
	const char *name;
	char *synopsis, *explanation;
	bool is_operand;
};

static void clear_entry(void *data)
{
	struct entry *entry = data;

	g_free(entry->synopsis);
	g_free(entry->explanation);
}

static GArray *entries_of(const struct command *command)
{
	g_autoptr(GArray) flags = flags_flatten(command->flags);
	GArray *entries = g_array_new(false, false, sizeof(struct entry));
	const char *heading = NULL;

	g_array_set_clear_func(entries, clear_entry);
	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		heading = flag->heading ?: heading;
		if (flag->heading || flag->kind == &flag_foreign)
			continue;

		struct entry entry = {heading, flag->name, synopsis_of(flag), explanation_of(flag),
		                      flag->is_operand};

		g_array_append_val(entries, entry);
	}
	return entries;
}

static bool begins_group(const GArray *entries, guint index)
{
	const struct entry *entry = &g_array_index(entries, struct entry, index);

	return entry->heading && (!index || entry->heading != entry[-1].heading);
}

void help_print_command(const struct command *command, FILE *out)
{
	g_autofree char *usage = command_usage(command);
	g_autoptr(GArray) entries = entries_of(command);

	fprintf(out, "Usage: %s\n\n%s.\n\n", usage, command->summary);
	print_entry("-h, --help", "Print this help.", HELP_COLUMN, out);
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);

		if (begins_group(entries, i))
			fprintf(out, "\n%s:\n", entry->heading);
		print_entry(entry->synopsis, entry->explanation, HELP_COLUMN, out);
	}
}

/* An option, and the commands that have it with the very same help. */
struct shared_option {
	const struct entry *entry;
	GString *commands;
	unsigned count;
};

static void free_shared_option(void *data)
{
	g_string_free(((struct shared_option *)data)->commands, true);
	g_free(data);
}

/* Sorts by the option's name. */
static char *key_of(const struct entry *entry)
{
	return g_strjoin(" ", entry->name, entry->synopsis, entry->explanation, NULL);
}

static bool is_shared(GTree *options, const struct entry *entry)
{
	g_autofree char *key = key_of(entry);
	const struct shared_option *option = options ? g_tree_lookup(options, key) : NULL;

	return option && option->count >= SHARED_BY;
}

static void add_options(GTree *options, const char *command, const GArray *entries)
{
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		g_autofree char *key = key_of(entry);
		struct shared_option *option = g_tree_lookup(options, key);

		if (entry->is_operand)
			continue;
		if (!option) {
			option = g_new(struct shared_option, 1);
			*option = (struct shared_option){entry, g_string_new(NULL), 0};
			g_tree_insert(options, g_steal_pointer(&key), option);
		}
		g_string_append_printf(option->commands, "%s`%s`", option->count++ ? ", " : "",
		                       command);
	}
}

static gboolean print_shared_option(void *key G_GNUC_UNUSED, void *value, void *out)
{
	const struct shared_option *option = value;
	g_autofree char *term = g_strdup_printf("`%s`", option->entry->synopsis);

	if (option->count >= SHARED_BY)
		rst_definition(out, term, "%s These commands take the option: %s",
		               option->entry->explanation, option->commands->str);
	return false;
}

/* It only names the options that are shared in `options`, which may be NULL. */
static void print_section(const struct command *command, char underline, GTree *options, FILE *out)
{
	g_autofree char *title = g_strconcat("rocemu ", command->name, NULL);
	g_autofree char *usage = command_usage(command);
	g_autoptr(GArray) entries = entries_of(command);
	g_autoptr(GString) shared = g_string_new(NULL);

	rst_heading(out, title, underline);
	fprintf(out, "``%s``\n\n", usage);
	rst_paragraph(out, "%s", command->summary);
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		g_autofree char *term = g_strdup_printf("`%s`", entry->synopsis);

		if (begins_group(entries, i))
			fprintf(out, "**%s**\n\n", entry->heading);
		if (is_shared(options, entry))
			g_string_append_printf(shared, "%s--%s", shared->len ? ", " : "",
			                       entry->name);
		else
			rst_definition(out, term, "%s", entry->explanation);
		if (shared->len && (i + 1 == entries->len || begins_group(entries, i + 1))) {
			rst_paragraph(out, "Shared options: %s", shared->str);
			g_string_truncate(shared, 0);
		}
	}
}

void help_print_man_page(const GSList *commands, FILE *out)
{
	for (; commands; commands = commands->next)
		print_section(commands->data, '=', NULL, out);
}

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return strcmp(a, b);
}

void help_print_reference(const GSList *commands, FILE *out)
{
	g_autoptr(GPtrArray) entries =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	g_autoptr(GTree) options = g_tree_new_full(compare_keys, NULL, g_free, free_shared_option);

	for (const GSList *each = commands; each; each = each->next) {
		const struct command *command = each->data;

		g_ptr_array_add(entries, entries_of(command));
		add_options(options, command->name, entries->pdata[entries->len - 1]);
	}
	for (; commands; commands = commands->next)
		print_section(commands->data, '-', options, out);
	rst_heading(out, "Shared options", '-');
	g_tree_foreach(options, print_shared_option, out);
}
