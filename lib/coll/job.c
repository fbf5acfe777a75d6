/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/job.h"

#include <inttypes.h>

#include "base/text.h"

static void clear_graph(void *data)
{
	struct job_graph *graph = data;

	g_free(graph->place);
	g_free(graph->nodes);
	g_free(graph->calls);
	g_free(graph->first_dependant);
	g_free(graph->dependants);
	g_free(graph->queue_lengths);
}

static void clear_group(void *data)
{
	struct job_group *group = data;

	g_free(group->name);
	g_free(group->members);
	g_free(group->shares);
}

struct job *job_new(uint32_t rank_count)
{
	struct job *job = g_rc_box_new0(struct job);

	job->graphs = g_array_new(false, false, sizeof(struct job_graph));
	job->groups = g_array_new(false, false, sizeof(struct job_group));
	job->ranks = g_new0(struct job_rank, rank_count);
	job->rank_count = rank_count;
	job->warnings = g_ptr_array_new_with_free_func(g_free);
	g_array_set_clear_func(job->graphs, clear_graph);
	g_array_set_clear_func(job->groups, clear_group);
	return job;
}

struct job *job_ref(struct job *job)
{
	return g_rc_box_acquire(job);
}

static void clear_job(void *data)
{
	struct job *job = data;

	for (uint32_t rank = 0; rank < job->rank_count; rank++)
		g_free(job->ranks[rank].groups);
	g_free(job->ranks);
	g_array_unref(job->graphs);
	g_array_unref(job->groups);
	g_ptr_array_unref(job->warnings);
}

void job_unref(struct job *job)
{
	if (job)
		g_rc_box_release_full(job, clear_job);
}

uint32_t job_add_group(struct job *job, const char *name, const uint32_t *members,
                       uint32_t member_count, const double *shares)
{
	struct job_group group = {
		.name = g_strdup(name),
		.members = g_memdup2(members, member_count * sizeof(*members)),
		.member_count = member_count,
		.shares = g_memdup2(shares, member_count * sizeof(*shares)),
	};

	return g_array_append_val(job->groups, group)->len - 1;
}

void job_set_rank(struct job *job, uint32_t rank, uint32_t graph, const uint32_t *groups,
                  uint32_t slot_count)
{
	job->ranks[rank] = (struct job_rank){graph, g_memdup2(groups, slot_count * sizeof(*groups)),
	                                     slot_count};
}

void job_warn(struct job *job, const char *format, ...)
{
	char *text;

	FORMATTED(text, format);
	g_ptr_array_add(job->warnings, text);
}

const char *job_call_name(const struct job_call *call)
{
	if (call->kind == JOB_COLLECTIVE)
		return collective_name(call->collective);
	return call->kind == JOB_SEND ? "send" : "receive";
}

char *job_node_place(const struct job *job, uint32_t rank, const struct job_node *node)
{
	return g_strdup_printf("%s %" PRIu64, job_graph_of(job, rank)->place, node->label);
}
