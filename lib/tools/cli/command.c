/* SPDX-License-Identifier: BSD-3-Clause */
/* GLib splits a command line into each flag's texts, which the declarations turn into values. */

#include "tools/cli/command.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"

/* Where GLib leaves one flag. */
struct slot {
	gboolean is_set;
	char **texts;
};

const struct command *command_find(const GSList *commands, const char *name)
{
	for (; commands; commands = commands->next)
		if (g_str_equal(((const struct command *)commands->data)->name, name))
			return commands->data;
	return NULL;
}

char *command_usage(const struct command *command)
{
	g_autoptr(GArray) flags = flags_flatten(command->flags);
	GString *usage = g_string_new(NULL);

	g_string_printf(usage, "rocemu %s [OPTION...]", command->name);
	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->is_operand)
			g_string_append_printf(usage, flag->is_required ? " %s%s" : " [%s%s]",
			                       flag_placeholder(flag),
			                       flag->is_repeated ? "..." : "");
		else if (flag->is_required)
			g_string_append_printf(usage, " --%s=%s", flag->name,
			                       flag_placeholder(flag));
	}
	return g_string_free(usage, false);
}

static gboolean note_help(const char *name G_GNUC_UNUSED, const char *value G_GNUC_UNUSED,
                          void *line, GError **error G_GNUC_UNUSED)
{
	((struct command_line *)line)->asks_for_help = true;
	return true;
}

static void add_entry(GOptionGroup *group, GOptionEntry entry)
{
	g_option_group_add_entries(group, (GOptionEntry[]){entry, G_OPTION_ENTRY_NULL});
}

static bool is_switch_letter(const GArray *flags, char letter)
{
	const struct flag *flag = flags_option(flags, (char[]){'-', letter, '\0'});

	return flag ? flag->kind == &flag_switch : letter == 'h' || letter == '?';
}

/* A copy in which -b1M is two words. getopt() takes it as one, but GLib does not. */
static char **detach_values(const GArray *flags, char **argv)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	while (*argv && !g_str_equal(*argv, "--")) {
		const char *word = *argv++;
		const struct flag *flag = flags_option(flags, word);
		bool is_short = flag && flag->kind != &flag_switch && word[1] != '-';

		/* To GLib, "-sR 64K" is two options. */
		if (is_short && word[2] && (word[3] || !is_switch_letter(flags, word[2]))) {
			g_strv_builder_add_many(words, (char[]){'-', word[1], '\0'},
			                        word + 2 + (word[2] == '='), NULL);
			continue;
		}
		g_strv_builder_add(words, word);
		if (flags_awaiting_value(flags, word) && *argv)
			g_strv_builder_add(words, *argv++);
	}
	g_strv_builder_addv(words, (const char **)argv);
	return g_strv_builder_end(words);
}

/* A new string: the option that the refused one most likely misspells, or else where to look. */
static char *hint_for(const struct command *command, const GArray *flags, char **argv,
                      const char *refusal)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	while (*argv && (!g_str_has_prefix(*argv, "--") || flags_option(flags, *argv)))
		argv += flags_awaiting_value(flags, *argv) && argv[1] ? 2 : 1;
	for (guint i = 0; i < flags->len; i++)
		if (flag_is_listed_option(&g_array_index(flags, struct flag, i)))
			g_ptr_array_add(names, (char *)g_array_index(flags, struct flag, i).name);
	g_ptr_array_add(names, NULL);

	g_autofree char *typed = *argv && strstr(refusal, *argv)
	                                 ? g_strndup(*argv + 2, strcspn(*argv + 2, "="))
	                                 : NULL;
	const char *likely =
		typed && *typed ? nearest_word(typed, (const char **)names->pdata) : NULL;

	return likely ? g_strdup_printf("; did you mean --%s?", likely)
	              : g_strdup_printf(" (see rocemu %s --help)", command->name);
}

