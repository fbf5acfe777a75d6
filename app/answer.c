/* SPDX-License-Identifier: BSD-3-Clause */
#include "answer.h"

#include "report/grid.h"
#include "report/output.h"

void answer_warn(json_t *warnings)
{
	for (size_t w = 0; w < json_array_size(warnings); w++) {
		g_autofree char *text = printable(json_string_value(json_array_get(warnings, w)));

		fprintf(stderr, "rocemu: warning: %s\n", text);
	}
}

void answer_json(json_t *warnings, const char *key, json_t *value)
{
	g_autoptr(json_t) object = json_pack(
		"{si ss so s[] sO}", "format", RESULTS_FORMAT, "status", "success", "warnings",
		warnings ? json_incref(warnings) : json_array(), "errors", key, value);

	json_dumpf(object, stdout, OUTPUT_JSON_FLAGS);
	putchar('\n');
}
