/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/flow_list.h"

/* Without triggers between ranks, only the end of the run waits to hear of a flow's end. */
#define END_OF_RUN_NOTICE (10 * PS_PER_US)

void flow_list_free(struct flow_list *list)
{
	if (!list)
		return;
	g_free(list->flows);
	g_free(list->node_of_rank);
	g_free(list->triggers_of_flow);
	g_free(list->triggers);
	buckets_clear(&list->flows_of_trigger);
	g_free(list);
}

/* Flows that have a time go in a bucket after the triggers'. */
static uint32_t trigger_key(const void *context, uint32_t flow)
{
	const struct flow_list *list = context;

	return MIN(list->triggers_of_flow[flow].start, list->trigger_count);
}

static void involve(struct flow_list *list, uint32_t *first_ranks, uint32_t trigger, uint32_t rank)
{
	if (trigger == NO_INDEX)
		return;
	if (first_ranks[trigger] == NO_INDEX)
		first_ranks[trigger] = rank;
	list->triggers[trigger].is_local &= first_ranks[trigger] == rank;
}

void flow_list_index_triggers(struct flow_list *list)
{
	if (!list->trigger_count)
		return;

	g_autofree uint32_t *first_ranks = g_new(uint32_t, list->trigger_count);

	list->flows_of_trigger =
		buckets_fill(list->trigger_count + 1, list->flow_count, trigger_key, list);
	for (uint32_t i = 0; i < list->trigger_count; i++) {
		first_ranks[i] = NO_INDEX;
		list->triggers[i].is_local = true;
	}
	for (uint32_t i = 0; i < list->flow_count; i++) {
		const struct flow_triggers *triggers = &list->triggers_of_flow[i];
		const uint32_t *ranks = list->flows[i].rank;

		involve(list, first_ranks, triggers->start, ranks[FLOW_SENDER]);
		for (enum flow_end end = FLOW_SENDER; end <= FLOW_RECEIVER; end++)
			involve(list, first_ranks, triggers->done[end], ranks[end]);
	}
}

struct started_flows trigger_activate(const struct flow_list *list, uint32_t trigger,
                                      uint32_t *activations)
{
	const uint32_t *flows = bucket_items(&list->flows_of_trigger, trigger);
	uint32_t count = bucket_size(&list->flows_of_trigger, trigger);
	uint32_t fires_at = list->triggers[trigger].fires_at, done = ++activations[trigger];

	if (fires_at == MULTISHOT && done <= count)
		return (struct started_flows){flows + done - 1, flows + done};
	return (struct started_flows){flows, flows + (done == fires_at ? count : 0)};
}

time_ps flow_list_notice(const struct flow_list *list, time_ps barrier_time)
{
	for (uint32_t i = 0; i < list->trigger_count; i++)
		if (!list->triggers[i].is_local)
			return barrier_time;
	return END_OF_RUN_NOTICE;
}

double flow_list_bytes(const struct flow_list *list)
{
	double bytes = 0;

	for (uint32_t i = 0; i < list->flow_count; i++)
		bytes += (double)list->flows[i].bytes;
	return bytes;
}

char *flow_describe(const struct flow_list *list, uint32_t flow)
{
	const struct listed_flow *own = &list->flows[flow];
	g_autofree char *line = own->line ? g_strdup_printf(" (line %u)", own->line) : NULL;

	return g_strdup_printf("flow %u%s, from %u to %u", own->id, line ?: "",
	                       list->node_of_rank[own->rank[FLOW_SENDER]],
	                       list->node_of_rank[own->rank[FLOW_RECEIVER]]);
}
