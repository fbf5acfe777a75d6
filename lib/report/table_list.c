/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/table_list.h"

#include "metrics/catalog.h"
#include "metrics/mix.h"
#include "report/database.h"

char **output_table_names(void)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	g_strv_builder_add(names, "all");
	for (const struct table *const *table = catalog_tables(); *table; table++)
		g_strv_builder_add(names, (*table)->name);
	for (const struct mix_table *mix = mix_tables; mix->name; mix++)
		if (!catalog_find(mix->name))
			g_strv_builder_add(names, mix->name);
	return g_strv_builder_end(names);
}

static bool check_tables(const char *tables, GError **error)
{
	g_auto(GStrv) names = g_strsplit(tables, ",", -1);

	for (char **name = names; *name; name++)
		if (strcmp(*name, "all") != 0 && !catalog_find(*name) && !mix_table_find(*name))
			return input_error(error, "there is no table \"%s\"", *name);
	return true;
}

bool table_list_spells(const char *tables, const char *name)
{
	g_auto(GStrv) names = g_strsplit(tables, ",", -1);

	return g_strv_contains((const char *const *)names, name);
}

bool table_list_has(const char *tables, const char *name)
{
	return table_list_spells(tables, "all") || table_list_spells(tables, name);
}

/* What "all" stands for. */
static char **all_tables(struct results *results)
{
	GPtrArray *names = g_ptr_array_new();

	for (const struct table *const *table = catalog_tables(); *table; table++) {
		const char *name = (*table)->name;

		for (const struct mix_table *mix = mix_tables; mix->name; mix++)
			if (results && results_facts(results)->is_mix &&
			    strcmp(mix->source, name) == 0)
				name = mix->name;
		g_ptr_array_insert(names, strcmp(name, "summary") ? -1 : 0, g_strdup(name));
	}
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, false);
}

char **table_list_names(struct results *results, const char *tables, GError **error)
{
	if (!check_tables(tables, error))
		return NULL;
	if (table_list_spells(tables, "all"))
		return all_tables(results);

	g_auto(GStrv) names = g_strsplit(tables, ",", -1);
	char **chosen = g_new0(char *, g_strv_length(names) + 1), **end = chosen;

	for (char **name = names; *name; name++)
		if (!g_strv_contains((const char *const *)chosen, *name))
			*end++ = g_strdup(*name);
	return chosen;
}

char *table_list_for_text(struct results *results, const char *tables)
{
	static const char *const others[] = {
		"prediction", "model",       "steps",      "operations",   "perftest",
		"raw_flows",  "metric_tags", "roce_flows", "flow_summary", "slowdown"};
	GString *list = g_string_new(tables);

	for (size_t i = 0; table_list_spells(tables, "summary") && i < G_N_ELEMENTS(others); i++)
		if (database_has_rows(results_database(results), others[i]))
			g_string_append_printf(list, ",%s", others[i]);
	return g_string_free(list, false);
}
