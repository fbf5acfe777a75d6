/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/plan.h"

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

void *plan_alloc(struct plan *plan, size_t count, size_t size)
{
	return plan_keep(plan, g_malloc0_n(count, size));
}

const char *plan_text(struct plan *plan, const char *text)
{
	return plan_keep(plan, g_strdup(text));
}
