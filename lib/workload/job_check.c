/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/job_check.h"

#include <inttypes.h>

#include "base/index.h"
#include "base/number_table.h"
#include "base/random.h"
#include "base/text.h"

#define NAME_CHARS 60

/* One rank's calls of one queue. */
struct calls {
	uint32_t rank;
	uint32_t queue; /* NO_INDEX if it makes none */
};

/* Where queues meet: a group's collectives, or what one rank sends to another on a group. */
struct meeting {
	uint32_t group, from, to; /* for collectives, the ranks are NO_INDEX */
	struct calls first;
	uint32_t parties;
};

struct checker {
	const struct job *job;
	uint64_t **digests; /* of each queue of each graph */
	GHashTable *meetings;
	GHashTable *memberships; /* group << 32 | rank */
	GError **error;
};

static guint hash_meeting(const void *key)
{
	const struct meeting *meeting = key;

	return (guint)hash_mix(hash_mix((uint64_t)meeting->from << 32 | meeting->to) ^
	                       meeting->group);
}

static gboolean same_meeting(const void *a, const void *b)
{
	const struct meeting *left = a, *right = b;

	return left->group == right->group && left->from == right->from && left->to == right->to;
}

static void *membership_key(uint32_t group, uint32_t rank)
{
	return GSIZE_TO_POINTER((size_t)group << 32 | rank);
}

/* What both parties to a call must agree on. */
static uint64_t signature_of(const struct job_call *call)
{
	return call->bytes << 8 | call->collective << 1 | call->returns;
}

static uint64_t *digest_queues(const struct job_graph *graph)
{
	uint64_t *digests = g_new0(uint64_t, graph->queue_count);

	for (const struct job_node *node = graph->nodes; node < graph->nodes + graph->node_count;
	     node++) {
		if (!job_node_communicates(node))
			continue;

		const struct job_call *call = &graph->calls[node->call];

		digests[call->queue] =
			hash_mix(digests[call->queue] + hash_mix(signature_of(call)) + 1);
	}
	return digests;
}

/* The queue's first node after `node`, or its very first for NULL; NULL if there is none. */
static const struct job_node *next_node(const struct job *job, struct calls calls,
                                        const struct job_node *node)
{
	const struct job_graph *graph = job_graph_of(job, calls.rank);

	for (node = node ? node + 1 : graph->nodes; node < graph->nodes + graph->node_count; node++)
		if (job_node_communicates(node) && graph->calls[node->call].queue == calls.queue)
			return node;
	return NULL;
}

static const struct job_call *call_of(const struct job *job, uint32_t rank,
                                      const struct job_node *node)
{
	return &job_graph_of(job, rank)->calls[node->call];
}

static bool refuse_unmatched(const struct checker *checker, uint32_t rank,
                             const struct job_node *node, uint32_t other)
{
	const struct job *job = checker->job;
	const struct job_call *call = call_of(job, rank, node);
	g_autofree char *place = job_node_place(job, rank, node);
	g_autofree char *group =
		excerpt(job_group_at(job, job->ranks[rank].groups[call->slot])->name, NAME_CHARS);

	if (call->kind == JOB_SEND)
		return input_error(checker->error,
		                   "%s: rank %u sends %" PRIu64
		                   " bytes to rank %u, which has no receive for them",
		                   place, rank, call->bytes, other);
	if (call->kind == JOB_RECEIVE)
		return input_error(checker->error,
		                   "%s: rank %u receives %" PRIu64
		                   " bytes from rank %u, which has no send for them",
		                   place, rank, call->bytes, other);
	return input_error(checker->error,
	                   "%s: rank %u calls %s as collective %u of group \"%s\", but rank %u "
	                   "calls only %u collective%s on that group",
	                   place, rank, job_call_name(call), node->sequence + 1, group, other,
	                   node->sequence, node->sequence == 1 ? "" : "s");
}

/* Name the first call in which the two differ. */
static bool refuse_difference(const struct checker *checker, struct calls a, struct calls b)
{
	const struct job *job = checker->job;
	const struct job_node *left = NULL, *right = NULL;

	do {
		left = next_node(job, a, left);
		right = next_node(job, b, right);
		if (!left || !right)
			return left ? refuse_unmatched(checker, a.rank, left, b.rank)
			            : refuse_unmatched(checker, b.rank, right, a.rank);
	} while (signature_of(call_of(job, a.rank, left)) ==
	         signature_of(call_of(job, b.rank, right)));

	g_autofree char *place = job_node_place(job, b.rank, right);
	g_autofree char *other_place = job_node_place(job, a.rank, left);
	const struct job_call *own = call_of(job, b.rank, right),
			      *other = call_of(job, a.rank, left);

	return input_error(checker->error,
	                   "%s: the ranks disagree: rank %u calls %s with %" PRIu64
	                   " bytes, where rank %u calls %s with %" PRIu64 " bytes (%s)",
	                   place, b.rank, job_call_name(own), own->bytes, a.rank,
	                   job_call_name(other), other->bytes, other_place);
}