static bool split(const struct command *command, const GArray *flags, char **argv,
                  struct slot *slots, char ***operands, struct command_line *line, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, line, NULL);
	g_auto(GStrv) words = detach_values(flags, argv);
	g_autoptr(GError) refusal = NULL;

	g_option_context_set_main_group(context, group);
	/* GLib's own help does not wrap its lines. These are the spellings that it answers to. */
	g_option_context_set_help_enabled(context, false);
	add_entry(group, (GOptionEntry){"help", 'h', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK,
	                                .arg_data = note_help});
	add_entry(group, (GOptionEntry){"help-all", '?', G_OPTION_FLAG_NO_ARG,
	                                G_OPTION_ARG_CALLBACK, .arg_data = note_help});
	add_entry(group, (GOptionEntry){G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY,
	                                .arg_data = operands});
	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->kind == &flag_switch)
			add_entry(group, (GOptionEntry){flag->name, flag->letter,
			                                .arg_data = &slots[i].is_set});
		else if (flag->kind && !flag->is_operand)
			add_entry(group, (GOptionEntry){flag->name, flag->letter,
			                                .arg = G_OPTION_ARG_FILENAME_ARRAY,
			                                .arg_data = &slots[i].texts});
	}
	if (g_option_context_parse_strv(context, &words, &refusal) || line->asks_for_help)
		return true;

	g_autofree char *hint = hint_for(command, flags, argv, refusal->message);

	return input_error(error, "%s%s", refusal->message, hint);
}

static bool share_operands(const struct command *command, const GArray *flags, char **operands,
                           struct slot *slots, GError **error)
{
	for (guint i = 0; operands && *operands && i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (!flag->is_operand)
			continue;
		slots[i].texts =
			g_strdupv(flag->is_repeated ? operands : (char *[]){*operands, NULL});
		operands += g_strv_length(slots[i].texts);
	}
	if (!operands || !*operands)
		return true;

	g_autofree char *usage = command_usage(command);

	return input_error(error, "unexpected argument \"%s\"; usage: %s", *operands, usage);
}

/* If `text` assigns to a flag, its value takes the place of what that flag was given. */
static bool assign(const GArray *flags, const char *text, struct slot *slots)
{
	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->is_repeated || !flag_is_assigned_by(flag, text))
			continue;
		g_strfreev(slots[i].texts);
		slots[i].texts = g_strdupv((char *[]){strchr(text, '=') + 1, NULL});
		return true;
	}
	return false;
}

static void share_assignments(const GArray *flags, struct slot *slots)
{
	for (guint i = 0; i < flags->len; i++) {
		char **kept = slots[i].texts;

		if (!kept || g_array_index(flags, struct flag, i).kind != &flag_assignment)
			continue;
		for (char **text = kept; *text; text++) {
			if (assign(flags, *text, slots))
				g_free(*text);
			else
				*kept++ = *text;
		}
		*kept = NULL;
		if (kept == slots[i].texts)
			g_clear_pointer(&slots[i].texts, g_free);
	}
}

static bool refuse_absence(const struct command *command, const struct flag *flag, GError **error)
{
	g_autofree char *label = flag_label(flag), *usage = command_usage(command);

	return input_error(error, "%s is missing; usage: %s", label, usage);
}

/* Of an option that is given twice, the last counts. */
static bool store(const struct flag *flag, char **texts, void *options, GError **error)
{
	if (!flag->is_repeated)
		return flag_set(flag, texts[g_strv_length(texts) - 1], options, error);
	for (char **text = texts; *text; text++)
		if (!flag_set(flag, *text, options, error))
			return false;
	G_STRUCT_MEMBER(char **, options, flag->place.offset) = texts;
	return true;
}

/* A pasted command line may have several, and its user should not meet them one at a time. */
static void mention_other_foreign(const GArray *flags, const struct slot *slots, guint refused,
                                  void *options, GError **error)
{
	g_autoptr(GString) others = g_string_new(NULL);

	for (guint i = refused + 1; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->kind == &flag_foreign && slots[i].texts &&
		    !store(flag, slots[i].texts, options, NULL))
			g_string_append_printf(others, "%s-%c", others->len ? ", " : "",
			                       flag->letter);
	}
	if (!others->len || !error)
		return;

	g_autoptr(GError) first = g_steal_pointer(error);

	input_error(error, "%s (also not supported as given: %s)", first->message, others->str);
}

