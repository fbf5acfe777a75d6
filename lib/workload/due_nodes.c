/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/due_nodes.h"

#include "base/random.h"

#define OPEN_BATCHES 256

struct batch {
	struct timer timer;
	struct due_nodes *owner;
	time_ps due; /* TIME_NEVER once it has fired */
	struct node *first, **end;
	struct batch *next_free;
};

struct due_nodes {
	struct heap *timers;
	GPtrArray *batches;
	struct batch *free;
	/* By a hash of the time. An entry may since have been reused for another time. */
	struct batch *open[OPEN_BATCHES];
};

struct due_nodes *due_nodes_new(struct heap *timers)
{
	struct due_nodes *nodes = g_new0(struct due_nodes, 1);

	nodes->timers = timers;
	nodes->batches = g_ptr_array_new_with_free_func(g_free);
	return nodes;
}

void due_nodes_free(struct due_nodes *nodes)
{
	g_ptr_array_unref(nodes->batches);
	g_free(nodes);
}

static void end_batch(struct timer *timer, time_ps now)
{
	struct batch *batch = CONTAINER_OF(timer, struct batch, timer);

	batch->due = TIME_NEVER;
	batch->next_free = batch->owner->free;
	batch->owner->free = batch;
	for (struct node *node = batch->first, *next; node; node = next) {
		next = node->next;
		__builtin_prefetch(next);
		node->done(node, now);
	}
}

static struct batch *batch_new(struct due_nodes *nodes, time_ps due)
{
	struct batch *batch = nodes->free;

	if (batch)
		nodes->free = batch->next_free;
	else
		g_ptr_array_add(nodes->batches, batch = g_new(struct batch, 1));
	*batch = (struct batch){{.fire = end_batch}, nodes, due, .end = &batch->first};
	timer_set(nodes->timers, &batch->timer, due);
	return batch;
}

void due_nodes_add(struct due_nodes *nodes, struct node *node, time_ps due)
{
	struct batch **open = &nodes->open[hash_mix(due) % OPEN_BATCHES];

	if (!*open || (*open)->due != due)
		*open = batch_new(nodes, due);
	node->next = NULL;
	*(*open)->end = node;
	(*open)->end = &node->next;
}
