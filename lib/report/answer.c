/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/answer.h"

#include "base/log.h"
#include "report/outcome.h"

void answer_warnings(const GPtrArray *warnings)
{
	for (guint i = 0; i < warnings->len; i++)
		log_warning("%s", (const char *)warnings->pdata[i]);
}

void answer_errors(const GPtrArray *errors)
{
	for (guint i = 0; i < errors->len; i++)
		log_note("%s", (const char *)errors->pdata[i]);
}

/* Steals `value`. */
static void print_object(const char *clock, const GPtrArray *warnings, const GError *error,
                         const char *key, json_t *value)
{
	g_autofree char *message = error ? g_utf8_make_valid(error->message, -1) : NULL;
	enum outcome_status status = OUTCOME_SUCCESS;

	if (error)
		status = error->code == ERROR_INPUT         ? OUTCOME_INVALID
		         : error->code == ERROR_INTERRUPTED ? OUTCOME_MANUAL
		                                            : OUTCOME_FAILURE;

	g_autoptr(json_t) object = json_pack(
		"{si ss ss* so s[s*] so}", "format", RESULTS_FORMAT, "status",
		outcome_status_name(status), "clock", clock, "warnings",
		warnings ? json_texts(warnings) : json_array(), "errors", message, key, value);

	json_dumpf(object, stdout, OUTPUT_JSON_FLAGS);
	putchar('\n');
}

void answer_tables(const GPtrArray *warnings, const GPtrArray *tables)
{
	print_object(NULL, warnings, NULL, "tables", tables_to_json(tables));
}

void answer_rows(const GPtrArray *warnings, const struct rows *rows)
{
	print_object(NULL, warnings, NULL, rows_name(rows), rows_to_json(rows));
}

void answer_ready(const GPtrArray *warnings, const char *clock)
{
	print_object(clock, warnings, NULL, "tables", json_object());
}

void answer_error(const GError *error)
{
	print_object(NULL, NULL, error, "tables", json_object());
}
