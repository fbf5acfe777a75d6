/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/groups.h"

#include <inttypes.h>

#include "workload/graph_builder.h"

#define MAX_NAME_CHARS 256

struct process_group {
	char *name;
	GArray *members; /* empty for all ranks */
	char *source;    /* of the list of its members; NULL if there is none */
	/* The job's groups for it: one, or one for each rank if a lone trace stands for all. */
	uint32_t job_group, *job_group_of_rank;
};

struct process_groups {
	struct job *job;
	GArray *list;
	GHashTable *numbers; /* by name */
	bool has_lone_trace;
};

static struct process_group *group_at(const struct process_groups *groups, uint32_t number)
{
	return &g_array_index(groups->list, struct process_group, number);
}

static uint32_t add_group(struct process_groups *groups, const char *name)
{
	struct process_group group = {excerpt(name, MAX_NAME_CHARS),
	                              g_array_new(false, false, sizeof(uint32_t)),
	                              .job_group = NO_INDEX};

	return g_array_append_val(groups->list, group)->len - 1;
}

static void clear_group(void *data)
{
	struct process_group *group = data;

	g_free(group->name);
	g_array_unref(group->members);
	g_free(group->source);
	g_free(group->job_group_of_rank);
}

struct process_groups *process_groups_new(struct job *job)
{
	struct process_groups *groups = g_new(struct process_groups, 1);

	*groups = (struct process_groups){
		job, g_array_new(false, false, sizeof(struct process_group)),
		.numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
	g_array_set_clear_func(groups->list, clear_group);
	for (uint32_t channel = 0; channel < MAX_CHANNELS; channel++)
		add_group(groups, "all");
	return groups;
}

void process_groups_free(struct process_groups *groups)
{
	g_array_unref(groups->list);
	g_hash_table_unref(groups->numbers);
	g_free(groups);
}

static uint32_t number_of(struct process_groups *groups, const char *name)
{
	if (!name || !*name || g_str_equal(name, "0"))
		return GROUP_OF_ALL;

	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(groups->numbers, name));

	if (!number)
		g_hash_table_insert(groups->numbers, g_strdup(name),
		                    GUINT_TO_POINTER(number = add_group(groups, name)));
	return number;
}

uint32_t process_groups_use(struct process_groups *groups, const char *name, uint32_t rank)
{
	uint32_t number = number_of(groups, name);
	GArray *members = group_at(groups, number)->members;

	if (number != GROUP_OF_ALL && !group_at(groups, number)->source &&
	    (!members->len || g_array_index(members, uint32_t, members->len - 1) != rank))
		g_array_append_val(members, rank);
	return number;
}

static bool read_members(const json_t *ranks, GArray *members, GError **error)
{
	g_autofree bool *is_member = g_new0(bool, JOB_MAX_RANKS);
	const json_t *item;
	size_t i;

	if (!json_is_array(ranks))
		return input_error(error, "the ranks must be a list, such as [0, 1]");
	g_array_set_size(members, 0);
	json_array_foreach (ranks, i, item) {
		uint64_t rank;

		if (!json_to_u64(item, &rank) || rank >= JOB_MAX_RANKS)
			return input_error(error,
			                   "item %zu of the list must be a rank from 0 to %d",
			                   i + 1, JOB_MAX_RANKS - 1);
		if (is_member[rank])
			return input_error(error, "rank %" PRIu64 " is listed twice", rank);
		is_member[rank] = true;
		g_array_append_vals(members, &(uint32_t){(uint32_t)rank}, 1);
	}
	return true;
}

bool process_groups_list(struct process_groups *groups, const char *name, const json_t *ranks,
                         const char *source, GError **error)
{
	uint32_t number = number_of(groups, name);
	struct process_group *group = group_at(groups, number);

	if (group->source || number == GROUP_OF_ALL)
		return true;
	group->source = g_strdup(source);
	if (read_members(ranks, group->members, error))
		return true;
	g_prefix_error(error, "%s: group \"%s\": ", source, group->name);
	return false;
}

static uint32_t *members_of(const struct process_group *group)
{
	return (uint32_t *)(void *)group->members->data;
}

