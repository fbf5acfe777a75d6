/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One rank's nodes as a file lists them: known by ids, with dependencies that may point forward.
 * Errors name the file and the node.
 */

#include "coll/job.h"

#define TRACE_MAX_DEPENDENCIES (UINT32_C(1) << 28) /* as listed, in one rank's trace */

struct trace_node {
	uint64_t id;
	uint64_t label; /* as in struct job_node */
	union {
		time_ps duration;
		uint64_t bytes;
	};
	double tag;     /* of a send or a receive */
	uint32_t peer;  /* likewise: a rank */
	uint32_t group; /* of a call, among the process groups */
	uint8_t kind, collective;
	bool counts_one_shard; /* the whole buffer is `bytes` for each member */

	/* The trace's own. */
	bool is_defined;
	uint32_t first_dependency, dependency_count;
};

struct trace {
	char *place;                   /* as in struct job_graph */
	char *(*name_of)(uint64_t id); /* a new string, such as "node 7" */
	GArray *nodes;
	GArray *dependencies; /* places among the nodes */
	GHashTable *places;   /* by id; NULL once it is in order */
	uint32_t last;
};

/* It takes `place`. */
struct trace *trace_new(char *place, char *(*name_of)(uint64_t id));
void trace_free(struct trace *trace);

bool trace_add(struct trace *trace, struct trace_node node, GError **error);

/* The node that was added last waits for the one with this id. */
bool trace_add_dependency(struct trace *trace, uint64_t id, GError **error);

/*
 * Put each node after those that it depends on, and otherwise by id. But a receive comes only when
 * nothing else can, so that no call is queued behind one that waits for another rank without need.
 * Fails at a dependency on no node, or a cycle of them.
 */
bool trace_put_in_order(struct trace *trace, GError **error);

bool trace_error(const struct trace *trace, const struct trace_node *node, GError **error,
                 const char *format, ...) G_GNUC_PRINTF(4, 5);

static inline struct trace_node *trace_node_at(const struct trace *trace, uint32_t place)
{
	return &g_array_index(trace->nodes, struct trace_node, place);
}

static inline uint32_t trace_dependency(const struct trace *trace, const struct trace_node *node,
                                        uint32_t index)
{
	return g_array_index(trace->dependencies, uint32_t, node->first_dependency + index);
}
