/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/job_walk.h"

/* The XPU or the CPU. */
struct processor {
	bool is_busy;
	struct heap ready; /* by place in the graph */
};

/* Only the first of a queue's calls is running, so the time that they expose is that one's. */
struct call_queue {
	uint32_t calls; /* that have started and not ended */
	double exposed_before;
};

struct job_walk {
	struct job_walks *walks;
	const struct job_graph *graph;
	uint32_t rank, step;
	uint32_t nodes_left;
	GHashTable *ended_dependencies; /* of each node that has had some and awaits more */
	struct processor processors[JOB_CPU_COMPUTE + 1];

	struct call_queue *queues;

	uint32_t computing, communicating; /* tasks, and queues that have calls */
	time_ps counted_until, span_start;
	enum rank_activity span_activity;
	double exposed_per_queue; /* what one that had always had calls would have by now */
};

struct job_walks {
	const struct workload *workload;
	struct job_runner *runner;
	struct record_sink *records;
	GPtrArray *tasks; /* all that were ever needed at once */
	struct job_task *free_tasks;
	uint32_t count;
	struct job_walk of[];
};

static enum rank_activity activity_of(const struct job_walk *walk)
{
	return (walk->computing ? RANK_COMPUTES : 0) |
	       (walk->communicating ? RANK_COMMUNICATES : 0);
}

static void end_span(struct job_walk *walk, time_ps end)
{
	struct record_sink *records = walk->walks->records;

	if (records && walk->span_activity != RANK_IDLE && end > walk->span_start)
		records->put(records, &(struct record){.kind = RECORD_JOB_SPAN,
		                                       .time = end,
		                                       .job_span = {walk->step, walk->span_activity,
		                                                    walk->span_start}});
	walk->span_start = end;
	walk->span_activity = activity_of(walk);
}

/* Call before the activity changes. An activity that lasts no time ends no span. */
static void count_time(struct job_walk *walk, time_ps now)
{
	if (now <= walk->counted_until)
		return;
	if (activity_of(walk) != walk->span_activity)
		end_span(walk, walk->counted_until);
	if (walk->span_activity == RANK_COMMUNICATES)
		walk->exposed_per_queue +=
			(double)(now - walk->counted_until) / walk->communicating;
	walk->counted_until = now;
}

static void task_done(struct node *node, time_ps now);

static void describe_call(struct job_task *task)
{
	static const enum node_kind kinds[] = {[JOB_COLLECTIVE] = NODE_COLLECTIVE,
	                                       [JOB_SEND] = NODE_SEND,
	                                       [JOB_RECEIVE] = NODE_RECEIVE};
	const struct job_walk *walk = task->walk;
	const struct job_node *source = task->source;
	const struct job_call *call = &walk->graph->calls[source->call];
	const struct bound_call *bound =
		&walk->walks->workload->job->calls[walk->rank][source->call];

	task->member = bound->member;
	task->node.kind = kinds[source->kind];
	task->node.sequence =
		(uint64_t)walk->step * walk->graph->queue_lengths[call->queue] + source->sequence;
	task->node.bytes = call->bytes;
	task->node.round =
		(struct round){bound->operation, walk->step, bound->size_index, source->sequence};
	task->node.peer = task->node.ordinal = call->peer;
}

static struct job_task *task_new(struct job_walk *walk, uint32_t node)
{
	struct job_walks *walks = walk->walks;
	struct job_task *task = walks->free_tasks;

	if (task) {
		walks->free_tasks = task->next_free;
	} else {
		task = g_new0(struct job_task, 1);
		task->node.done = task_done;
		g_ptr_array_add(walks->tasks, task);
	}
	/* The runner fills in the rest, and clearing it all would take a tenth of a prediction. */
	task->source = &walk->graph->nodes[node];
	task->rank = walk->rank;
	task->walk = walk;
	task->node.kind = NODE_COMPUTE;
	if (job_node_communicates(task->source))
		describe_call(task);
	else
		task->node.duration = task->source->duration;
	return task;
}

static bool needs_processor(const struct job_node *node)
{
	return node->kind <= JOB_CPU_COMPUTE;
}

static struct call_queue *queue_of(const struct job_walk *walk, const struct job_node *node)
{
	return job_node_communicates(node) ? &walk->queues[walk->graph->calls[node->call].queue]
	                                   : NULL;
}

static void start_task(struct job_task *task, time_ps now)
{
	struct job_walk *walk = task->walk;
	struct call_queue *queue = queue_of(walk, task->source);

	walk->computing += needs_processor(task->source);
	if (queue && !queue->calls++) {
		walk->communicating++;
		queue->exposed_before = walk->exposed_per_queue;
	}
	walk->walks->runner->start(walk->walks->runner, task, now);
}

