/* SPDX-License-Identifier: BSD-3-Clause */
#include "plan/traffic_pack.h"

#include <inttypes.h>

#include "plan/job.h"

#define PUT(bytes, type, value) \
	g_byte_array_append(bytes, (const guint8 *)(type[]){value}, sizeof(type))
#define TAKE(cursor, type) (*(type *)take(cursor, (type[1]){0}, sizeof(type)))

static void *take(const uint8_t **cursor, void *target, size_t size)
{
	memcpy(target, *cursor, size);
	*cursor += size;
	return target;
}

static void put_block(GByteArray *bytes, const void *block, size_t count, size_t item_size)
{
	size_t size = block ? count * item_size : 0;

	PUT(bytes, size_t, size);
	g_byte_array_append(bytes, block, (guint)size);
}

/* A new copy, or NULL if the block is empty. */
static void *take_block(const uint8_t **cursor)
{
	size_t size = TAKE(cursor, size_t);

	return size ? take(cursor, g_malloc(size), size) : NULL;
}

static void put_text(GByteArray *bytes, const char *text)
{
	put_block(bytes, text, strlen(text) + 1, 1);
}

static void put_graph(GByteArray *bytes, const struct job_graph *graph)
{
	PUT(bytes, struct job_graph, *graph);
	put_text(bytes, graph->place);
	put_block(bytes, graph->nodes, graph->node_count, sizeof(*graph->nodes));
	put_block(bytes, graph->calls, graph->call_count, sizeof(*graph->calls));
	put_block(bytes, graph->first_dependant, graph->node_count + 1, sizeof(uint32_t));
	put_block(bytes, graph->dependants, graph->first_dependant[graph->node_count],
	          sizeof(uint32_t));
	put_block(bytes, graph->queue_lengths, graph->queue_count, sizeof(uint32_t));
}

static void take_graph(const uint8_t **cursor, struct job *job)
{
	struct job_graph graph = TAKE(cursor, struct job_graph);

	graph.place = take_block(cursor);
	graph.nodes = take_block(cursor);
	graph.calls = take_block(cursor);
	graph.first_dependant = take_block(cursor);
	graph.dependants = take_block(cursor);
	graph.queue_lengths = take_block(cursor);
	g_array_append_val(job->graphs, graph);
}

static void put_group(GByteArray *bytes, const struct job_group *group)
{
	PUT(bytes, uint32_t, group->member_count);
	put_text(bytes, group->name);
	put_block(bytes, group->members, group->member_count, sizeof(*group->members));
	put_block(bytes, group->shares, group->member_count, sizeof(*group->shares));
}

static void take_group(const uint8_t **cursor, struct job *job)
{
	struct job_group group = {.member_count = TAKE(cursor, uint32_t)};

	group.name = take_block(cursor);
	group.members = take_block(cursor);
	group.shares = take_block(cursor);
	g_array_append_val(job->groups, group);
}

static void put_job(GByteArray *bytes, const struct workload *workload)
{
	const struct job *job = workload->job->job;
	const struct operation *step = &workload->operations[JOB_STEP];
	struct job_settings settings = {communicator_of(workload, step)->transport,
	                                step->iterations};

	PUT(bytes, struct job_settings, settings);
	PUT(bytes, guint, job->graphs->len);
	for (guint i = 0; i < job->graphs->len; i++)
		put_graph(bytes, &g_array_index(job->graphs, struct job_graph, i));
	PUT(bytes, guint, job->groups->len);
	for (guint i = 0; i < job->groups->len; i++)
		put_group(bytes, job_group_at(job, i));
	for (const struct job_rank *rank = job->ranks; rank < job->ranks + job->rank_count;
	     rank++) {
		PUT(bytes, struct job_rank, *rank);
		put_block(bytes, rank->groups, rank->slot_count, sizeof(*rank->groups));
	}
}

static void take_job(const uint8_t **cursor, struct plan *plan)
{
	g_autoptr(job_t) job = job_new(plan->workload.rank_count);
	struct job_settings settings = TAKE(cursor, struct job_settings);

	for (guint left = TAKE(cursor, guint); left; left--)
		take_graph(cursor, job);
	for (guint left = TAKE(cursor, guint); left; left--)
		take_group(cursor, job);
	for (uint32_t rank = 0; rank < job->rank_count; rank++) {
		job->ranks[rank] = TAKE(cursor, struct job_rank);
		job->ranks[rank].groups = take_block(cursor);
	}
	plan_add_job(plan, job, &settings);
}

static void put_flow_list(GByteArray *bytes, const struct flow_list *list, uint32_t rank_count)
{
	PUT(bytes, struct flow_list, *list);
	put_block(bytes, list->flows, list->flow_count, sizeof(*list->flows));
	put_block(bytes, list->node_of_rank, rank_count, sizeof(*list->node_of_rank));
	put_block(bytes, list->triggers_of_flow, list->flow_count, sizeof(*list->triggers_of_flow));
	put_block(bytes, list->triggers, list->trigger_count, sizeof(*list->triggers));
}

static struct flow_list *take_flow_list(const uint8_t **cursor)
{
	struct flow_list *list = g_memdup2(&TAKE(cursor, struct flow_list), sizeof(*list));

	list->flows = take_block(cursor);
	list->node_of_rank = take_block(cursor);
	list->triggers_of_flow = take_block(cursor);
	list->triggers = take_block(cursor);
	flow_list_index_triggers(list);
	return list;
}

/* One message has to hold it. The groups and ranks are small beside the graphs. */
static bool job_fits(const struct job *job, GError **error)
{
	uint64_t bytes = job->node_count * (sizeof(struct job_node) + sizeof(struct job_call)) +
	                 job->dependency_count * sizeof(uint32_t);

	return bytes <= MAX_PACKED_JOB_BYTES ||
	       input_error(error,
	                   "the job's graphs take %" PRIu64
	                   " MiB, and under MPI the limit is %d MiB",
	                   bytes >> 20, MAX_PACKED_JOB_BYTES >> 20);
}

GByteArray *plan_pack_traffic(const struct plan *plan, GError **error)
{
	if (plan->workload.job && !job_fits(plan->workload.job->job, error))
		return NULL;

	GByteArray *bytes = g_byte_array_new();

	PUT(bytes, bool, plan->workload.job);
	if (plan->workload.job)
		put_job(bytes, &plan->workload);
	PUT(bytes, bool, plan->flow_list);
	if (plan->flow_list)
		put_flow_list(bytes, plan->flow_list, plan->workload.rank_count);
	return bytes;
}

void plan_unpack_traffic(struct plan *plan, const uint8_t *bytes)
{
	if (TAKE(&bytes, bool))
		take_job(&bytes, plan);
	if (TAKE(&bytes, bool))
		plan->flow_list = take_flow_list(&bytes);
}
