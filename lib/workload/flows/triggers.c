/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/flows/triggers.h"

/* Counts in `named` the flows that would activate each trigger. */
static bool check_names(const struct flow_list *list, uint32_t *named, GError **error)
{
	for (uint32_t flow = 0; flow < list->flow_count; flow++) {
		const struct flow_triggers *own = &list->triggers_of_flow[flow];
		const uint32_t indexes[] = {own->done[FLOW_SENDER], own->done[FLOW_RECEIVER],
		                            own->start};

		for (size_t i = 0; i < G_N_ELEMENTS(indexes); i++) {
			if (indexes[i] == NO_INDEX)
				continue;

			const struct trigger *trigger = &list->triggers[indexes[i]];

			if (!trigger->line)
				return input_error(error, "line %u: no line declares trigger %u",
				                   list->flows[flow].line, trigger->id);
			if (i <= FLOW_RECEIVER && ++named[indexes[i]] > trigger->fires_at &&
			    trigger->fires_at != MULTISHOT)
				return input_error(
					error,
					"line %u: this is activation %u of trigger %u, which "
					"takes only %u (line %u)",
					list->flows[flow].line, named[indexes[i]], trigger->id,
					trigger->fires_at, trigger->line);
		}
	}
	return true;
}

static void finish_all_flows(const struct flow_list *list, uint32_t *activations)
{
	g_autoptr(GArray) started = g_array_new(false, false, sizeof(uint32_t));

	g_array_append_vals(started, bucket_items(&list->flows_of_trigger, list->trigger_count),
	                    bucket_size(&list->flows_of_trigger, list->trigger_count));
	for (guint i = 0; i < started->len; i++) {
		for (enum flow_end end = FLOW_SENDER; end <= FLOW_RECEIVER; end++) {
			uint32_t trigger =
				flow_done_trigger(list, g_array_index(started, uint32_t, i), end);

			if (trigger == NO_INDEX)
				continue;

			struct started_flows flows = trigger_activate(list, trigger, activations);

			g_array_append_vals(started, flows.first, (guint)(flows.end - flows.first));
		}
	}
}

static bool check_activations(const struct flow_list *list, const uint32_t *activations,
                              bool after_running, GError **error)
{
	for (uint32_t i = 0; i < list->trigger_count; i++) {
		const struct trigger *trigger = &list->triggers[i];
		uint32_t waiting = bucket_size(&list->flows_of_trigger, i);
		bool is_multishot = trigger->fires_at == MULTISHOT;
		uint32_t needed = is_multishot ? waiting : trigger->fires_at;

		if (!waiting || activations[i] >= needed)
			continue;

		uint32_t flow =
			bucket_items(&list->flows_of_trigger, i)[is_multishot ? activations[i] : 0];

		return input_error(
			error,
			"line %u: trigger %u never fires for the flow on line %u: the trigger "
			"needs %u activation%s, but %s %u%s",
			trigger->line, trigger->id, list->flows[flow].line, needed,
			needed == 1 ? "" : "s", after_running ? "gets only" : "the file has only",
			activations[i],
			after_running ? ", because flows wait for one another in a circle" : "");
	}
	return true;
}

bool triggers_check(const struct flow_file *file, GError **error)
{
	if (!file->triggers->len)
		return true;

	g_autoptr(flow_list_t) list = flow_file_list(file);
	g_autofree uint32_t *named = g_new0(uint32_t, list->trigger_count);
	g_autofree uint32_t *activations = g_new0(uint32_t, list->trigger_count);

	flow_list_index_triggers(list);
	/* A trigger that too few flows name is reported before those that wait behind it. */
	if (!check_names(list, named, error) || !check_activations(list, named, false, error))
		return false;
	finish_all_flows(list, activations);
	return check_activations(list, activations, true, error);
}
