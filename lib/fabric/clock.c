/* SPDX-License-Identifier: BSD-3-Clause */
/* The virtual clock, and the passing of frames between nodes. */

#include "fabric/network.h"

/* With fewer busy nodes than this, a window takes less time than sharing it out. */
#define NODES_WORTH_SHARING 48
#define DEADLOCK_CHECK_INTERVAL (200 * PS_PER_US)

/* The least and most room that a shard is offered at once. */
#define LEAST_BURST 8
#define MOST_BURST 64

void fabric_wake_slot(struct node_slot slot, time_ps at)
{
	time_ps *group = &slot.worker->group_wake[slot.index / NODES_PER_GROUP];

	slot.worker->wake[slot.index] = time_min(slot.worker->wake[slot.index], at);
	*group = time_min(*group, at);
}

void fabric_wake(struct fabric *fabric, uint32_t shard, time_ps at)
{
	fabric_wake_slot(fabric->shard_slots[shard], at);
}

static inline void tell_receiver(const struct cable *cable)
{
	time_ps at = cable->inbox->head->time;

	*cable->wake = time_min(*cable->wake, at);
	*cable->group_wake = time_min(*cable->group_wake, at);
	if (cable->arriving)
		port_set_add(cable->arriving, cable->port);
}

/* Once a window at most for a cable with an outbox. */
static inline void announce(struct worker *worker, struct cable *cable)
{
	if (G_LIKELY(cable->out == cable->inbox))
		tell_receiver(cable);
	else
		worker->crossing[worker->crossing_count++] = cable;
}

unsigned fabric_arrivals(struct fabric *fabric, uint32_t port, time_ps until,
                         const struct frame **frames)
{
	const struct frame_queue *inbox = &fabric->hosts[port].inbox;
	const struct frame *end = inbox->head;

	while (end < inbox->tail && end->time < until)
		end++;
	*frames = inbox->head;
	return (unsigned)(end - inbox->head);
}

void fabric_consume(struct fabric *fabric, uint32_t port, unsigned count)
{
	struct host *host = &fabric->hosts[port];

	if (!count)
		return;
	pool_put(&host->worker->pool, host->inbox.head, count);
	frame_queue_pop(&host->inbox, count);
}

unsigned fabric_reserve(struct fabric *fabric, uint32_t port, uint8_t *const **buffers,
                        struct frame **frames)
{
	struct host *host = &fabric->hosts[port];
	struct frame_queue *out = host->cable.out;
	struct pool *pool = &host->worker->pool;

	if (out->end - out->tail < LEAST_BURST)
		frame_queue_make_room(out, LEAST_BURST);
	if (G_UNLIKELY(pool_available(pool) < MOST_BURST))
		pool_refill(pool);
	*buffers = pool->top;
	*frames = out->tail;
	return (unsigned)MIN(out->end - out->tail, MOST_BURST);
}

void fabric_send(struct fabric *fabric, uint32_t port, unsigned count)
{
	struct host *host = &fabric->hosts[port];
	struct frame_queue *out = host->cable.out;
	bool was_empty = frame_queue_is_empty(out);
	time_ps delay = host->delay;

	if (!count)
		return;
	for (unsigned i = 0; i < count; i++)
		out->tail[i].time += delay;
	out->tail += count;
	host->worker->pool.top += count;
	if (was_empty)
		announce(host->worker, &host->cable);
}

static time_ps run_shard(const struct fabric *fabric, const struct node *node)
{
	time_ps next = fabric->run_shard(fabric->context, node->shard, fabric->now, fabric->until);

	for (uint32_t i = node->first_host; i != NO_INDEX; i = fabric->hosts[i].next_of_shard)
		next = time_min(next, frame_queue_time(&fabric->hosts[i].inbox));
	return next;
}

static time_ps run_switch(const struct fabric *fabric, struct worker *worker,
                          const struct node *node)
{
	time_ps next = switch_run(node->sw, fabric->until);
	uint32_t port;

	FOR_EACH_PORT (port, &node->sw->sent)
		prefetch(&node->cables[port]);
	FOR_EACH_PORT (port, &node->sw->sent) {
		port_set_remove(&node->sw->sent, port);
		announce(worker, &node->cables[port]);
	}
	return next;
}

static void prefetch_host(const struct host *host, unsigned pass, time_ps until)
{
	if (pass == 0) {
		prefetch_bytes(host, offsetof(struct host, outbox));
	} else if (pass == 1) {
		prefetch(host->cable.out);
		prefetch(host->cable.arriving);
		for (const struct frame *frame = host->inbox.head;
		     frame < host->inbox.tail && frame < host->inbox.head + LEAST_BURST; frame += 2)
			prefetch(frame);
	} else if (pass == 2) {
		prefetch_bytes(host->cable.out->tail, LEAST_BURST * sizeof(struct frame));
		for (const struct frame *frame = host->inbox.head;
		     frame < host->inbox.tail && frame->time < until; frame++)
			prefetch_bytes(frame->data, frame->stored);
	}
}

