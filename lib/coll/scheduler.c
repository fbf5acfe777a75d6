/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/scheduler.h"

#include "coll/interconnect.h"
#include "coll/member.h"

struct scheduler {
	struct transfer_context context;
	const struct member *last_member; /* that began a node, or NULL */
	time_ps now;                      /* of scheduler_advance() */
	struct record_sink *arrivals;
	const uint32_t *ranks;
	uint32_t rank_count;
	struct xpu *xpus;    /* of each of those */
	GHashTable *members; /* by membership */
};

static struct member *find_member(struct scheduler *scheduler, const struct membership *membership)
{
	struct member *member = g_hash_table_lookup(scheduler->members, membership);

	if (member)
		return member;

	const uint32_t *rank = bsearch(&membership->rank, scheduler->ranks, scheduler->rank_count,
	                               sizeof(*rank), compare_indexes);

	member = member_new(&scheduler->context, membership,
	                    &scheduler->xpus[rank - scheduler->ranks]);
	g_hash_table_insert(scheduler->members, (void *)membership, member);
	return member;
}

/* A copy needs the state of the peer, which may not have begun to use the communicator. */
static void join_interconnect(struct scheduler *scheduler, struct member *member)
{
	const struct membership *own = member->membership;

	member->has_joined = true;
	for (uint32_t i = 0; i < own->connection_count; i++) {
		const struct connection *connection = member->connections[i].connection;

		if (connection->channel_count || !connection->sends)
			continue;

		struct member *other =
			find_member(scheduler, membership_of(scheduler->context.channel_map,
		                                             own->communicator, connection->peer));

		connection_join(&member->connections[i],
		                member_connection(other, connection->program, own->member));
	}
}

static void end_soon(struct node *node, time_ps at)
{
	timer_set(&node->scheduler->context.timers, &node->timer, at);
}

static void take_turn(struct node_queue *queue, time_ps now)
{
	struct node *node = queue->head;

	if (!node || node->sequence != queue->sequence)
		return;

	struct member *member = find_member(node->scheduler, node->membership);

	node->began = now;
	node->scheduler->last_member = member;
	if (member_run(member, node, now))
		end_soon(node, now);
}

static void end_node(struct node *node, time_ps now)
{
	struct node_queue *queue = node->queue;

	if (queue) {
		queue->head = node->next;
		queue->sequence++;
		take_turn(queue, now);
	}
	node->done(node, now);
}

static void transfers_done(struct transfer_waiter *waiter, time_ps now)
{
	end_node(CONTAINER_OF(waiter, struct node, waiter), now);
}

/* On the wall clock, what follows is timed from when it really begins. */
static void node_is_due(struct timer *timer, time_ps due G_GNUC_UNUSED)
{
	struct node *node = CONTAINER_OF(timer, struct node, timer);

	end_node(node, node->scheduler->now);
}

static void start_in_turn(struct member *member, struct node *node, time_ps now)
{
	struct node **link = &(node->queue = member_queue(member, node))->head;

	if (!member->has_joined)
		join_interconnect(node->scheduler, member);
	if (*link && node->queue->last->sequence < node->sequence)
		link = &node->queue->last->next;
	while (*link && (*link)->sequence < node->sequence)
		link = &(*link)->next;
	node->next = *link;
	*link = node;
	if (!node->next)
		node->queue->last = node;
	if (node == node->queue->head)
		take_turn(node->queue, now);
}

static void wait_at_barrier(struct member *member, struct node *node, time_ps now)
{
	struct record_sink *arrivals = node->scheduler->arrivals;

	for (GSList *item = member->early_openings; item; item = item->next) {
		struct barrier_opening *opening = item->data;

		if (opening->barrier != node->opening.barrier)
			continue;
		node->opening = *opening;
		member->early_openings = g_slist_delete_link(member->early_openings, item);
		g_free(opening);
		end_soon(node, now);
		return;
	}
	node->next = member->at_barriers;
	member->at_barriers = node;
	if (node->arrival)
		arrivals->put(arrivals, &(struct record){.kind = RECORD_BARRIER_ARRIVAL,
		                                         .time = now,
		                                         .arrival = *node->arrival});
}

