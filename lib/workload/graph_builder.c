/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/graph_builder.h"

#include <inttypes.h>

#include "base/random.h"

struct graph_builder {
	struct job *job;
	char *place;
	GArray *nodes, *calls, *queue_lengths;
	GArray *dependencies;   /* of each node in turn */
	GArray *last_dependant; /* of each node, to find repetitions */
	GHashTable *call_numbers;
	GHashTable *queue_numbers; /* by a call without its size and collective */
	GError *error;
};

static guint hash_call(const void *key)
{
	const struct job_call *call = key;

	return (guint)hash_mix(hash_mix(call->bytes << 8 | call->kind << 4 | call->collective) ^
	                       ((uint64_t)call->slot << 32 | call->peer));
}

static gboolean same_call(const void *a, const void *b)
{
	const struct job_call *left = a, *right = b;

	return left->bytes == right->bytes && left->slot == right->slot &&
	       left->peer == right->peer && left->kind == right->kind &&
	       left->collective == right->collective && left->returns == right->returns;
}

struct numbered_call {
	struct job_call call;
	uint32_t number;
};

/* The number that the table holds for the call. It is `initial` at first. */
static uint32_t number_of(GHashTable *table, struct job_call call, uint32_t initial)
{
	struct numbered_call *entry = g_hash_table_lookup(table, &call);

	if (!entry) {
		entry = g_memdup2(&(struct numbered_call){call, initial}, sizeof(*entry));
		g_hash_table_add(table, entry);
	}
	return entry->number;
}

struct graph_builder *graph_builder_new(struct job *job, const char *place)
{
	struct graph_builder *builder = g_new(struct graph_builder, 1);

	*builder = (struct graph_builder){
		.job = job,
		.place = g_strdup(place),
		.nodes = g_array_new(false, false, sizeof(struct job_node)),
		.calls = g_array_new(false, false, sizeof(struct job_call)),
		.queue_lengths = g_array_new(false, true, sizeof(uint32_t)),
		.dependencies = g_array_new(false, false, sizeof(uint32_t)),
		.last_dependant = g_array_new(false, true, sizeof(uint32_t)),
		.call_numbers = g_hash_table_new_full(hash_call, same_call, g_free, NULL),
		.queue_numbers = g_hash_table_new_full(hash_call, same_call, g_free, NULL),
	};
	return builder;
}

void graph_builder_free(struct graph_builder *builder)
{
	g_free(builder->place);
	g_array_unref(builder->nodes);
	g_array_unref(builder->calls);
	g_array_unref(builder->dependencies);
	g_array_unref(builder->last_dependant);
	g_hash_table_unref(builder->call_numbers);
	g_hash_table_unref(builder->queue_numbers);
	g_array_unref(builder->queue_lengths);
	g_clear_error(&builder->error);
	g_free(builder);
}

static void pass_limit(struct graph_builder *builder, uint64_t label, const char *what,
                       uint64_t limit, const char *unit)
{
	if (!builder->error)
		input_error(&builder->error, "%s %" PRIu64 ": %s the limit of %" PRIu64 " %s",
		            builder->place, label, what, limit, unit);
}

static uint32_t add_node(struct graph_builder *builder, struct job_node node)
{
	if (builder->job->node_count++ >= JOB_MAX_NODES)
		pass_limit(builder, node.label, "the job is beyond", JOB_MAX_NODES, "nodes");
	if (builder->error)
		return NO_INDEX;
	g_array_set_size(builder->last_dependant, builder->nodes->len + 1);
	return g_array_append_val(builder->nodes, node)->len - 1;
}

uint32_t graph_add_compute(struct graph_builder *builder, uint64_t label, enum job_node_kind kind,
                           enum job_phase phase, time_ps duration)
{
	if (duration > JOB_MAX_DURATION)
		pass_limit(builder, label, "the compute time is beyond",
		           JOB_MAX_DURATION / PS_PER_S, "seconds");
	return add_node(builder, (struct job_node){label, .duration = duration, .kind = kind,
	                                           .phase = phase});
}

