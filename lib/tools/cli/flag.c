/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/cli/flag.h"

#include <string.h>

#include "base/text.h"

char *flag_label(const struct flag *flag)
{
	if (flag->is_operand)
		return g_strdup(flag_placeholder(flag));
	if (strlen(flag->name) == 1)
		return g_strconcat("-", flag->name, NULL);
	return flag->letter ? g_strdup_printf("-%c, --%s", flag->letter, flag->name)
	                    : g_strconcat("--", flag->name, NULL);
}

const char *flag_placeholder(const struct flag *flag)
{
	return flag->placeholder ?: flag->kind->placeholder;
}

bool flag_is_listed_option(const struct flag *flag)
{
	return flag->kind && flag->kind != &flag_foreign && !flag->is_operand;
}

char **flag_choices(const struct flag *flag)
{
	if (flag->find_choices)
		return flag->find_choices();
	return flag->choices ? g_strdupv((char **)flag->choices) : g_new0(char *, 1);
}

char *flag_allowed(const struct flag *flag)
{
	return flag->kind->describe ? flag->kind->describe(flag) : g_strdup(flag->kind->allowed);
}

/* A new string: of a list, its first word that is no choice, and otherwise the whole text. */
static char *faulty_part(const struct flag *flag, const char *text, const char *const *choices)
{
	g_auto(GStrv) words = g_strsplit(text, ",", -1);

	for (char **word = words; flag->kind == &flag_word_list && *word; word++)
		if (**word && !g_strv_contains(choices, *word))
			return g_strdup(*word);
	return g_strdup(text);
}

static bool refuse(const struct flag *flag, const char *text, GError **error)
{
	g_auto(GStrv) owned = flag_choices(flag);
	const char *const *choices = (const char *const *)owned;
	g_autofree char *label = flag_label(flag), *allowed = flag_allowed(flag);
	g_autofree char *fault = faulty_part(flag, text, choices);
	g_autofree char *shown = excerpt(fault, QUOTED_CHARS);
	const char *likely = g_ascii_isalpha(*fault) ? nearest_word(fault, choices) : NULL;
	g_autoptr(GString) rest = g_string_new(allowed);

	if (flag->initial && flag->automatic)
		g_string_append_printf(rest, ", or %s for %s", flag->initial, flag->automatic);
	if (likely)
		g_string_append_printf(rest, "; did you mean \"%s\"?", likely);
	return input_error(error, "%s: \"%s\" is not %s", label, shown, rest->str);
}

static bool refuse_with_advice(const struct flag *flag, const char *text, const char *advice,
                               GError **error)
{
	g_autofree char *label = flag_label(flag), *shown = excerpt(text, QUOTED_CHARS);

	return input_error(error, "%s: \"%s\" is not supported: %s", label, shown, advice);
}

bool flag_set(const struct flag *flag, const char *text, void *options, GError **error)
{
	if (flag->given.size)
		G_STRUCT_MEMBER(bool, options, flag->given.offset) = true;
	if (flag->kind->parse(flag, text, G_STRUCT_MEMBER_P(options, flag->place.offset)))
		return true;

	const char *advice = flag->kind->advise ? flag->kind->advise(flag, text) : NULL;

	return advice ? refuse_with_advice(flag, text, advice, error) : refuse(flag, text, error);
}

static bool is_named(const struct flag *flag, const char *name)
{
	return g_strcmp0(flag->name, name) == 0 || (strlen(name) == 1 && *name == flag->letter);
}

bool flag_is_assigned_by(const struct flag *flag, const char *text)
{
	size_t length = strcspn(text, "=");
	g_autofree char *name = g_strndup(text, length);

	return text[length] && text[length + 1] != '[' && is_named(flag, name);
}

static bool fits_its_member(const struct flag *flag)
{
	size_t size = flag->place.size;

	if (flag->kind->size)
		return size == flag->kind->size;
	return size == sizeof(flag->max) || flag->max >> 8 * size == 0;
}

static bool has_flag(const GArray *flags, const char *name)
{
	for (guint i = 0; name && i < flags->len; i++)
		if (!g_strcmp0(g_array_index(flags, struct flag, i).name, name))
			return true;
	return false;
}

static void append_flags(GArray *flags, const struct flag *table, size_t offset)
{
	for (; table->kind || table->group || table->heading; table++) {
		struct flag flag = *table;

		flag.place.offset += offset;
		flag.given.offset += offset;
		g_assert(!flag.kind || fits_its_member(&flag));
		if (flag.group)
			append_flags(flags, flag.group, flag.place.offset);
		else if (!has_flag(flags, flag.name))
			g_array_append_val(flags, flag);
	}
}

GArray *flags_flatten(const struct flag *table)
{
	GArray *flags = g_array_new(false, false, sizeof(struct flag));

	append_flags(flags, table, 0);
	return flags;
}

bool flags_find(const struct flag *table, const char *name, struct flag *found)
{
	g_autoptr(GArray) flags = flags_flatten(table);

	for (guint i = 0; i < flags->len; i++) {
		*found = g_array_index(flags, struct flag, i);
		if (is_named(found, name))
			return true;
	}
	return false;
}

const struct flag *flags_option(const GArray *flags, const char *word)
{
	bool is_long = g_str_has_prefix(word, "--");
	g_autofree char *name = is_long ? g_strndup(word + 2, strcspn(word + 2, "=")) : NULL;

	for (guint i = 0; word[0] == '-' && word[1] && i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);

		if (flag->kind && !flag->is_operand &&
		    (is_long ? g_str_equal(flag->name, name) : flag->letter == word[1]))
			return flag;
	}
	return NULL;
}

const struct flag *flags_awaiting_value(const GArray *flags, const char *word)
{
	const struct flag *flag = flags_option(flags, word);

	if (!flag || flag->kind == &flag_switch)
		return NULL;
	return (word[1] == '-' ? strchr(word, '=') != NULL : word[2]) ? NULL : flag;
}

void flags_set_defaults(const struct flag *table, void *options)
{
	g_autoptr(GArray) flags = flags_flatten(table);

	for (guint i = 0; i < flags->len; i++) {
		const struct flag *flag = &g_array_index(flags, struct flag, i);
		void *member = G_STRUCT_MEMBER_P(options, flag->place.offset);

		if (flag->initial && !flag->kind->parse(flag, flag->initial, member))
			g_error("--%s refuses its own default", flag->name);
	}
}
