/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/trace.h"

#include <inttypes.h>

#include "base/compiler.h"
#include "base/heap.h"
#include "base/index.h"
#include "base/number_table.h"
#include "base/text.h"

/* How many of a dependency's own are looked at, for those that it implies. */
#define MOST_IMPLIED 8

struct trace *trace_new(char *place, char *(*name_of)(uint64_t id))
{
	struct trace trace = {place, name_of, g_array_new(false, false, sizeof(struct trace_node)),
	                      g_array_new(false, false, sizeof(uint32_t)),
	                      .places = g_hash_table_new(hash_number, NULL)};

	return g_memdup2(&trace, sizeof(trace));
}

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	g_free(trace->place);
	g_array_unref(trace->nodes);
	g_array_unref(trace->dependencies);
	g_clear_pointer(&trace->places, g_hash_table_unref);
	g_free(trace);
}

bool trace_error(const struct trace *trace, const struct trace_node *node, GError **error,
                 const char *format, ...)
{
	g_autofree char *cause = NULL;

	FORMATTED(cause, format);
	return input_error(error, "%s %" PRIu64 ": %s", trace->place, node->label, cause);
}

/* An id gets a place when it is first mentioned, with the label of the node that mentions it. */
static uint32_t place_of(struct trace *trace, uint64_t id, uint64_t label)
{
	uint32_t place_after =
		GPOINTER_TO_UINT(g_hash_table_lookup(trace->places, GSIZE_TO_POINTER(id)));

	if (place_after)
		return place_after - 1;
	g_array_append_vals(trace->nodes, &(struct trace_node){id, .label = label}, 1);
	g_hash_table_insert(trace->places, GSIZE_TO_POINTER(id),
	                    GUINT_TO_POINTER(trace->nodes->len));
	return trace->nodes->len - 1;
}

static bool is_within_limits(const struct trace *trace, GError **error)
{
	return (trace->nodes->len <= JOB_MAX_NODES &&
	        trace->dependencies->len <= TRACE_MAX_DEPENDENCIES) ||
	       trace_error(trace, trace_node_at(trace, trace->last), error,
	                   "the rank's trace is beyond the limit of %u nodes or %u dependencies",
	                   JOB_MAX_NODES, TRACE_MAX_DEPENDENCIES);
}

bool trace_add(struct trace *trace, struct trace_node node, GError **error)
{
	trace->last = place_of(trace, node.id, node.label);
	if (trace_node_at(trace, trace->last)->is_defined) {
		g_autofree char *name = trace->name_of(node.id);

		return trace_error(trace, &node, error, "%s is defined twice", name);
	}
	node.is_defined = true;
	node.first_dependency = trace->dependencies->len;
	*trace_node_at(trace, trace->last) = node;
	return is_within_limits(trace, error);
}

bool trace_add_dependency(struct trace *trace, uint64_t id, GError **error)
{
	uint32_t place = place_of(trace, id, trace_node_at(trace, trace->last)->label);

	g_array_append_val(trace->dependencies, place);
	trace_node_at(trace, trace->last)->dependency_count++;
	return is_within_limits(trace, error);
}

struct ordering {
	const struct trace *trace;
	struct progress {
		uint32_t heap_slot;
		uint32_t dependencies_seen; /* these are in the order already */
		uint32_t new_place;         /* NO_INDEX until it has one */
		uint32_t first_waiter, next_waiter;
	} * of;
	struct heap ready, ready_receives; /* by id */
	GArray *nodes, *dependencies;
	uint32_t *implied_for; /* by new place: the last node that need not name it, plus one */
};

/* A node waits on one dependency at a time, so that no reversed graph is needed. */
static void wait_or_be_ready(struct ordering *ordering, uint32_t place)
{
	const struct trace_node *node = trace_node_at(ordering->trace, place);
	struct progress *own = &ordering->of[place];
	struct heap *heap =
		node->kind == JOB_RECEIVE ? &ordering->ready_receives : &ordering->ready;

	for (; own->dependencies_seen < node->dependency_count; own->dependencies_seen++) {
		struct progress *awaited = &ordering->of[trace_dependency(ordering->trace, node,
		                                                          own->dependencies_seen)];

		if (awaited->new_place == NO_INDEX) {
			own->next_waiter = awaited->first_waiter;
			awaited->first_waiter = place;
			return;
		}
	}
	if (heap->members == heap->count)
		heap_reserve(heap);
	heap_set(heap, &own->heap_slot, node->id);
}

