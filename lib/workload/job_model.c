/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/job_model.h"

#include "base/random.h"
#include "coll/job_walk.h"
#include "workload/due_nodes.h"
#include "workload/turns.h"

/* What runs one at a time: a communicator's collectives, or what one member sends to another. */
struct stream {
	uint32_t communicator;
	struct rank_pair pair; /* of NO_INDEX for collectives */

	struct model *model;
	uint32_t party_count;
	struct turns calls, receives; /* the first are the members', or the sender's */
	const struct demand *demand;  /* of the one that is running */
	struct fluid_operation fluid;
};

struct model {
	struct job_runner runner;
	const struct workload *workload;
	struct record_sink *records;
	struct demand_finder *demands;
	struct link_sharing *sharing;
	struct heap timers;
	struct due_nodes *due;
	GHashTable *streams;
	struct stream **collectives; /* by communicator, for speed */
	uint32_t ranks_running;
	struct modelled_step step;
};

static guint hash_stream(const void *key)
{
	const struct stream *stream = key;

	return (guint)hash_mix(
		hash_mix((uint64_t)stream->pair.sender << 32 | stream->pair.receiver) ^
		stream->communicator);
}

static gboolean same_stream(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct stream, pair) + sizeof(struct rank_pair)) == 0;
}

static void free_stream(void *data)
{
	struct stream *stream = data;

	g_free(stream->calls.ring);
	g_free(stream->receives.ring);
	fluid_operation_clear(&stream->fluid);
	g_free(stream);
}

static bool is_collective(const struct stream *stream)
{
	return stream->pair.sender == NO_INDEX;
}

static struct stream *find_stream(struct model *model, uint32_t communicator, struct rank_pair pair)
{
	struct stream key = {communicator, pair, model, .party_count = 1};
	struct stream *stream = g_hash_table_lookup(model->streams, &key);

	if (stream)
		return stream;
	if (is_collective(&key))
		key.party_count = model->workload->communicators[communicator].member_count;
	g_hash_table_add(model->streams, stream = g_memdup2(&key, sizeof(key)));
	return stream;
}

static struct stream *stream_of(struct model *model, const struct job_task *task)
{
	uint32_t communicator =
		model->workload->operations[task->node.round.operation].communicator;
	struct stream **collectives = &model->collectives[communicator];

	if (task->node.kind == NODE_SEND)
		return find_stream(model, communicator,
		                   (struct rank_pair){task->member, task->node.peer});
	if (task->node.kind == NODE_RECEIVE)
		return find_stream(model, communicator,
		                   (struct rank_pair){task->node.peer, task->member});
	if (!*collectives)
		*collectives =
			find_stream(model, communicator, (struct rank_pair){NO_INDEX, NO_INDEX});
	return *collectives;
}

static void record_payload(struct model *model, double bytes, bool interconnect, time_ps now)
{
	if (!interconnect)
		model->step.network_bytes += bytes;
	if (model->records && bytes)
		model->records->put(model->records,
		                    &(struct record){.kind = RECORD_TRANSFER,
		                                     .time = now,
		                                     .transfer = {.bytes = (uint64_t)llround(bytes),
		                                                  .interconnect = interconnect}});
}

/* End the receives whose turn and whose data have come. */
static void deliver(struct stream *stream, time_ps now)
{
	struct turns *receives = &stream->receives;

	while (receives->sequence < stream->calls.sequence &&
	       turn_at(receives, receives->sequence).count) {
		due_nodes_add(stream->model->due, turns_advance(receives), now);

		struct node *next = turn_at(receives, receives->sequence).calls;

		if (next)
			next->began = now;
	}
}

static void begin_if_ready(struct stream *stream, time_ps now);

static void call_ended(struct timer *timer, time_ps now)
{
	struct stream *stream = CONTAINER_OF(timer, struct stream, fluid.drained);
	struct node *node = turns_advance(&stream->calls);

	record_payload(stream->model, stream->demand->network_bytes * (double)node->bytes, false,
	               now);
	record_payload(stream->model, stream->demand->interconnect_bytes * (double)node->bytes,
	               true, now);
	deliver(stream, now);
	begin_if_ready(stream, now);
	for (struct node *next; node; node = next) {
		next = node->next;
		__builtin_prefetch(next);
		node->done(node, now);
	}
}

static void await_acknowledgements(struct stream *stream, time_ps now)
{
	stream->fluid.drained.fire = call_ended;
	timer_set(&stream->model->timers, &stream->fluid.drained, now + stream->demand->waits);
}

static void call_drained(struct timer *timer, time_ps now)
{
	struct stream *stream = CONTAINER_OF(timer, struct stream, fluid.drained);

	link_sharing_remove(stream->model->sharing, &stream->fluid);
	if (stream->demand->waits)
		await_acknowledgements(stream, now);
	else
		call_ended(timer, now);
}

static void begin_if_ready(struct stream *stream, time_ps now)
{
	struct turn turn = turn_at(&stream->calls, stream->calls.sequence);
	struct model *model = stream->model;

	if (turn.count < stream->party_count)
		return;
	if (is_collective(stream))
		stream->demand = demand_of_collective(model->demands, turn.calls->round.operation);
	else if (!stream->demand)
		stream->demand =
			demand_of_sends(model->demands, turn.calls->round.operation, stream->pair);
	for (struct node *node = turn.calls; node; node = node->next)
		node->began = now;
	if (!stream->demand->links->len) {
		await_acknowledgements(stream, now);
		return;
	}
	stream->fluid.drained.fire = call_drained;
	link_sharing_add(model->sharing, &stream->fluid, stream->demand->links,
	                 stream->demand->largest_flow * (double)turn.calls->bytes, now);
}

