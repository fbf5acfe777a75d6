/* SPDX-License-Identifier: BSD-3-Clause */
/* The options that choose what is printed. */

#include "report/output.h"

#include <string.h>

void output_options(struct output_choice *choice, GOptionEntry entries[OUTPUT_OPTION_COUNT + 1])
{
	const GOptionEntry options[OUTPUT_OPTION_COUNT + 1] = {
		{"json", 0, 0, G_OPTION_ARG_NONE, &choice->json, "Print one JSON object", NULL},
		{"tables", 0, 0, G_OPTION_ARG_STRING, &choice->tables,
	         "The tables to print, or all (summary)", "A,B"},
		{"proto-info", 0, 0, G_OPTION_ARG_STRING, &choice->proto_info,
	         "Also print the ways of sending: those used, or all", "used|all"},
		{"proto-threshold", 0, 0, G_OPTION_ARG_INT64, &choice->proto_threshold,
	         "Hide those that fewer than N transfers used", "N"},
	};

	memcpy(entries, options, sizeof(options));
}

bool output_choice_check(struct output_choice *choice, GError **error)
{
	g_autofree char *tables = g_steal_pointer(&choice->tables);

	choice->tables =
		g_strconcat(tables ?: choice->default_tables ?: "summary", choice->proto_info ? ",protocols" : "", NULL);
	if (choice->proto_info && strcmp(choice->proto_info, "used") != 0 &&
	    strcmp(choice->proto_info, "all") != 0)
		return input_error(error, "--proto-info: \"%s\" is neither used nor all",
		                   choice->proto_info);
	if (choice->proto_threshold < 0)
		return input_error(error, "--proto-threshold: must not be negative");
	if (choice->proto_threshold && g_strcmp0(choice->proto_info, "used") != 0)
		return input_error(error, "--proto-threshold: needs --proto-info=used");
	return output_check_tables(choice->tables, error);
}

void output_choice_clear(struct output_choice *choice)
{
	g_clear_pointer(&choice->tables, g_free);
	g_clear_pointer(&choice->proto_info, g_free);
}

void output_choice_apply(const struct output_choice *choice, struct results *results)
{
	bool all = g_strcmp0(choice->proto_info, "all") == 0;

	results_show_protocols(results, all ? 0 : (uint64_t)MAX(choice->proto_threshold, 1));
}

bool output_print(struct results *results, const struct output_choice *choice, FILE *out,
                  GError **error)
{
	output_choice_apply(choice, results);
	return (choice->json ? output_json : output_text)(results, choice->tables, out, error);
}