/* PyTorch's traces list some fifty dependencies for each node, and most follow from the others. */
static void append_node(struct ordering *ordering, const struct trace_node *node)
{
	struct trace_node copy = *node;
	uint32_t stamp = ordering->nodes->len + 1;

	for (uint32_t i = 0; i < node->dependency_count; i++) {
		uint32_t place = ordering->of[trace_dependency(ordering->trace, node, i)].new_place;
		const struct trace_node *earlier =
			&g_array_index(ordering->nodes, struct trace_node, place);

		for (uint32_t k = 0; k < MIN(earlier->dependency_count, MOST_IMPLIED); k++)
			ordering->implied_for[g_array_index(ordering->dependencies, uint32_t,
			                                    earlier->first_dependency + k)] = stamp;
	}
	copy.first_dependency = ordering->dependencies->len;
	for (uint32_t i = 0; i < node->dependency_count; i++) {
		uint32_t place = ordering->of[trace_dependency(ordering->trace, node, i)].new_place;

		if (ordering->implied_for[place] != stamp)
			g_array_append_val(ordering->dependencies, place);
	}
	copy.dependency_count = ordering->dependencies->len - copy.first_dependency;
	g_array_append_val(ordering->nodes, copy);
}

static void order_nodes(struct ordering *ordering)
{
	uint32_t count = ordering->trace->nodes->len;

	for (uint32_t place = 0; place < count; place++)
		ordering->of[place] =
			(struct progress){.new_place = NO_INDEX, .first_waiter = NO_INDEX};
	for (uint32_t place = 0; place < count; place++)
		wait_or_be_ready(ordering, place);
	while (ordering->ready.count || ordering->ready_receives.count) {
		struct progress *next =
			CONTAINER_OF(heap_pop(ordering->ready.count ? &ordering->ready
		                                                    : &ordering->ready_receives),
		                     struct progress, heap_slot);

		next->new_place = ordering->nodes->len;
		append_node(ordering,
		            trace_node_at(ordering->trace, (uint32_t)(next - ordering->of)));
		for (uint32_t waiter = next->first_waiter, after; waiter != NO_INDEX;
		     waiter = after) {
			after = ordering->of[waiter].next_waiter;
			wait_or_be_ready(ordering, waiter);
		}
	}
}

static uint32_t awaited_by(const struct ordering *ordering, uint32_t place)
{
	return trace_dependency(ordering->trace, trace_node_at(ordering->trace, place),
	                        ordering->of[place].dependencies_seen);
}

static bool refuse_cycle(const struct ordering *ordering, GError **error)
{
	const struct trace *trace = ordering->trace;
	uint32_t place = 0, length = 1;

	while (ordering->of[place].new_place != NO_INDEX)
		place++;
	/* So many moves lead from any node that waits into a cycle. */
	for (guint i = 0; i < trace->nodes->len; i++)
		place = awaited_by(ordering, place);
	for (uint32_t other = awaited_by(ordering, place); other != place;
	     other = awaited_by(ordering, other))
		length++;

	g_autofree char *name =
		trace->name_of(trace_node_at(trace, awaited_by(ordering, place))->id);

	if (length == 1)
		return trace_error(trace, trace_node_at(trace, place), error,
		                   "the dependencies form a cycle: this node depends on itself");
	return trace_error(
		trace, trace_node_at(trace, place), error,
		"the dependencies form a cycle of %u nodes: this node depends on %s, which "
		"leads back to it",
		length, name);
}

static bool are_all_defined(const struct trace *trace, GError **error)
{
	for (guint place = 0; place < trace->nodes->len; place++) {
		const struct trace_node *node = trace_node_at(trace, place);
		g_autofree char *name = node->is_defined ? NULL : trace->name_of(node->id);

		if (name)
			return trace_error(trace, node, error,
			                   "this node depends on %s, which does not exist", name);
	}
	return true;
}

bool trace_put_in_order(struct trace *trace, GError **error)
{
	g_clear_pointer(&trace->places, g_hash_table_unref);
	if (!are_all_defined(trace, error))
		return false;

	guint count = trace->nodes->len;
	struct ordering ordering = {
		trace, g_new(struct progress, count),
		.nodes = g_array_sized_new(false, false, sizeof(struct trace_node), count),
		.dependencies = g_array_new(false, false, sizeof(uint32_t)),
		.implied_for = g_new0(uint32_t, count)};

	order_nodes(&ordering);

	bool is_whole = ordering.nodes->len == count || refuse_cycle(&ordering, error);

	g_array_unref(trace->nodes);
	g_array_unref(trace->dependencies);
	trace->nodes = ordering.nodes;
	trace->dependencies = ordering.dependencies;
	heap_clear(&ordering.ready);
	heap_clear(&ordering.ready_receives);
	g_free(ordering.of);
	g_free(ordering.implied_for);
	return is_whole;
}
