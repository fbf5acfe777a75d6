/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/workload_graph.h"

#include "coll/workload_barriers.h"

/* One rank's part in one operation, and what it keeps from one pass to the next. */
struct part {
	const struct membership *membership;
	uint32_t operation;
	uint32_t next_iteration; /* they count on through a stage's passes */
	uint64_t rounds;         /* that it has begun */
	struct chain *chain;     /* while it is under way */
};

/* One rank's way through one tenant. */
struct walk {
	struct workload_graphs *graphs;
	struct part *first, *end;
	struct part *stage_first, *next;
	uint32_t epoch, pass;
	uint32_t chains_running;
};

struct exchange {
	struct node node;
	struct chain *chain;
};

/* A part that is under way. */
struct chain {
	struct node wait; /* the gate, a delay or the round's barrier */
	struct walk *walk;
	struct part *part;
	const struct operation *operation;
	struct barrier_arrival arrival;
	uint32_t first_iteration;
	time_ps size_start; /* when the first round of this size was due, which all members agree on
	                     */
	time_ps start;      /* of this round */
	uint32_t exchange_count, exchanges_running;
	struct exchange exchanges[]; /* one collective, or the sends and then the receives */
};

struct workload_graphs {
	struct scheduler *scheduler;
	const struct channel_map *map;
	const struct workload *workload;
	struct record_sink *records;
	GArray *parts; /* by rank, then by operation */
	GArray *walks;
};

static void start_next_parts(struct walk *walk, time_ps now);
static void round_barrier_opened(struct node *node, time_ps now);

static void start_wait(struct chain *chain, struct node node, time_ps now)
{
	chain->wait = node;
	chain->wait.membership = chain->part->membership;
	scheduler_start(chain->walk->graphs->scheduler, &chain->wait, now);
}

/* The round is the last of its size if it ends at this time or later. */
static time_ps final_from(const struct chain *chain)
{
	const struct workload *workload = chain->walk->graphs->workload;
	const struct operation *operation = chain->operation;
	time_ps filled = chain->size_start + operation->fill_time;

	if (!operation->fill_time)
		return chain->arrival.round.iteration + 1 - chain->first_iteration <
		                       operation->iterations
		               ? TIME_NEVER
		               : 0;
	/* A rank alone would fill the time with nothing but barriers. */
	if (chain->arrival.barrier.parties == 1 && !operation->gap)
		return 0;
	return filled - time_min(filled, time_max(operation->gap, workload->barrier_time));
}

static bool is_last_size(const struct chain *chain)
{
	return chain->arrival.round.size_index + 1 == chain->operation->size_count;
}

static void end_round(struct chain *chain, time_ps now)
{
	const struct walk *walk = chain->walk;
	struct barrier_arrival *arrival = &chain->arrival;
	struct record_sink *records = walk->graphs->records;

	records->put(records,
	             &(struct record){.kind = RECORD_RANK_DONE,
	                              .time = now,
	                              .rank_done = {arrival->round, chain->part->membership->rank,
	                                            chain->start}});
	arrival->final_from = final_from(chain);
	arrival->held = !is_last_size(chain) && arrival->final_from != TIME_NEVER;
	if (is_last_size(chain))
		arrival->next = barrier_after(walk->graphs->workload, chain->part->operation,
		                              walk->epoch, walk->pass);
	start_wait(chain,
	           (struct node){.kind = NODE_BARRIER,
	                         .done = round_barrier_opened,
	                         .arrival = arrival,
	                         .opening.barrier = arrival->barrier.id},
	           now);
}

static void exchange_done(struct node *node, time_ps now)
{
	struct chain *chain = CONTAINER_OF(node, struct exchange, node)->chain;

	if (--chain->exchanges_running == 0)
		end_round(chain, now);
}

static void begin_round(struct node *delay, time_ps now)
{
	struct chain *chain = CONTAINER_OF(delay, struct chain, wait);
	uint64_t sequence = chain->part->rounds++;

	chain->start = now;
	chain->exchanges_running = chain->exchange_count;
	for (uint32_t i = 0; i < chain->exchange_count; i++) {
		struct node *node = &chain->exchanges[i].node;

		node->sequence = sequence;
		node->round = chain->arrival.round;
		node->bytes = chain->operation->sizes[node->round.size_index];
		scheduler_start(chain->walk->graphs->scheduler, node, now);
	}
}

