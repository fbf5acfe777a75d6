/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/remedy.h"

#include "base/text.h"

struct remedy *remedy_new(const char *cause_format, ...)
{
	struct remedy *remedy = g_new0(struct remedy, 1);

	FORMATTED(remedy->cause, cause_format);
	remedy->commands = g_ptr_array_new_with_free_func(g_free);
	return remedy;
}

void remedy_add_command(struct remedy *remedy, const char *format, ...)
{
	char *command;

	FORMATTED(command, format);
	g_ptr_array_add(remedy->commands, command);
}

void remedy_need_program(struct remedy *remedy, const char *program, const char *package)
{
	g_autofree char *path = g_find_program_in_path(program);

	if (!path)
		remedy_add_command(remedy, "apt install %s", package);
}

char *remedy_text(const struct remedy *remedy)
{
	GString *text = g_string_new(remedy->cause);
	guint count = remedy->commands->len;

	for (guint i = 0; i < count; i++) {
		const char *later = i + 1 < count ? ", " : " and ";

		g_string_append_printf(text, "%s`%s`", i ? later : "; run ",
		                       (const char *)remedy->commands->pdata[i]);
	}
	if (remedy->by_hand)
		g_string_append_printf(text, "%s%s", count ? ", then " : "; ", remedy->by_hand);
	return g_string_free(text, false);
}

void remedy_free(struct remedy *remedy)
{
	if (!remedy)
		return;
	g_free(remedy->cause);
	g_ptr_array_unref(remedy->commands);
	g_free(remedy);
}

GPtrArray *remedies_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)remedy_free);
}
