/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/cli/complete.h"

#include <string.h>

static void offer(const char *before, const char *name, const char *typed, FILE *out)
{
	g_autofree char *word = g_strconcat(before, name, NULL);

	if (g_str_has_prefix(word, typed))
		fprintf(out, "%s\n", word);
}

static void offer_choices(const struct flag *flag, const char *typed, FILE *out)
{
	const char *comma = flag->kind == &flag_word_list ? strrchr(typed, ',') : NULL;
	g_autofree char *earlier = g_strndup(typed, comma ? (size_t)(comma + 1 - typed) : 0);
	g_auto(GStrv) choices = flag_choices(flag);

	for (char **choice = choices; *choice; choice++)
		offer(earlier, *choice, typed, out);
}

static void complete_flags(const struct command *command, const char *previous, const char *typed,
                           FILE *out)
{
	struct flag option;

	if (*previous == '-' &&
	    flags_find(command->flags, previous + strspn(previous, "-"), &option) &&
	    option.kind != &flag_switch) {
		offer_choices(&option, typed, out);
		return;
	}

	g_autoptr(GArray) flags = flags_flatten(command->flags);

	if (*typed == '-')
		offer("--", "help", typed, out);
	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->is_operand)
			offer_choices(flag, typed, out);
		else if (flag->kind && flag->kind != &flag_foreign && *typed == '-')
			offer("--", flag->name, typed, out);
	}
}

void complete_command_line(const GSList *commands, char **words, FILE *out)
{
	guint count = g_strv_length(words);
	const char *typed = count ? words[count - 1] : "";

	if (count <= 1) {
		offer("--", "help", typed, out);
		offer("--", "version", typed, out);
		for (; commands; commands = commands->next)
			offer("", ((const struct command *)commands->data)->name, typed, out);
		return;
	}

	const struct command *command = command_find(commands, words[0]);

	/* Bash makes three words of --verb=send. */
	if (command)
		complete_flags(command, words[count - 2 - g_str_equal(words[count - 2], "=")],
		               typed, out);
}