static void release_node(struct job_walk *walk, uint32_t node, time_ps now)
{
	struct job_task *task = task_new(walk, node);

	if (!needs_processor(task->source)) {
		start_task(task, now);
		return;
	}

	struct heap *ready = &walk->processors[task->source->kind].ready;

	if (ready->members == ready->count)
		heap_reserve(ready);
	heap_set(ready, &task->ready_slot, node);
}

static void end_dependency(struct job_walk *walk, uint32_t node, time_ps now)
{
	uint32_t awaited = walk->graph->nodes[node].dependency_count;
	void *key = GUINT_TO_POINTER(node);

	if (awaited > 1) {
		uint32_t ended =
			GPOINTER_TO_UINT(g_hash_table_lookup(walk->ended_dependencies, key)) + 1;

		if (ended < awaited) {
			g_hash_table_insert(walk->ended_dependencies, key, GUINT_TO_POINTER(ended));
			return;
		}
		g_hash_table_remove(walk->ended_dependencies, key);
	}
	release_node(walk, node, now);
}

static void go_on(struct job_walk *walk, time_ps now)
{
	for (size_t i = 0; i < G_N_ELEMENTS(walk->processors); i++) {
		struct processor *processor = &walk->processors[i];

		if (processor->is_busy || !processor->ready.count)
			continue;
		processor->is_busy = true;
		start_task(CONTAINER_OF(heap_pop(&processor->ready), struct job_task, ready_slot),
		           now);
	}
	if (walk->nodes_left)
		return;
	end_span(walk, walk->counted_until);
	walk->walks->runner->step_done(walk->walks->runner, (uint32_t)(walk - walk->walks->of),
	                               now);
}

static void record_task(const struct job_task *task, time_ps now)
{
	const struct job_walk *walk = task->walk;
	struct record_sink *records = walk->walks->records;
	const struct call_queue *queue = queue_of(walk, task->source);

	if (!records || (!queue && !task->source->duration))
		return;
	records->put(
		records,
		&(struct record){
			.kind = RECORD_JOB_NODE,
			.time = time_max(now, task->node.began),
			.job_node = {walk->rank, walk->step,
	                             (uint32_t)(task->source - walk->graph->nodes),
	                             task->node.began,
	                             queue ? walk->exposed_per_queue - queue->exposed_before : 0},
		});
}

static void task_done(struct node *node, time_ps now)
{
	struct job_task *task = CONTAINER_OF(node, struct job_task, node);
	struct job_walk *walk = task->walk;
	const struct job_node *source = task->source;
	struct call_queue *queue = queue_of(walk, source);
	const uint32_t *range = &walk->graph->first_dependant[source - walk->graph->nodes];

	count_time(walk, now);
	record_task(task, now);
	if (needs_processor(source))
		walk->processors[source->kind].is_busy = false;
	walk->computing -= needs_processor(source);
	if (queue) {
		walk->communicating -= !--queue->calls;
		queue->exposed_before = walk->exposed_per_queue;
	}
	walk->nodes_left--;
	task->next_free = walk->walks->free_tasks;
	walk->walks->free_tasks = task;
	for (uint32_t i = range[0]; i < range[1]; i++)
		end_dependency(walk, walk->graph->dependants[i], now);
	go_on(walk, now);
}

void job_walks_begin_step(struct job_walks *walks, uint32_t place, uint32_t step, time_ps now)
{
	struct job_walk *walk = &walks->of[place];

	walk->step = step;
	walk->nodes_left = walk->graph->node_count;
	walk->counted_until = walk->span_start = now;
	walk->exposed_per_queue = 0;
	for (uint32_t node = 0; node < walk->graph->node_count; node++)
		if (!walk->graph->nodes[node].dependency_count)
			release_node(walk, node, now);
	go_on(walk, now);
}

struct job_walks *job_walks_new(const struct workload *workload, const uint32_t *ranks,
                                uint32_t rank_count, struct job_runner *runner,
                                struct record_sink *records)
{
	struct job_walks *walks = g_malloc(sizeof(*walks) + rank_count * sizeof(*walks->of));

	*walks = (struct job_walks){workload, runner, records,
	                            g_ptr_array_new_with_free_func(g_free), .count = rank_count};
	for (uint32_t i = 0; i < rank_count; i++)
		walks->of[i] = (struct job_walk){
			walks, job_graph_of(workload->job->job, ranks[i]), ranks[i],
			.ended_dependencies = g_hash_table_new(NULL, NULL),
			.queues = g_new0(struct call_queue,
		                         job_graph_of(workload->job->job, ranks[i])->queue_count)};
	return walks;
}

void job_walks_free(struct job_walks *walks)
{
	for (struct job_walk *walk = walks->of; walk < walks->of + walks->count; walk++) {
		g_hash_table_unref(walk->ended_dependencies);
		g_free(walk->queues);
		for (size_t i = 0; i < G_N_ELEMENTS(walk->processors); i++)
			heap_clear(&walk->processors[i].ready);
	}
	g_ptr_array_unref(walks->tasks);
	g_free(walks);
}
