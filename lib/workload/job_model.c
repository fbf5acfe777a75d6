/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/job_model.h"

#include "base/random.h"
#include "coll/job_walk.h"

/* One collective, or one send with its receive. */
struct exchange {
	uint32_t communicator;
	struct rank_pair pair; /* of NO_INDEX for a collective */
	uint32_t sequence;

	struct model *model;
	struct node *callers; /* the members, or the sender, linked by `next` */
	uint32_t callers_awaited;
	struct node *receiver;
	bool has_turn, is_delivered;
	const struct demand *demand;
	struct fluid_operation fluid;
};

struct model {
	struct job_runner runner;
	const struct workload *workload;
	struct record_sink *records;
	struct demand_finder *demands;
	struct link_sharing *sharing;
	struct heap timers;
	GHashTable *exchanges;
	uint32_t ranks_running;
	struct modelled_step step;
};

static guint hash_exchange(const void *key)
{
	const struct exchange *exchange = key;

	return (guint)hash_mix(
		hash_mix((uint64_t)exchange->communicator << 32 | exchange->sequence) ^
		((uint64_t)exchange->pair.sender << 32 | exchange->pair.receiver));
}

static gboolean same_exchange(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct exchange, sequence) + sizeof(uint32_t)) == 0;
}

static void free_exchange(void *exchange)
{
	g_free(((struct exchange *)exchange)->fluid.users);
	g_free(exchange);
}

static bool is_collective(const struct exchange *exchange)
{
	return exchange->pair.sender == NO_INDEX;
}

static struct exchange *find_exchange(struct model *model, uint32_t communicator,
                                      struct rank_pair pair, uint32_t sequence)
{
	struct exchange key = {communicator, pair, sequence, model, .has_turn = !sequence};
	struct exchange *exchange = g_hash_table_lookup(model->exchanges, &key);

	if (exchange)
		return exchange;
	key.callers_awaited =
		is_collective(&key) ? model->workload->communicators[communicator].member_count : 1;
	g_hash_table_add(model->exchanges, exchange = g_memdup2(&key, sizeof(key)));
	return exchange;
}

static void node_is_due(struct timer *timer, time_ps now)
{
	struct node *node = CONTAINER_OF(timer, struct node, timer);

	node->done(node, now);
}