/* The other ranks' groups have the pattern of the lone trace's, as in any regular placement. */
static bool repeat_pattern(struct job *job, struct process_group *group, GError **error)
{
	uint32_t count = group->members->len, lowest = NO_INDEX;
	uint32_t *of_rank = group->job_group_of_rank = g_new(uint32_t, job->rank_count);
	g_autofree uint32_t *members = g_new(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		lowest = MIN(lowest, members_of(group)[i]);
	for (uint32_t rank = 0; rank < job->rank_count; rank++)
		of_rank[rank] = NO_INDEX;
	for (uint32_t rank = 0; rank < job->rank_count; rank++) {
		if (of_rank[rank] != NO_INDEX)
			continue;
		for (uint32_t i = 0; i < count; i++) {
			members[i] = rank + members_of(group)[i] - lowest;
			if (members[i] >= job->rank_count || of_rank[members[i]] != NO_INDEX)
				return input_error(
					error,
					"%s: group \"%s\": --ranks %u cannot be divided into "
					"groups with the same spacing as this group's %u ranks",
					group->source, group->name, job->rank_count, count);
			of_rank[members[i]] = job->groups->len;
		}
		group->job_group = job_add_group(job, group->name, members, count, NULL);
	}
	return true;
}

static bool add_to_job(struct process_groups *groups, struct process_group *group, GError **error)
{
	struct job *job = groups->job;

	if (job->groups->len > JOB_MAX_GROUPS)
		return input_error(error, "the job has more groups than the limit of %d",
		                   JOB_MAX_GROUPS);
	if (groups->has_lone_trace && group->members->len) {
		if (group->source)
			return repeat_pattern(job, group, error);
		job_warn(job,
		         "group \"%s\" is taken to be all ranks, since nothing lists its members; "
		         "list them with --groups",
		         group->name);
		g_array_set_size(group->members, 0);
	}
	for (uint32_t i = 0; i < group->members->len; i++)
		if (members_of(group)[i] >= job->rank_count)
			return input_error(error,
			                   "%s: group \"%s\" has rank %u, whose file is missing",
			                   group->source, group->name, members_of(group)[i]);
	for (uint32_t rank = 0, count = group->members->len ? 0 : job->rank_count; rank < count;
	     rank++)
		g_array_append_val(group->members, rank);
	group->job_group =
		job_add_group(job, group->name, members_of(group), group->members->len, NULL);
	return true;
}

/* `slots` lists the groups that a graph calls on. `slot_of` maps each to its place there, plus 1.
 */
static bool add_call(struct process_groups *groups, struct graph_builder *builder,
                     const struct trace_node *node, GArray *slots, GHashTable *slot_of,
                     GError **error)
{
	struct process_group *group = group_at(groups, node->group);
	void *key = GUINT_TO_POINTER(node->group);

	if (group->job_group == NO_INDEX && !add_to_job(groups, group, error))
		return false;
	if (!g_hash_table_contains(slot_of, key))
		g_hash_table_insert(slot_of, key,
		                    GUINT_TO_POINTER(g_array_append_val(slots, node->group)->len));
	graph_add_call(
		builder, node->label,
		(struct job_call){node->bytes * (node->counts_one_shard ? group->members->len : 1),
	                          GPOINTER_TO_UINT(g_hash_table_lookup(slot_of, key)) - 1,
	                          node->peer, node->kind, .collective = node->collective});
	return true;
}

static uint32_t add_graph(struct process_groups *groups, const struct trace *trace, GArray *slots,
                          GError **error)
{
	g_autoptr(graph_builder_t) builder = graph_builder_new(groups->job, trace->place);
	g_autoptr(GHashTable) slot_of = g_hash_table_new(NULL, NULL);

	for (guint place = 0; place < trace->nodes->len; place++) {
		const struct trace_node *node = trace_node_at(trace, place);

		if (node->kind < JOB_COLLECTIVE)
			graph_add_compute(builder, node->label, node->kind, JOB_PHASE_UNKNOWN,
			                  node->duration);
		else if (!add_call(groups, builder, node, slots, slot_of, error))
			return NO_INDEX;
		for (uint32_t i = 0; i < node->dependency_count; i++)
			graph_add_dependency(builder, trace_dependency(trace, node, i));
	}
	return graph_builder_finish(builder, error);
}

static void set_rank(const struct process_groups *groups, uint32_t rank, uint32_t graph,
                     const GArray *slots)
{
	g_autofree uint32_t *job_groups = g_new(uint32_t, slots->len);

	for (guint slot = 0; slot < slots->len; slot++) {
		const struct process_group *group =
			group_at(groups, g_array_index(slots, uint32_t, slot));

		job_groups[slot] = group->job_group_of_rank ? group->job_group_of_rank[rank]
		                                            : group->job_group;
	}
	job_set_rank(groups->job, rank, graph, job_groups, slots->len);
}

bool process_groups_finish_job(struct process_groups *groups, GPtrArray *traces, GError **error)
{
	groups->has_lone_trace = traces->len == 1;
	for (uint32_t first = 0; first < traces->len; first++) {
		g_autoptr(GArray) slots = g_array_new(false, false, sizeof(uint32_t));
		uint32_t graph = add_graph(groups, traces->pdata[first], slots, error);

		if (graph == NO_INDEX)
			return false;
		trace_free(g_steal_pointer(&traces->pdata[first]));
		for (uint32_t rank = first; rank < groups->job->rank_count; rank += traces->len)
			set_rank(groups, rank, graph, slots);
	}
	return true;
}