static void start_task(struct job_runner *runner, struct job_task *task, time_ps now)
{
	struct model *model = CONTAINER_OF(runner, struct model, runner);
	struct node *node = &task->node;

	node->began = now;
	if (node->kind == NODE_COMPUTE) {
		due_nodes_add(model->due, node, now + node->duration);
		return;
	}

	struct stream *stream = stream_of(model, task);

	turns_add(node->kind == NODE_RECEIVE ? &stream->receives : &stream->calls,
	          task->source->sequence, node);
	if (node->kind == NODE_RECEIVE)
		deliver(stream, now);
	else if (task->source->sequence == stream->calls.sequence)
		begin_if_ready(stream, now);
}

static void end_step(struct job_runner *runner, uint32_t rank, time_ps now)
{
	struct model *model = CONTAINER_OF(runner, struct model, runner);

	model->ranks_running--;
	model->step.time = now;
	if (model->records)
		model->records->put(model->records, &(struct record){.kind = RECORD_RANK_DONE,
		                                                     .time = now,
		                                                     .rank_done.rank = rank});
}

/* A rank's earliest call that has not ended, which waits for nothing of the rank's own. */
struct wait {
	const struct job_task *task;
	const struct stream *stream;
};

static void note_waits(struct wait *waits, const struct stream *stream, const struct turns *turns)
{
	for (const struct node *node = turn_at(turns, turns->sequence).calls; node;
	     node = node->next) {
		const struct job_task *task = CONTAINER_OF(node, struct job_task, node);

		if (!waits[task->rank].task || task->source < waits[task->rank].task->source)
			waits[task->rank] = (struct wait){task, stream};
	}
}

static uint32_t awaited_rank(const struct workload *workload, const struct stream *stream)
{
	const struct communicator *communicator = &workload->communicators[stream->communicator];
	g_autofree bool *has_called = g_new0(bool, communicator->member_count);
	uint32_t member = is_collective(stream) ? 0 : stream->pair.sender;

	for (const struct node *node = turn_at(&stream->calls, stream->calls.sequence).calls; node;
	     node = node->next)
		has_called[CONTAINER_OF(node, struct job_task, node)->member] = true;
	while (has_called[member])
		member++;
	return communicator->members[member];
}

static bool refuse_deadlock(const struct model *model, GError **error)
{
	const struct workload *workload = model->workload;
	const struct job *job = workload->job->job;
	g_autofree struct wait *waits = g_new0(struct wait, workload->rank_count);
	g_autofree bool *is_visited = g_new0(bool, workload->rank_count);
	const struct stream *stream;
	GHashTableIter all;
	uint32_t rank = 0;

	for (g_hash_table_iter_init(&all, model->streams);
	     g_hash_table_iter_next(&all, (void **)&stream, NULL);) {
		note_waits(waits, stream, &stream->calls);
		note_waits(waits, stream, &stream->receives);
	}
	while (!waits[rank].task)
		rank++;
	/* Go on from those that only wait for the circle to one that is in it. */
	for (; !is_visited[rank]; rank = awaited_rank(workload, waits[rank].stream))
		is_visited[rank] = true;

	uint32_t other = awaited_rank(workload, waits[rank].stream);
	g_autofree char *place = job_node_place(job, rank, waits[rank].task->source);
	g_autofree char *other_place = job_node_place(job, other, waits[other].task->source);

	return input_error(error,
	                   "%s: the ranks wait for one another in a circle: rank %u waits here for "
	                   "rank %u, which waits for rank %u (%s)",
	                   place, rank, other, awaited_rank(workload, waits[other].stream),
	                   other_place);
}

static bool run_to_the_end(struct model *model, GError **error)
{
	for (time_ps now = 0; model->ranks_running;) {
		if (heap_earliest(&model->timers) > now)
			link_sharing_settle(model->sharing, now);
		now = heap_earliest(&model->timers);
		if (now == TIME_NEVER)
			return refuse_deadlock(model, error);
		if (now > PS_PER_S * 86400 * JOB_MAX_STEP_DAYS)
			return input_error(
				error,
				"a step of the job would take more than the limit of %d days",
				JOB_MAX_STEP_DAYS);
		timer_fire_first(&model->timers);
	}
	return true;
}

bool job_model_run(const struct plan *plan, struct model_network *network,
                   struct record_sink *records, struct modelled_step *step, GError **error)
{
	const struct workload *workload = &plan->workload;
	struct model model = {
		.runner = {start_task, end_step},
		.workload = workload,
		.records = records,
		.demands = demand_finder_new(plan, network),
		.streams = g_hash_table_new_full(hash_stream, same_stream, free_stream, NULL),
		.collectives = g_new0(struct stream *, workload->communicator_count),
		.ranks_running = workload->rank_count,
	};
	const GArray *capacities = demand_finder_capacities(model.demands);
	struct job_walks *walks = job_walks_new(
		workload, communicator_of(workload, &workload->operations[JOB_STEP])->members,
		workload->rank_count, &model.runner, records);

	model.due = due_nodes_new(&model.timers);
	model.sharing = link_sharing_new((const double *)(void *)capacities->data, capacities->len,
	                                 &model.timers);
	for (uint32_t rank = 0; rank < workload->rank_count; rank++)
		job_walks_begin_step(walks, rank, 0, 0);

	bool ended = run_to_the_end(&model, error);

	*step = model.step;
	heap_clear(&model.timers);
	g_hash_table_unref(model.streams);
	g_free(model.collectives);
	due_nodes_free(model.due);
	job_walks_free(walks);
	link_sharing_free(model.sharing);
	demand_finder_free(model.demands);
	return ended;
}
