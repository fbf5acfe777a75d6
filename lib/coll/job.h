/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A job: what each rank computes and communicates in one step, as a model or a trace gives it.
 *
 * Each rank follows a graph, and ranks that do the same share one. A graph therefore names no rank.
 * It names a group by a slot, which each rank fills with a group of its own, and a peer by its
 * place in that group.
 *
 * A node comes after those that it depends on. The order of the nodes is also the order in which a
 * rank runs a group's collectives, and in which sends to one member of a group match its receives.
 */

#include "base/error.h"
#include "base/time.h"
#include "coll/collective.h"
#include "metrics/job_tables.h"

#define JOB_MAX_RANKS 16384
#define JOB_MAX_NODES (UINT32_C(1) << 26)        /* in all the graphs */
#define JOB_MAX_DEPENDENCIES (UINT32_C(1) << 30) /* likewise */
#define JOB_MAX_GROUPS 65536
#define JOB_MAX_MEMBERS (UINT32_C(1) << 22) /* summed over the groups */
#define JOB_MAX_BYTES (UINT64_C(1) << 40)   /* of one call */
#define JOB_MAX_DURATION (86400 * PS_PER_S) /* of one node */

enum job_node_kind {
	/* A rank runs one node of each of these two kinds at a time, the first that is ready. */
	JOB_XPU_COMPUTE,
	JOB_CPU_COMPUTE,
	JOB_DELAY, /* uses nothing; with no duration, it only joins dependencies */
	JOB_COLLECTIVE,
	JOB_SEND,
	JOB_RECEIVE,
};

/* What compute is called in a timeline. */
enum job_phase {
	JOB_PHASE_UNKNOWN,
	JOB_PHASE_FORWARD,
	JOB_PHASE_BACKWARD,
};

/* A call to the collective library. The root of a collective is the group's first member. */
struct job_call {
	uint64_t bytes; /* the whole buffer, as nccl-tests counts it */
	uint32_t slot;
	uint32_t peer;      /* of a send or a receive */
	uint8_t kind;       /* JOB_COLLECTIVE, JOB_SEND or JOB_RECEIVE */
	uint8_t collective; /* of JOB_COLLECTIVE */
	bool returns;       /* an uneven all-to-all brings back what an earlier one took out */
	/*
	 * The builder fills this in. A queue's calls run one at a time: the collectives of a slot,
	 * the sends to one peer, or the receives from one.
	 */
	uint32_t queue;
};

struct job_node {
	uint64_t label; /* what the source calls it: an id or a line */
	union {
		time_ps duration;
		struct {
			uint32_t call;
			uint32_t sequence; /* in its queue */
		};
	};
	uint32_t dependency_count;
	uint8_t kind, phase;
};

struct job_graph {
	char *place; /* in messages, a label follows it: "a.0.et: node" or "w.txt: line" */
	struct job_node *nodes;
	struct job_call *calls; /* each is different */
	/* Node n is awaited by dependants[first_dependant[n]] up to that of node n + 1. */
	uint32_t *first_dependant, *dependants;
	uint32_t *queue_lengths;
	uint32_t node_count, call_count, queue_count;
};

/* Groups of one name are reported together. */
struct job_group {
	char *name;
	uint32_t *members; /* ranks */
	uint32_t member_count;
	double *shares; /* of an all-to-all's buffer, by receiver; NULL if it is even */
};

struct job_rank {
	uint32_t graph;
	uint32_t *groups; /* for each slot; NO_INDEX if the graph does not use it */
	uint32_t slot_count;
};

/* It is counted by references, so that the plans of a sweep can share it. */
typedef struct job {
	GArray *graphs, *groups;
	struct job_rank *ranks;
	uint32_t rank_count;
	struct model_row
		model; /* with no parameters, unless a model gave the job; its name is interned */
	GPtrArray *warnings; /* of strings: what the source holds and the job leaves out */
	uint64_t node_count, dependency_count; /* towards the limits */
} job_t;

struct job *job_new(uint32_t rank_count);
struct job *job_ref(struct job *job);
void job_unref(struct job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_t, job_unref)

/* These copy their arguments. A group's members are distinct. Returns the group's number. */
uint32_t job_add_group(struct job *job, const char *name, const uint32_t *members,
                       uint32_t member_count, const double *shares);
void job_set_rank(struct job *job, uint32_t rank, uint32_t graph, const uint32_t *groups,
                  uint32_t slot_count);

void job_warn(struct job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline const struct job_graph *job_graph_of(const struct job *job, uint32_t rank)
{
	return &g_array_index(job->graphs, struct job_graph, job->ranks[rank].graph);
}

static inline const struct job_group *job_group_at(const struct job *job, uint32_t group)
{
	return &g_array_index(job->groups, struct job_group, group);
}

static inline bool job_node_communicates(const struct job_node *node)
{
	return node->kind >= JOB_COLLECTIVE;
}

/* A new string that says where a rank's node came from. */
char *job_node_place(const struct job *job, uint32_t rank, const struct job_node *node);

/* Such as "all_reduce", "send" or "receive". */
const char *job_call_name(const struct job_call *call);