/* Call when a barrier has opened. */
static void delay_round(struct chain *chain, time_ps gap, time_ps now)
{
	const struct barrier_opening *opening = &chain->wait.opening;
	time_ps due = time_max(opening->time, opening->last_arrival + gap);

	if (chain->arrival.round.iteration == chain->first_iteration)
		chain->size_start = due;
	start_wait(chain,
	           (struct node){.kind = NODE_COMPUTE,
	                         .done = begin_round,
	                         .duration = due - time_min(due, now)},
	           now);
}

static void end_chain(struct chain *chain, time_ps now)
{
	struct walk *walk = chain->walk;
	struct part *part = chain->part;
	const struct tenant *tenant = &walk->graphs->workload->tenants[chain->operation->tenant];

	part->next_iteration = chain->arrival.last_pass ? 0 : chain->arrival.round.iteration + 1;
	if (chain->arrival.last_pass && walk->epoch + 1 >= tenant->repeats)
		scheduler_leave(walk->graphs->scheduler, part->membership, now);
	g_clear_pointer(&part->chain, g_free);
	if (--walk->chains_running == 0)
		start_next_parts(walk, now);
}

static void round_barrier_opened(struct node *node, time_ps now)
{
	struct chain *chain = CONTAINER_OF(node, struct chain, wait);
	struct round *round = &chain->arrival.round;

	if (!node->opening.final) {
		round->iteration++;
	} else if (!is_last_size(chain)) {
		round->size_index++;
		round->iteration = chain->first_iteration;
	} else {
		end_chain(chain, now);
		return;
	}
	delay_round(chain, chain->operation->gap, now);
}

/* Only a stage or a tenant that repeats has a delay before its first operations. */
static void gate_opened(struct node *node, time_ps now)
{
	struct chain *chain = CONTAINER_OF(node, struct chain, wait);
	const struct walk *walk = chain->walk;
	const struct workload *workload = walk->graphs->workload;
	const struct stage *stage = stage_of(workload, chain->operation);
	bool begins_stage = stage->parallel || chain->part->operation == stage->first_operation;
	time_ps gap = 0;

	if (begins_stage && walk->pass)
		gap = stage->gap;
	else if (begins_stage && walk->epoch && chain->operation->stage == 0)
		gap = workload->tenants[chain->operation->tenant].gap;
	delay_round(chain, gap, now);
}

static void add_exchange(struct chain *chain, enum node_kind kind, uint32_t peer)
{
	uint32_t ordinal = chain->exchange_count++;

	chain->exchanges[ordinal] = (struct exchange){
		{.kind = kind,
	         .done = exchange_done,
	         .membership = chain->part->membership,
	         .peer = peer,
	         .ordinal = ordinal},
		chain,
	};
}

static struct chain *chain_new(struct walk *walk, struct part *part)
{
	const struct workload *workload = walk->graphs->workload;
	const struct operation *operation = &workload->operations[part->operation];
	const struct group *group = &walk->graphs->map->groups[part->operation];
	uint32_t member = part->membership->member;
	uint32_t sends = group->pairs ? bucket_size(&group->pairs_from, member) : 0;
	uint32_t receives = group->pairs ? bucket_size(&group->pairs_to, member) : 0;
	struct chain *chain =
		g_malloc(sizeof(*chain) + MAX(sends + receives, 1) * sizeof(*chain->exchanges));

	*chain = (struct chain){
		.walk = walk,
		.part = part,
		.operation = operation,
		.arrival = {.barrier = round_barrier(workload, part->operation),
	                    .round = {part->operation, walk->epoch, 0, part->next_iteration},
	                    .last_pass = walk->pass + 1 >= stage_of(workload, operation)->repeats},
		.first_iteration = part->next_iteration,
	};
	if (!group->pairs)
		add_exchange(chain, NODE_COLLECTIVE, NO_INDEX);
	for (uint32_t i = 0; i < sends; i++)
		add_exchange(chain, NODE_SEND,
		             group->pairs[bucket_items(&group->pairs_from, member)[i]].receiver);
	for (uint32_t i = 0; i < receives; i++)
		add_exchange(chain, NODE_RECEIVE,
		             group->pairs[bucket_items(&group->pairs_to, member)[i]].sender);
	return chain;
}