static bool store_all(const struct command *command, const GArray *flags, struct slot *slots,
                      void *options, GError **error)
{
	flags_set_defaults(command->flags, options);
	share_assignments(flags, slots);
	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if ((slots[i].is_set && !flag_set(flag, "true", options, error)) ||
		    (slots[i].texts && !store(flag, slots[i].texts, options, error))) {
			mention_other_foreign(flags, slots, i, options, error);
			return false;
		}
	}
	for (guint i = 0; i < flags->len; i++)
		if (g_array_index(flags, struct flag, i).is_required && !slots[i].texts)
			return refuse_absence(command, &g_array_index(flags, struct flag, i),
			                      error);
	return true;
}

static bool is_given(const struct flag *flag, const struct slot *slot, const void *options)
{
	if (flag->kind == &flag_switch)
		return G_STRUCT_MEMBER(bool, options, flag->place.offset);
	return slot->texts && !flag->is_operand;
}

static bool is_given_or_varied(const GArray *flags, const struct slot *slots, guint index,
                               const void *options)
{
	const struct flag *all = (const struct flag *)flags->data;

	for (guint i = 0; i < flags->len; i++)
		for (char **text = slots[i].texts; all[i].kind == &flag_variation && text && *text;
		     text++)
			if (flag_is_assigned_by(&all[index], *text))
				return true;
	return is_given(&all[index], &slots[index], options);
}

static bool refuse_replaced(const GArray *flags, const struct slot *slots, const void *options,
                            GError **error)
{
	const struct flag *all = (const struct flag *)flags->data;

	for (guint i = 0; i < flags->len; i++) {
		if (!all[i].replaces || !is_given_or_varied(flags, slots, i, options))
			continue;
		for (guint j = 0; j < flags->len; j++)
			if (all[j].name && g_strv_contains(all[i].replaces, all[j].name) &&
			    is_given_or_varied(flags, slots, j, options))
				return input_error(
					error, "--%s: --%s takes its place; leave one of them out",
					all[j].name, all[i].name);
	}
	return true;
}

static void warn_of_disabled(const GArray *flags, const struct slot *slots, const void *options)
{
	const struct flag *all = (const struct flag *)flags->data;

	for (guint i = 0; i < flags->len; i++) {
		if (!all[i].disables || !is_given(&all[i], &slots[i], options))
			continue;
		for (guint j = 0; j < flags->len; j++)
			if (j != i && is_given(&all[j], &slots[j], options) &&
			    all[i].disables(&all[j], slots[i].texts))
				log_warning("--%s has no effect with --%s", all[j].name,
				            all[i].name);
	}
}

bool command_line_parse(const struct command *command, char **argv, struct command_line *line,
                        GError **error)
{
	g_autoptr(GArray) flags = flags_flatten(command->flags);
	g_autofree struct slot *slots = g_new0(struct slot, flags->len);
	g_auto(GStrv) operands = NULL;

	*line = (struct command_line){
		.options = g_malloc0(command->options_size),
		.texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
	};

	bool parsed =
		split(command, flags, argv, slots, &operands, line, error) &&
		(line->asks_for_help || (share_operands(command, flags, operands, slots, error) &&
	                                 store_all(command, flags, slots, line->options, error) &&
	                                 refuse_replaced(flags, slots, line->options, error)));

	if (parsed && !line->asks_for_help)
		warn_of_disabled(flags, slots, line->options);
	for (guint i = 0; i < flags->len; i++)
		g_ptr_array_add(line->texts, slots[i].texts);
	return parsed;
}

void command_line_clear(struct command_line *line)
{
	g_free(line->options);
	g_ptr_array_unref(line->texts);
}
