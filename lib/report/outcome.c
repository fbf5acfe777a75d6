/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/outcome.h"

const char *outcome_status_name(enum outcome_status status)
{
	static const char *const names[OUTCOME_STATUS_COUNT] = {
		[OUTCOME_FAILURE] = "failure",
		[OUTCOME_SUCCESS] = "success",
		[OUTCOME_MANUAL] = "manual",
		[OUTCOME_INVALID] = "invalid",
		[OUTCOME_INCONCLUSIVE] = "inconclusive",
	};

	return names[status];
}

struct row verdict_row(const struct tester_verdict *verdict, struct cell cells[VERDICT_CELLS])
{
	size_t count = 0;

	if (verdict->scope == VERDICT_RUN)
		cells[count++] = bool_cell("generator_limited", verdict->generator_limited);
	if (verdict->scope != VERDICT_NONE)
		cells[count++] = int_cell("tester_drops", (int64_t)verdict->tester_drops);
	if (verdict->scope == VERDICT_RUN)
		cells[count++] = int_cell("records_lost", (int64_t)verdict->records_lost);
	if (verdict->tells_of_skipping) {
		cells[count++] = bool_cell("fast_forward", verdict->fast_forward);
		cells[count++] = int_cell("frames_skipped", (int64_t)verdict->frames_skipped);
	}
	return (struct row){cells, count};
}

void outcome_init(struct outcome *outcome)
{
	*outcome = (struct outcome){.warnings = g_ptr_array_new_with_free_func(g_free),
	                            .errors = g_ptr_array_new_with_free_func(g_free)};
}

void outcome_clear(struct outcome *outcome)
{
	g_ptr_array_unref(outcome->warnings);
	g_ptr_array_unref(outcome->errors);
}

void messages_append(GPtrArray *messages, const GPtrArray *from)
{
	for (guint i = 0; from && i < from->len; i++)
		g_ptr_array_add(messages, g_utf8_make_valid(from->pdata[i], -1));
}

json_t *outcome_to_json(const struct outcome *outcome)
{
	struct cell verdict[VERDICT_CELLS];

	return json_pack("{si ss ss* so so so}", "format", RESULTS_FORMAT, "status",
	                 outcome_status_name(outcome->status), "clock", outcome->clock, "warnings",
	                 json_texts(outcome->warnings), "errors", json_texts(outcome->errors),
	                 "verdict", row_to_json(verdict_row(&outcome->verdict, verdict)));
}
