/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/plan.h"

#include "base/dscp_map.h"

int plan_data_class(const struct plan *plan, const struct plan_nic *nic, uint8_t priority)
{
	const uint8_t *priorities = plan->ports[nic->port].settings.dscp_to_priority;

	if (priority == USUAL_PRIORITY || priorities[nic->data_class >> 2] == priority)
		return nic->data_class;

	const uint8_t *lowest = memchr(priorities, priority, DSCP_VALUES);

	return lowest ? (int)(lowest - priorities) << 2 | (nic->data_class & ECN_CE) : -1;
}

struct plan *plan_new(void)
{
	struct plan *plan = g_new0(struct plan, 1);

	plan->warnings = g_ptr_array_new_with_free_func(g_free);
	plan->allocations = g_ptr_array_new_with_free_func(g_free);
	return plan;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	if (plan->workload.job)
		job_unref(plan->workload.job->job);
	flow_list_free(plan->flow_list);
	g_free(plan->config);
	json_decref(plan->testbed);
	g_ptr_array_unref(plan->warnings);
	g_ptr_array_unref(plan->allocations);
	g_free(plan);
}

void *plan_keep(struct plan *plan, void *memory)
{
	g_ptr_array_add(plan->allocations, memory);
	return memory;
}

void plan_warn(struct plan *plan, const char *format, ...)
{
	char *text;

	FORMATTED(text, format);
	g_ptr_array_add(plan->warnings, text);
}

void *plan_alloc(struct plan *plan, size_t count, size_t size)
{
	return plan_keep(plan, g_malloc0_n(count, size));
}

const char *plan_text(struct plan *plan, const char *text)
{
	return plan_keep(plan, g_strdup(text));
}
