/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/cli/reference.h"

#include <string.h>

#include "metrics/catalog.h"
#include "metrics/drops.h"
#include "metrics/mix.h"
#include "plan/testbed.h"
#include "roce/cc/algorithms.h"
#include "roce/cc/presets.h"
#include "tools/cli/help.h"
#include "tools/cli/rst.h"

static char *values_of(const struct json_field *key)
{
	if (key->takes)
		return g_strdup(key->takes);
	if (key->type == FIELD_BOOL)
		return g_strdup("`true` or `false`");
	if (key->type == FIELD_TEXT)
		return g_strdup("a string");
	if (key->type != FIELD_CHOICE)
		return json_field_range(key);

	GString *text = g_string_new(NULL);

	for (const char *const *choice = key->choices; *choice; choice++)
		g_string_append_printf(text, "%s`%s`",
		                       !text->len  ? ""
		                       : choice[1] ? ", "
		                                   : " or ",
		                       *choice);
	return g_string_free(text, false);
}

static void print_key(const struct json_field *key, FILE *out)
{
	g_autofree char *term =
		g_strdup_printf("`%s`%s", key->key, key->required ? " (required)" : "");
	g_autofree char *values = values_of(key);
	g_autofree char *initial = key->initial ? g_strdup_printf("`%s`", key->initial) : NULL;
	const char *otherwise = initial ?: key->automatic;

	g_assert(key->help && (key->takes || key->type != FIELD_JSON));
	if (otherwise)
		rst_definition(out, term, "%s The value is %s. The default is %s", key->help,
		               values, otherwise);
	else
		rst_definition(out, term, "%s The value is %s", key->help, values);
}

/* A section for the object, and then one for each object within it. `path` ends with a dot. */
static void print_object(const char *title, const char *path, const struct json_field *object,
                         FILE *out)
{
	rst_heading(out, title, '-');
	rst_paragraph(out, "%s", object->help);
	for (const struct json_field *key = object->members; key && key->key; key++)
		if (!g_str_equal(key->key, "kind"))
			print_key(key, out);
	for (const struct json_field *key = object->members; key && key->key; key++) {
		g_autofree char *name = g_strconcat(path, key->key, NULL);
		g_autofree char *inner = g_strconcat(name, ".", NULL);

		if (key->members || key->kinds)
			print_object(name, inner, key, out);
	}
	if (!object->kinds)
		return;

	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, true);

	for (const struct json_field *kind = object->kinds; kind->key; kind++)
		g_ptr_array_add(names, (char *)kind->key);
	print_key(
		&(struct json_field){
			"kind", FIELD_CHOICE, .required = true,
			.choices = (const char **)names->pdata,
			.help = "Each kind has a section below, which lists its other keys."},
		out);
	for (const struct json_field *kind = object->kinds; kind->key; kind++) {
		g_autofree char *name = g_strdup_printf("%s: %s", title, kind->key);

		print_object(name, path, kind, out);
	}
}

static void print_testbed_keys(FILE *out)
{
	print_object("Top level", "",
	             &(struct json_field){.help = "A testbed is one object with these keys.",
	                                  .members = top_level_keys},
	             out);
}

static void print_column(const struct column *column, const struct mix_table *mix, FILE *out)
{
	static const char *const types[] = {
		[COLUMN_INT] = "integer", [COLUMN_REAL] = "real", [COLUMN_TEXT] = "text"};
	const char *name = column->name, *in_mix = mix ? mix_column_name(mix, name) : name;
	const char *meaning = column->help;
	int unit_length = (int)strcspn(meaning, ": ");
	g_autoptr(GString) term = g_string_new(NULL);

	/* The columns of the eight priorities share one entry. */
	if (g_pattern_match_simple("*_priority_?", name) && !g_str_has_suffix(name, "0"))
		return;
	g_string_printf(term, "`%s`%s (%s", name,
	                g_str_has_suffix(name, "_priority_0") ? " to `_7`" : "",
	                types[column->type]);
	if (meaning[unit_length] == ':') {
		g_string_append_printf(term, ", %.*s", unit_length, meaning);
		meaning += unit_length + strlen(": ");
	}
	g_string_append_c(term, ')');
	if (in_mix == name)
		rst_definition(out, term->str, "%s", meaning);
	else
		rst_definition(out, term->str, "%s. In a mix, the column is called `%s`", meaning,
		               in_mix);
}