uint32_t graph_add_call(struct graph_builder *builder, uint64_t label, struct job_call call)
{
	if (call.bytes > JOB_MAX_BYTES)
		pass_limit(builder, label, "the size of the call is beyond", JOB_MAX_BYTES,
		           "bytes");
	if (builder->error)
		return NO_INDEX;
	if (call.kind == JOB_COLLECTIVE)
		call.peer = 0;
	else
		call.collective = COLLECTIVE_SEND_RECEIVE;

	struct job_call queue = {.slot = call.slot, .peer = call.peer, .kind = call.kind};

	call.queue = number_of(builder->queue_numbers, queue, builder->queue_lengths->len);
	if (call.queue == builder->queue_lengths->len)
		g_array_set_size(builder->queue_lengths, call.queue + 1);

	struct job_node node = {
		.label = label,
		.call = number_of(builder->call_numbers, call, builder->calls->len),
		.sequence = g_array_index(builder->queue_lengths, uint32_t, call.queue)++,
		.kind = call.kind,
	};

	if (node.call == builder->calls->len)
		g_array_append_val(builder->calls, call);
	return add_node(builder, node);
}

void graph_add_dependency(struct graph_builder *builder, uint32_t node)
{
	if (builder->error || node == NO_INDEX)
		return;

	uint32_t last = builder->nodes->len - 1;
	struct job_node *dependant = &g_array_index(builder->nodes, struct job_node, last);

	g_assert(node < last);
	if (g_array_index(builder->last_dependant, uint32_t, node) == last)
		return;
	if (builder->job->dependency_count++ >= JOB_MAX_DEPENDENCIES)
		pass_limit(builder, dependant->label, "the job is beyond", JOB_MAX_DEPENDENCIES,
		           "dependencies");
	g_array_index(builder->last_dependant, uint32_t, node) = last;
	g_array_append_val(builder->dependencies, node);
	dependant->dependency_count++;
}

uint32_t graph_join(struct graph_builder *builder, uint64_t label, uint32_t first, uint32_t second)
{
	if (first == NO_INDEX || second == NO_INDEX)
		return MIN(first, second);

	uint32_t node = graph_add_compute(builder, label, JOB_DELAY, JOB_PHASE_UNKNOWN, 0);

	graph_add_dependency(builder, first);
	graph_add_dependency(builder, second);
	return node;
}

/* A teraflop a second is one operation a picosecond. What is too long stays too long. */
time_ps time_for_flops(double flops, double tflops)
{
	return tflops > 0 ? (time_ps)MIN(flops / tflops + 0.5, 2.0 * JOB_MAX_DURATION) : 0;
}

bool graph_builder_is_full(const struct graph_builder *builder)
{
	return builder->error;
}

/* A run goes from a node that ends to those that wait for it. */
static void reverse_dependencies(struct job_graph *graph, const GArray *dependencies)
{
	const uint32_t *awaited = (const uint32_t *)(void *)dependencies->data;
	uint32_t *first = g_new0(uint32_t, graph->node_count + 2);

	for (guint i = 0; i < dependencies->len; i++)
		first[awaited[i] + 2]++;
	for (uint32_t node = 0; node < graph->node_count; node++)
		first[node + 2] += first[node + 1];
	graph->dependants = g_new(uint32_t, dependencies->len);
	for (uint32_t node = 0; node < graph->node_count; node++)
		for (uint32_t i = 0; i < graph->nodes[node].dependency_count; i++)
			graph->dependants[first[*awaited++ + 1]++] = node;
	graph->first_dependant = first;
}

uint32_t graph_builder_finish(struct graph_builder *builder, GError **error)
{
	if (builder->error) {
		g_propagate_error(error, g_steal_pointer(&builder->error));
		return NO_INDEX;
	}

	struct job_graph graph = {.place = g_steal_pointer(&builder->place),
	                          .node_count = builder->nodes->len,
	                          .call_count = builder->calls->len,
	                          .queue_count = builder->queue_lengths->len};

	graph.nodes = g_array_steal(builder->nodes, NULL);
	graph.calls = g_array_steal(builder->calls, NULL);
	graph.queue_lengths = g_array_steal(builder->queue_lengths, NULL);
	reverse_dependencies(&graph, builder->dependencies);
	return g_array_append_val(builder->job->graphs, graph)->len - 1;
}
