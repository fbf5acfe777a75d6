/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/planner.h"

struct warning {
	unsigned index, repeats;
};

void warn(struct planner *planner, const void *address, const char *format, ...)
{
	struct warning *warning = g_hash_table_lookup(planner->warnings, format);
	va_list args;

	if (warning) {
		warning->repeats++;
		return;
	}
	warning = g_new0(struct warning, 1);
	warning->index = planner->plan->warnings->len;
	g_hash_table_insert(planner->warnings, (char *)format, warning);

	g_autofree char *path = address ? message_path(planner->reading.root, address) : NULL;

	va_start(args, format);
	g_ptr_array_add(planner->plan->warnings,
	                message_remark(path ? path : "testbed", format, args));
	va_end(args);
}

static void note_repeats(G_GNUC_UNUSED void *format, void *value, void *warnings)
{
	const struct warning *warning = value;
	void **text = &((GPtrArray *)warnings)->pdata[warning->index];

	if (!warning->repeats)
		return;

	g_autofree char *first = *text;

	*text = g_strdup_printf("%s (and %u more like it)", first, warning->repeats);
}

void count_repeated_warnings(struct planner *planner)
{
	g_hash_table_foreach(planner->warnings, note_repeats, planner->plan->warnings);
}