static void print_columns(FILE *out)
{
	for (const struct table *const *each = catalog_tables(); *each; each++) {
		const struct table *table = *each;
		const struct mix_table *mix = mix_table_of(table->name);

		rst_heading(out, table->name, '-');
		if (mix && !g_str_equal(mix->name, table->name))
			rst_paragraph(out, "%s. In a mix, the table is called `%s`", table->help,
			              mix->name);
		else
			rst_paragraph(out, "%s", table->help);
		for (size_t i = 0; i < table->column_count; i++)
			print_column(&table->columns[i], mix, out);
	}
}

static void print_drop_reasons(FILE *out)
{
	const char *last = NULL;

	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
		struct drops_row row = drops_row_of(NULL, reason, 0);
		g_autofree char *term = g_strdup_printf("`%s`", row.reason);
		const char *title = drop_is_testers(reason) ? "Lost by the tester"
		                    : g_str_equal(row.side, "tester")
		                            ? "Dropped by the tester on request"
		                            : "Lost in the network";

		if (g_strcmp0(title, last))
			rst_heading(out, title, '-');
		last = title;
		rst_definition(out, term, "%s", drop_meaning(reason));
	}
}

#define NAME_WIDTH 24
#define PRESET_WIDTH 12

static void print_presets_rule(FILE *out)
{
	g_autofree char *rule = g_strnfill(NAME_WIDTH, '=');

	fputs(rule, out);
	for (size_t i = 0; dcqcn_preset_name(i); i++)
		fprintf(out, " %.*s", PRESET_WIDTH, rule);
	fputc('\n', out);
}

/* What a run with that preset would use. */
static char *preset_value(const char *preset, size_t param)
{
	g_autofree char *spec = g_strconcat("dcqcn:", preset, NULL);
	struct cc_choice choice;

	cc_choose(spec, &choice, NULL);
	return g_strdup_printf("%.10g", choice.params[param]);
}

static void print_presets(FILE *out)
{
	rst_heading(out, "dcqcn presets", '-');
	rst_paragraph(out, "`dcqcn:PRESET` gives the parameters these values.");
	print_presets_rule(out);
	fprintf(out, "%-*s", NAME_WIDTH, "Parameter");
	for (size_t i = 0; dcqcn_preset_name(i); i++)
		fprintf(out, " %*s", PRESET_WIDTH, dcqcn_preset_name(i));
	fputc('\n', out);
	print_presets_rule(out);
	for (size_t param = 0; param < DCQCN_PARAM_COUNT; param++) {
		g_autofree char *name =
			g_strdup_printf("``%s``", dcqcn_algorithm.params[param].name);

		fprintf(out, "%-*s", NAME_WIDTH, name);
		for (size_t i = 0; dcqcn_preset_name(i); i++) {
			g_autofree char *value = preset_value(dcqcn_preset_name(i), param);

			fprintf(out, " %*s", PRESET_WIDTH, value);
		}
		fputc('\n', out);
	}
	print_presets_rule(out);
	fputc('\n', out);
}

static void print_cc_parameters(FILE *out)
{
	struct cc_choice choice;

	for (size_t i = 0; cc_choose_algorithm(cc_built_in(i), &choice, NULL); i++) {
		g_autoptr(GPtrArray) params = cc_params_of(&choice);

		if (params->len)
			rst_heading(out, choice.algorithm->name, '-');
		for (guint j = 0; j < params->len; j++) {
			const struct rocemu_cc_param *param = params->pdata[j];
			g_autofree char *term = g_strdup_printf("`%s`", param->name);

			rst_definition(
				out, term,
				"%s The value is from %.10g to %.10g. The default is `%.10g`",
				param->help, param->min, param->max, param->value);
		}
		if (choice.algorithm == &dcqcn_algorithm)
			print_presets(out);
	}
}

bool reference_print(const char *page, const GSList *commands, FILE *out, GError **error)
{
	if (!page)
		help_print_man_page(commands, out);
	else if (g_str_equal(page, "options"))
		help_print_reference(commands, out);
	else if (g_str_equal(page, "testbed-keys"))
		print_testbed_keys(out);
	else if (g_str_equal(page, "columns"))
		print_columns(out);
	else if (g_str_equal(page, "drop-reasons"))
		print_drop_reasons(out);
	else if (g_str_equal(page, "cc-parameters"))
		print_cc_parameters(out);
	else
		return json_unknown("--manual", "page", page,
		                    (const char *[]){"options", "testbed-keys", "columns",
		                                     "drop-reasons", "cc-parameters", NULL},
		                    error);
	return true;
}
