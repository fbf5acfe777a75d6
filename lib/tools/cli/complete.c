/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/cli/complete.h"

#include <string.h>

struct completion {
	const char *typed; /* the whole argument at the cursor */
	size_t settled;    /* how much of that Bash keeps */
	FILE *out;
	bool offered;
};

static void offer(struct completion *completion, const char *before, const char *name,
                  const char *after)
{
	g_autofree char *word = g_strconcat(before, name, after, NULL);

	if (!g_str_has_prefix(word, completion->typed))
		return;
	fprintf(completion->out, "%s\n", word + completion->settled);
	completion->offered = true;
}

/* The beginnings of the paths of --set and --vary. */
static void offer_paths(struct completion *completion, const GArray *flags, const char *before)
{
	static const char *const documents[] = {"fabric", "nic", "testbed", "config"};

	for (size_t i = 0; i < G_N_ELEMENTS(documents); i++)
		offer(completion, before, documents[i], ".");
	for (guint i = 0; completion->typed[strlen(before)] && i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag_is_listed_option(flag) && !flag->is_repeated)
			offer(completion, before, flag->name, "=");
	}
}

/* `value` is the end of what is typed. Returns whether it may be the name of a file. */
static bool offer_values(struct completion *completion, const struct flag *flag, const char *value)
{
	const char *comma = flag->kind == &flag_word_list ? strrchr(value, ',') : NULL;
	const char *start = comma ? comma + 1 : value;
	g_autofree char *before = g_strndup(completion->typed, (size_t)(start - completion->typed));
	g_autofree char *list = g_strndup(value, (size_t)(start - value));
	g_auto(GStrv) listed = g_strsplit(list, ",", -1), choices = flag_choices(flag);

	for (char **choice = choices; *choice; choice++)
		if (!g_strv_contains((const char *const *)listed, *choice))
			offer(completion, before, *choice, "");
	return flag->kind == &flag_path;
}

static bool offer_argument(struct completion *completion, const GArray *flags,
                           const struct flag *option, const char *value)
{
	if (option->kind != &flag_assignment && option->kind != &flag_variation)
		return offer_values(completion, option, value);

	g_autofree char *before = g_strndup(completion->typed, (size_t)(value - completion->typed));

	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag_is_assigned_by(flag, value))
			return offer_values(completion, flag,
			                    strrchr(value, ',') ? strrchr(value, ',') + 1
			                                        : strchr(value, '=') + 1);
	}
	offer_paths(completion, flags, before);
	return false;
}

static void offer_options(struct completion *completion, const GArray *flags)
{
	offer(completion, "--", "help", "");
	for (guint i = 0; i < flags->len; i++)
		if (flag_is_listed_option(&g_array_index(flags, struct flag, i)))
			offer(completion, "--", g_array_index(flags, struct flag, i).name, "");
}

/* The operand that follows so many others, or NULL. */
static const struct flag *operand_after(const GArray *flags, unsigned count)
{
	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->is_operand && (flag->is_repeated || count-- == 0))
			return flag;
	}
	return NULL;
}

/* `arguments` follow the command's name. Returns whether the last may be the name of a file. */
static bool complete_arguments(struct completion *completion, const GArray *flags, char **arguments)
{
	const char *typed = completion->typed;
	const struct flag *awaited = NULL;
	unsigned operands = 0;
	bool options_ended = false;

	for (; arguments[1]; arguments++) {
		const char *word = *arguments;
		bool is_option = !awaited && !options_ended && *word == '-';

		operands += !awaited && !is_option;
		options_ended |= is_option && g_str_equal(word, "--");
		awaited = is_option ? flags_awaiting_value(flags, word) : NULL;
	}
	if (awaited)
		return offer_argument(completion, flags, awaited, typed);

	const struct flag *option = options_ended ? NULL : flags_option(flags, typed);
	const struct flag *operand = operand_after(flags, operands);

	if (option && strchr(typed, '='))
		return offer_argument(completion, flags, option, strchr(typed, '=') + 1);
	if (operand && (*typed != '-' || options_ended))
		return offer_values(completion, operand, typed);
	offer_options(completion, flags);
	return false;
}

static bool is_word_break(const char *word)
{
	return *word && !word[strspn(word, "=:")];
}

/* Bash makes five words of --cc=dcqcn:paper. Returns a new list, with the one. */
static char **join_words(char **words)
{
	char **arguments = g_new0(char *, g_strv_length(words) + 1), **last = arguments;

	*last = g_strdup(*words);
	for (char **word = words + 1; *word; word++) {
		g_autofree char *start =
			is_word_break(word[-1]) || is_word_break(*word) ? *last : NULL;

		last += !start;
		*last = g_strconcat(start ?: "", *word, NULL);
	}
	return arguments;
}

void complete_command_line(const GSList *commands, char **words, FILE *out)
{
	if (!*words)
		words = (char *[]){"", NULL};

	g_auto(GStrv) arguments = join_words(words);
	const char *typed = arguments[g_strv_length(arguments) - 1];
	struct completion completion = {
		typed, strlen(typed) - strlen(words[g_strv_length(words) - 1]), out, false};
	const struct command *command = command_find(commands, arguments[0]);
	bool takes_file = false;

	if (!arguments[1]) {
		for (; commands; commands = commands->next)
			offer(&completion, "", ((const struct command *)commands->data)->name, "");
		offer(&completion, "--", "help", "");
		offer(&completion, "--", "version", "");
	} else if (command) {
		g_autoptr(GArray) flags = flags_flatten(command->flags);

		takes_file = complete_arguments(&completion, flags, arguments + 1);
	}
	if (!completion.offered && !takes_file)
		fputc('\n', out);
}