void scheduler_start(struct scheduler *scheduler, struct node *node, time_ps now)
{
	node->scheduler = scheduler;
	node->queue = NULL;
	node->began = now;
	node->timer = (struct timer){.fire = node_is_due};
	node->waiter.done = transfers_done;
	if (node->kind == NODE_COMPUTE)
		end_soon(node, now + node->duration);
	else if (node->kind == NODE_BARRIER)
		wait_at_barrier(find_member(scheduler, node->membership), node, now);
	else
		start_in_turn(find_member(scheduler, node->membership), node, now);
}

void scheduler_open_barrier(struct scheduler *scheduler, const struct membership *membership,
                            const struct barrier_opening *opening, time_ps now)
{
	if (scheduler->context.stopped)
		return;

	struct member *member = find_member(scheduler, membership);
	struct node **link = &member->at_barriers, *node;

	while ((node = *link) && node->opening.barrier != opening->barrier)
		link = &node->next;
	if (!node) {
		member->early_openings = g_slist_append(member->early_openings,
		                                        g_memdup2(opening, sizeof(*opening)));
		return;
	}
	*link = node->next;
	node->opening = *opening;
	end_node(node, now);
}

void scheduler_leave(struct scheduler *scheduler, const struct membership *membership, time_ps now)
{
	struct qp_access *qps = scheduler->context.qps;

	scheduler->last_member = NULL;
	g_hash_table_remove(scheduler->members, membership);
	if (qps->release)
		qps->release(qps, membership, now);
}

struct scheduler *scheduler_new(const struct scheduler_setup *setup)
{
	struct scheduler *scheduler = g_new(struct scheduler, 1);
	double interconnect_bps = setup->channel_map->workload->interconnect_bps;

	*scheduler = (struct scheduler){
		.context = {.channel_map = setup->channel_map,
	                    .qps = setup->qps,
	                    .records = setup->records,
	                    .interconnect_rate =
	                            interconnect_bps ? byte_time_at(interconnect_bps) : 0},
		.arrivals = setup->arrivals,
		.ranks = setup->ranks,
		.rank_count = setup->rank_count,
		.xpus = g_new0(struct xpu, setup->rank_count),
		.members = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)member_free),
	};
	return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
	if (!scheduler)
		return;
	g_hash_table_unref(scheduler->members);
	heap_clear(&scheduler->context.timers);
	g_free(scheduler->xpus);
	g_free(scheduler);
}

void scheduler_stop(struct scheduler *scheduler)
{
	scheduler->context.stopped = true;
}

void scheduler_advance(struct scheduler *scheduler, time_ps now)
{
	scheduler->now = now;
	for (time_ps due; (due = scheduler_deadline(scheduler)) <= now && due != TIME_NEVER;)
		timer_fire_first(&scheduler->context.timers);
}

time_ps scheduler_deadline(const struct scheduler *scheduler)
{
	return scheduler->context.stopped ? TIME_NEVER : heap_earliest(&scheduler->context.timers);
}

void scheduler_prefetch(const struct scheduler *scheduler, unsigned pass)
{
	if (pass == 0) {
		prefetch_bytes(scheduler, offsetof(struct scheduler, arrivals));
		return;
	}
	if (pass == 1)
		prefetch(scheduler->context.timers.entries);
	if (scheduler->last_member)
		member_prefetch(scheduler->last_member, pass - 1);
}

uint32_t scheduler_step_of(const struct scheduler *scheduler, uint32_t qp)
{
	const struct channel_map *map = scheduler->context.channel_map;
	const struct channel *channel = &map->channels[qp / 2];
	struct member *member = g_hash_table_lookup(
		scheduler->members,
		membership_of_rank(map, channel->communicator, channel->rank[qp % 2]));

	if (!member)
		return NO_INDEX;

	uint32_t peer =
		membership_of_rank(map, channel->communicator, channel->rank[1 - qp % 2])->member;
	const struct connection_state *state = member_connection(member, channel->program, peer);

	if (!state->out.waiter && !state->in.waiter)
		return NO_INDEX;
	return channel->program == POINT_TO_POINT_PROGRAM ? 0 : member->runs[channel->program].step;
}