static const struct operation *operation_of(const struct workload_graphs *graphs,
                                            const struct part *part)
{
	return &graphs->workload->operations[part->operation];
}

static bool next_is_of_stage(const struct walk *walk)
{
	return walk->next < walk->end &&
	       operation_of(walk->graphs, walk->next)->stage ==
	               operation_of(walk->graphs, walk->stage_first)->stage;
}

/* After the rank's last part in a stage: to its next pass, stage or epoch. False at the end. */
static bool leave_stage(struct walk *walk)
{
	const struct workload *workload = walk->graphs->workload;
	const struct operation *operation = operation_of(walk->graphs, walk->stage_first);

	if (++walk->pass < stage_of(workload, operation)->repeats) {
		walk->next = walk->stage_first;
		return true;
	}
	walk->pass = 0;
	if (walk->next == walk->end) {
		if (++walk->epoch >= workload->tenants[operation->tenant].repeats)
			return false;
		walk->next = walk->first;
	}
	walk->stage_first = walk->next;
	return true;
}

static void start_next_parts(struct walk *walk, time_ps now)
{
	const struct workload *workload = walk->graphs->workload;

	if (!next_is_of_stage(walk) && !leave_stage(walk))
		return;

	bool parallel = stage_of(workload, operation_of(walk->graphs, walk->next))->parallel;

	do {
		struct part *part = walk->next++;

		part->chain = chain_new(walk, part);
		walk->chains_running++;
		start_wait(
			part->chain,
			(struct node){.kind = NODE_BARRIER,
		                      .done = gate_opened,
		                      .opening.barrier = gate_before(workload, part->operation).id},
			now);
	} while (parallel && next_is_of_stage(walk));
}

/* As in coll/workload_barriers.h, an operation has the number of its communicator. */
static void add_parts(struct workload_graphs *graphs, uint32_t rank)
{
	const struct channel_map *map = graphs->map;

	for (uint32_t i = 0; i < bucket_size(&map->of_rank, rank); i++) {
		const struct membership *membership =
			&map->memberships[bucket_items(&map->of_rank, rank)[i]];

		g_array_append_vals(graphs->parts,
		                    &(struct part){.membership = membership,
		                                   .operation = membership->communicator},
		                    1);
	}
}

static void add_walks(struct workload_graphs *graphs)
{
	struct walk *walk = NULL;

	for (guint i = 0; i < graphs->parts->len; i++) {
		struct part *part = &g_array_index(graphs->parts, struct part, i);

		if (!walk || part->membership->rank != walk->first->membership->rank ||
		    operation_of(graphs, part)->tenant !=
		            operation_of(graphs, walk->first)->tenant) {
			g_array_append_vals(graphs->walks,
			                    &(struct walk){.graphs = graphs,
			                                   .first = part,
			                                   .stage_first = part,
			                                   .next = part},
			                    1);
			walk = &g_array_index(graphs->walks, struct walk, graphs->walks->len - 1);
		}
		walk->end = part + 1;
	}
}

struct workload_graphs *workload_graphs_new(struct scheduler *scheduler,
                                            const struct scheduler_setup *setup)
{
	struct workload_graphs *graphs = g_new(struct workload_graphs, 1);

	*graphs = (struct workload_graphs){
		.scheduler = scheduler,
		.map = setup->channel_map,
		.workload = setup->channel_map->workload,
		.records = setup->records,
		.parts = g_array_new(false, false, sizeof(struct part)),
		.walks = g_array_new(false, false, sizeof(struct walk)),
	};
	for (uint32_t i = 0; i < setup->rank_count; i++)
		add_parts(graphs, setup->ranks[i]);
	add_walks(graphs);
	for (guint i = 0; i < graphs->walks->len; i++)
		start_next_parts(&g_array_index(graphs->walks, struct walk, i), 0);
	return graphs;
}

void workload_graphs_free(struct workload_graphs *graphs)
{
	if (!graphs)
		return;
	for (guint i = 0; i < graphs->parts->len; i++)
		g_free(g_array_index(graphs->parts, struct part, i).chain);
	g_array_unref(graphs->parts);
	g_array_unref(graphs->walks);
	g_free(graphs);
}