static void end_at(struct model *model, struct node *node, time_ps at)
{
	node->timer = (struct timer){.fire = node_is_due};
	timer_set(&model->timers, &node->timer, at);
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

static void begin_if_ready(struct exchange *exchange, time_ps now);

static void exchange_ended(struct timer *timer, time_ps now)
{
	struct exchange *exchange = CONTAINER_OF(timer, struct exchange, fluid.drained);
	struct model *model = exchange->model;
	struct node *callers = g_steal_pointer(&exchange->callers), *receiver = exchange->receiver;
	struct exchange *next = find_exchange(model, exchange->communicator, exchange->pair,
	                                      exchange->sequence + 1);

	record_payload(model, exchange->demand->network_bytes * (double)callers->bytes, false, now);
	record_payload(model, exchange->demand->interconnect_bytes * (double)callers->bytes, true,
	               now);
	exchange->is_delivered = true;
	if (receiver || is_collective(exchange))
		g_hash_table_remove(model->exchanges, exchange);
	next->has_turn = true;
	if (next->receiver)
		next->receiver->began = now;
	begin_if_ready(next, now);
	if (receiver)
		receiver->done(receiver, now);
	for (struct node *node; (node = callers);) {
		callers = node->next;
		node->done(node, now);
	}
}

static void await_acknowledgements(struct exchange *exchange, time_ps now)
{
	exchange->fluid.drained.fire = exchange_ended;
	timer_set(&exchange->model->timers, &exchange->fluid.drained,
	          now + exchange->demand->waits);
}

static void exchange_drained(struct timer *timer, time_ps now)
{
	struct exchange *exchange = CONTAINER_OF(timer, struct exchange, fluid.drained);

	link_sharing_remove(exchange->model->sharing, &exchange->fluid);
	await_acknowledgements(exchange, now);
}

static void begin_if_ready(struct exchange *exchange, time_ps now)
{
	if (!exchange->has_turn || exchange->callers_awaited)
		return;

	struct model *model = exchange->model;
	const struct demand *demand = exchange->demand =
		demand_of(model->demands, exchange->callers->round.operation,
	                  is_collective(exchange) ? NULL : &exchange->pair);

	for (struct node *node = exchange->callers; node; node = node->next)
		node->began = now;
	if (!demand->links->len) {
		await_acknowledgements(exchange, now);
		return;
	}
	exchange->fluid.drained.fire = exchange_drained;
	link_sharing_add(model->sharing, &exchange->fluid, demand->links,
	                 demand->largest_flow * (double)exchange->callers->bytes, now);
}

static struct rank_pair pair_of(const struct job_task *task)
{
	if (task->node.kind == NODE_COLLECTIVE)
		return (struct rank_pair){NO_INDEX, NO_INDEX};
	return task->node.kind == NODE_SEND ? (struct rank_pair){task->member, task->node.peer}
	                                    : (struct rank_pair){task->node.peer, task->member};
}

static void start_task(struct job_runner *runner, struct job_task *task, time_ps now)
{
	struct model *model = CONTAINER_OF(runner, struct model, runner);
	struct node *node = &task->node;

	node->began = now;
	if (node->kind == NODE_COMPUTE) {
		end_at(model, node, now + node->duration);
		return;
	}

	struct exchange *exchange = find_exchange(
		model, model->workload->operations[node->round.operation].communicator,
		pair_of(task), task->source->sequence);

	if (node->kind != NODE_RECEIVE) {
		node->next = exchange->callers;
		exchange->callers = node;
		exchange->callers_awaited--;
		begin_if_ready(exchange, now);
	} else if (exchange->is_delivered) {
		g_hash_table_remove(model->exchanges, exchange);
		end_at(model, node, now);
	} else {
		exchange->receiver = node;
	}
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
	const struct exchange *exchange;
};

static void note_wait(struct wait *waits, const struct exchange *exchange, const struct node *node)
{
	const struct job_task *task = CONTAINER_OF(node, struct job_task, node);

	if (!waits[task->rank].task || task->source < waits[task->rank].task->source)
		waits[task->rank] = (struct wait){task, exchange};
}

static uint32_t awaited_rank(const struct workload *workload, const struct exchange *exchange)
{
	const struct communicator *communicator = &workload->communicators[exchange->communicator];
	g_autofree bool *has_called = g_new0(bool, communicator->member_count);
	uint32_t member = is_collective(exchange) ? 0 : exchange->pair.sender;

	for (const struct node *node = exchange->callers; node; node = node->next)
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
	const struct exchange *exchange;
	GHashTableIter all;
	uint32_t rank = 0;

	for (g_hash_table_iter_init(&all, model->exchanges);
	     g_hash_table_iter_next(&all, (void **)&exchange, NULL);) {
		for (const struct node *node = exchange->callers; node; node = node->next)
			note_wait(waits, exchange, node);
		if (exchange->receiver)
			note_wait(waits, exchange, exchange->receiver);
	}
	while (!waits[rank].task)
		rank++;
	/* Go on from those that only wait for the circle to one that is in it. */
	for (; !is_visited[rank]; rank = awaited_rank(workload, waits[rank].exchange))
		is_visited[rank] = true;

	uint32_t other = awaited_rank(workload, waits[rank].exchange);
	g_autofree char *place = job_node_place(job, rank, waits[rank].task->source);
	g_autofree char *other_place = job_node_place(job, other, waits[other].task->source);

	return input_error(error,
	                   "%s: the ranks wait for one another in a circle: rank %u waits here for "
	                   "rank %u, which waits for rank %u (%s)",
	                   place, rank, other, awaited_rank(workload, waits[other].exchange),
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
		.exchanges =
			g_hash_table_new_full(hash_exchange, same_exchange, free_exchange, NULL),
		.ranks_running = workload->rank_count,
	};
	const GArray *capacities = demand_finder_capacities(model.demands);
	struct job_walks *walks = job_walks_new(
		workload, communicator_of(workload, &workload->operations[JOB_STEP])->members,
		workload->rank_count, &model.runner, records);

	model.sharing = link_sharing_new((const double *)(void *)capacities->data, capacities->len,
	                                 &model.timers);
	for (uint32_t rank = 0; rank < workload->rank_count; rank++)
		job_walks_begin_step(walks, rank, 0, 0);

	bool ended = run_to_the_end(&model, error);

	*step = model.step;
	heap_clear(&model.timers);
	g_hash_table_unref(model.exchanges);
	job_walks_free(walks);
	link_sharing_free(model.sharing);
	demand_finder_free(model.demands);
	return ended;
}
