/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/answer.h"

#include "base/log.h"
#include "report/output.h"

void answer_warn(json_t *warnings)
{
	for (size_t i = 0; i < json_array_size(warnings); i++)
		log_warning("%s", json_string_value(json_array_get(warnings, i)));
}

void answer_complain(json_t *errors)
{
	for (size_t i = 0; i < json_array_size(errors); i++)
		log_note("%s", json_string_value(json_array_get(errors, i)));
}

static void print_object(const char *status, const char *clock, json_t *warnings, json_t *errors,
                         const char *key, json_t *value)
{
	g_autoptr(json_t) none = json_array();
	g_autoptr(json_t) object = json_pack(
		"{si ss ss* sO sO sO}", "format", RESULTS_FORMAT, "status", status, "clock", clock,
		"warnings", warnings ?: none, "errors", errors ?: none, key, value);

	json_dumpf(object, stdout, OUTPUT_JSON_FLAGS);
	putchar('\n');
}

void answer_json(json_t *warnings, const char *key, json_t *value)
{
	print_object("success", NULL, warnings, NULL, key, value);
}

void answer_ready(json_t *warnings, const char *clock)
{
	g_autoptr(json_t) tables = json_object();

	print_object("success", clock, warnings, NULL, "tables", tables);
}

void answer_error(const GError *error)
{
	g_autofree char *message = g_utf8_make_valid(error->message, -1);
	g_autoptr(json_t) errors = json_pack("[s]", message);
	g_autoptr(json_t) tables = json_object();

	print_object(error->code == ERROR_INPUT ? "invalid" : "failure", NULL, NULL, errors,
	             "tables", tables);
}
