/* SPDX-License-Identifier: BSD-3-Clause */
/* The options that choose what is printed. */

#include "report/output.h"

#include "base/status_lines.h"

bool output_choice_check(const struct output_choice *choice, GError **error)
{
	return !choice->proto_threshold || g_strcmp0(choice->proto_info, "used") == 0 ||
	       input_error(error, "--proto-threshold: needs --proto-info=used");
}

char *output_choice_tables(const struct output_choice *choice)
{
	return g_strconcat(choice->tables, choice->proto_info ? ",protocols" : "", NULL);
}

void output_choice_apply(const struct output_choice *choice, struct results *results)
{
	bool all = g_strcmp0(choice->proto_info, "all") == 0;

	results_show_protocols(results, all ? 0 : MAX(choice->proto_threshold, 1));
}

bool output_print(struct results *results, const struct output_choice *choice, FILE *out,
                  GError **error)
{
	g_autofree char *tables = output_choice_tables(choice);

	status_lines_erase();
	output_choice_apply(choice, results);
	return (choice->json ? output_json : output_text)(results, tables, out, error);
}
