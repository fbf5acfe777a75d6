/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/plan.h"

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
	json_decref(plan->config);
	g_ptr_array_unref(plan->warnings);
	g_ptr_array_unref(plan->allocations);
	g_free(plan);
}

void *plan_alloc(struct plan *plan, size_t count, size_t size)
{
	void *memory = g_malloc0_n(count, size);

	g_ptr_array_add(plan->allocations, memory);
	return memory;
}

const char *plan_text(struct plan *plan, const char *text)
{
	char *copy = g_strdup(text);

	g_ptr_array_add(plan->allocations, copy);
	return copy;
}