/* Each pass asks for what the next will read, so that the misses of a whole group overlap. */
static void prefetch_nodes(const struct fabric *fabric, const struct worker *worker, uint32_t first,
                           uint32_t end)
{
	const struct node *awake[NODES_PER_GROUP];
	unsigned count = 0;

	for (uint32_t i = first; i < end; i++) {
		if (worker->wake[i] >= fabric->until)
			continue;
		if (worker->nodes[i].sw)
			prefetch_bytes(worker->nodes[i].sw, offsetof(struct fabric_switch, hooks));
		else
			awake[count++] = &worker->nodes[i];
	}
	for (unsigned pass = 0; pass < PREFETCH_PASSES; pass++) {
		for (unsigned i = 0; i < count; i++) {
			prefetch_host(&fabric->hosts[awake[i]->first_host], pass, fabric->until);
			fabric->prefetch_shard(fabric->context, awake[i]->shard, pass);
		}
	}
}

static void run_group(const struct fabric *fabric, struct worker *worker, uint32_t group)
{
	uint32_t first = group * NODES_PER_GROUP;
	uint32_t end = MIN(first + NODES_PER_GROUP, worker->node_count);
	time_ps least = TIME_NEVER;

	if (fabric->prefetch_shard)
		prefetch_nodes(fabric, worker, first, end);
	for (uint32_t i = first; i < end; i++) {
		const struct node *node = &worker->nodes[i];

		if (worker->wake[i] < fabric->until) {
			worker->wake[i] = node->sw ? run_switch(fabric, worker, node)
			                           : run_shard(fabric, node);
			worker->nodes_run++;
		}
	}
	/* Only now, since a node may wake one that has had its turn. */
	for (uint32_t i = first; i < end; i++)
		least = time_min(least, worker->wake[i]);
	worker->group_wake[group] = least;
}

void fabric_run_worker(void *context, unsigned index)
{
	const struct fabric *fabric = context;
	struct worker *worker = &fabric->workers[index];

	worker->nodes_run = 0;
	for (uint32_t group = 0; group < worker->group_count; group++)
		if (worker->group_wake[group] < fabric->until)
			run_group(fabric, worker, group);
}

static void hand_over(struct worker *worker)
{
	for (uint32_t i = 0; i < worker->crossing_count; i++) {
		const struct cable *cable = worker->crossing[i];
		size_t count = frame_queue_length(cable->out);

		frame_queue_append(cable->inbox, cable->out->head, count);
		frame_queue_pop(cable->out, count);
		tell_receiver(cable);
	}
	worker->crossing_count = 0;
}

static void run_window(struct fabric *fabric)
{
	unsigned count = fabric->worker_count, busy_nodes = 0;

	for (unsigned i = 0; i < count; i++)
		busy_nodes += fabric->workers[i].nodes_run;
	if (fabric->team && busy_nodes >= NODES_WORTH_SHARING)
		team_run(fabric->team);
	else
		for (unsigned i = 0; i < count; i++)
			fabric_run_worker(fabric, i);
	for (unsigned i = 0; count > 1 && i < count; i++) {
		hand_over(&fabric->workers[i]);
		pool_even_out(&fabric->workers[i].pool, &fabric->workers[(i + 1) % count].pool);
	}
}

time_ps fabric_next_event(const struct fabric *fabric)
{
	time_ps next = TIME_NEVER;

	for (unsigned i = 0; i < fabric->worker_count; i++)
		for (uint32_t group = 0; group < fabric->workers[i].group_count; group++)
			next = time_min(next, fabric->workers[i].group_wake[group]);
	return time_max(next, fabric->now);
}

void fabric_limit_window(struct fabric *fabric, time_ps longest)
{
	fabric->window = time_min(fabric->shortest_delay, longest);
}

bool fabric_step(struct fabric *fabric, time_ps limit)
{
	time_ps start;

	if (fabric->deadlock && limit == TIME_NEVER)
		return false;
	/* Faults happen as time passes them, but are no reason for it to pass. */
	while ((start = time_min(fabric_next_event(fabric), limit)) != TIME_NEVER &&
	       faults_next_time(fabric->faults) <= start) {
		fabric->now = faults_next_time(fabric->faults);
		faults_apply_next(fabric->faults);
	}
	if (start != TIME_NEVER)
		fabric->now = time_max(fabric->now, start);
	if (start == limit)
		return false;
	fabric->until =
		time_min(time_min(start + fabric->window, limit), faults_next_time(fabric->faults));
	run_window(fabric);
	fabric->now = fabric->until;
	if (fabric->now >= fabric->next_deadlock_check && !fabric->deadlock) {
		fabric->deadlock = deadlock_find(fabric);
		fabric->next_deadlock_check = fabric->now + DEADLOCK_CHECK_INTERVAL;
	}
	return true;
}

time_ps fabric_now(const struct fabric *fabric)
{
	return fabric->now;
}