/* What keeps the rank from making this call, or NULL. */
static const char *fault_of(const struct checker *checker, uint32_t rank,
                            const struct job_call *call)
{
	const struct job_rank *own = &checker->job->ranks[rank];

	if (call->slot >= own->slot_count ||
	    !g_hash_table_contains(checker->memberships,
	                           membership_key(own->groups[call->slot], rank)))
		return "on a group that it is not a member of";
	if (call->kind == JOB_COLLECTIVE)
		return NULL;

	const struct job_group *group = job_group_at(checker->job, own->groups[call->slot]);

	if (call->peer >= group->member_count)
		return "with a peer that does not exist";
	return group->members[call->peer] == rank ? "with itself as the peer" : NULL;
}

static struct meeting meeting_of(const struct job *job, uint32_t rank, const struct job_call *call)
{
	uint32_t group = job->ranks[rank].groups[call->slot];

	if (call->kind == JOB_COLLECTIVE)
		return (struct meeting){group, NO_INDEX, .to = NO_INDEX};

	uint32_t peer = job_group_at(job, group)->members[call->peer];

	return call->kind == JOB_SEND ? (struct meeting){group, rank, .to = peer}
	                              : (struct meeting){group, peer, .to = rank};
}

static uint64_t digest_of(const struct checker *checker, struct calls calls)
{
	return checker->digests[checker->job->ranks[calls.rank].graph][calls.queue];
}

static bool join_meeting(struct checker *checker, uint32_t rank, const struct job_call *call)
{
	struct calls calls = {rank, call->queue};
	const char *fault = fault_of(checker, rank, call);

	if (fault) {
		g_autofree char *place =
			job_node_place(checker->job, rank, next_node(checker->job, calls, NULL));

		return input_error(checker->error, "%s: rank %u calls %s %s", place, rank,
		                   job_call_name(call), fault);
	}

	struct meeting key = meeting_of(checker->job, rank, call);
	struct meeting *meeting = g_hash_table_lookup(checker->meetings, &key);

	if (!meeting) {
		key.first = calls;
		g_hash_table_add(checker->meetings, meeting = g_memdup2(&key, sizeof(key)));
	}
	meeting->parties++;
	return digest_of(checker, meeting->first) == digest_of(checker, calls) ||
	       refuse_difference(checker, meeting->first, calls);
}

static bool calls_collectives(const struct job *job, uint32_t rank, uint32_t group)
{
	const struct job_graph *graph = job_graph_of(job, rank);

	for (const struct job_call *call = graph->calls; call < graph->calls + graph->call_count;
	     call++)
		if (call->kind == JOB_COLLECTIVE && job->ranks[rank].groups[call->slot] == group)
			return true;
	return false;
}

static bool check_attendance(struct checker *checker, uint32_t rank, const struct job_call *call)
{
	struct meeting key = meeting_of(checker->job, rank, call);
	const struct meeting *meeting = g_hash_table_lookup(checker->meetings, &key);
	const struct job_group *group = job_group_at(checker->job, key.group);
	const uint32_t *absent = &group->members[call->peer];

	if (meeting->parties >= (call->kind == JOB_COLLECTIVE ? group->member_count : 2))
		return true;
	while (call->kind == JOB_COLLECTIVE && calls_collectives(checker->job, *absent, key.group))
		absent++;
	return refuse_difference(checker, meeting->first, (struct calls){*absent, NO_INDEX});
}

/* Calls `visit` with one call of each queue. Queues are numbered in the order of their first calls.
 */
static bool visit_queues(struct checker *checker,
                         bool (*visit)(struct checker *checker, uint32_t rank,
                                       const struct job_call *call))
{
	for (uint32_t rank = 0; rank < checker->job->rank_count; rank++) {
		const struct job_graph *graph = job_graph_of(checker->job, rank);

		for (uint32_t i = 0, queue = 0; queue < graph->queue_count; i++) {
			if (graph->calls[i].queue != queue)
				continue;
			if (!visit(checker, rank, &graph->calls[i]))
				return false;
			queue++;
		}
	}
	return true;
}

static bool check_size(const struct job *job, GError **error)
{
	uint64_t members = 0;

	for (guint i = 0; i < job->groups->len; i++)
		members += job_group_at(job, i)->member_count;
	if (job->groups->len > JOB_MAX_GROUPS)
		return input_error(error, "the job has %u groups, and the limit is %d",
		                   job->groups->len, JOB_MAX_GROUPS);
	return members <= JOB_MAX_MEMBERS ||
	       input_error(error,
	                   "the job's groups have %" PRIu64 " members in all, and the limit is %u",
	                   members, JOB_MAX_MEMBERS);
}

bool job_check(const struct job *job, GError **error)
{
	if (!check_size(job, error))
		return false;

	g_autoptr(GPtrArray) digests = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) meetings =
		g_hash_table_new_full(hash_meeting, same_meeting, g_free, NULL);
	g_autoptr(GHashTable) memberships = g_hash_table_new(hash_number, NULL);

	for (guint i = 0; i < job->graphs->len; i++)
		g_ptr_array_add(digests,
		                digest_queues(&g_array_index(job->graphs, struct job_graph, i)));
	for (guint i = 0; i < job->groups->len; i++)
		for (uint32_t m = 0; m < job_group_at(job, i)->member_count; m++)
			g_hash_table_add(memberships,
			                 membership_key(i, job_group_at(job, i)->members[m]));

	struct checker checker = {job, (uint64_t **)digests->pdata, meetings, memberships, error};

	return visit_queues(&checker, join_meeting) && visit_queues(&checker, check_attendance);
}
