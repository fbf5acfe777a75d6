/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/window.h"

/* With fewer busy nodes than this, a window takes less time than sharing it out. */
#define NODES_WORTH_SHARING 48

/* What is prefetched for so many shards fits the first-level cache. */
#define SHARDS_AT_ONCE 8

static time_ps run_shard(const struct fabric *fabric, const struct node *node, time_ps now,
                         time_ps until)
{
	time_ps next = fabric->run_shard(fabric->context, node->shard, now, until);

	for (uint32_t i = node->first_host; i != NO_INDEX; i = fabric->hosts[i].next_of_shard)
		next = time_min(next, frame_queue_time(&fabric->hosts[i].inbox));
	return next;
}

static time_ps run_switch(struct worker *worker, const struct node *node, time_ps until)
{
	uint32_t port;

	/* A port that receives usually sends too. */
	if (node->sw->among_others)
		FOR_EACH_INDEX (port, &node->sw->arriving)
			prefetch(&node->cables[port]);

	time_ps next = switch_run(node->sw, until);

	if (G_UNLIKELY(node->sw->ports_in_pfc))
		index_set_add(&worker->in_pfc, (uint32_t)(node - worker->nodes));
	FOR_EACH_INDEX (port, &node->sw->sent)
		prefetch(node->cables[port].arriving);
	FOR_EACH_INDEX (port, &node->sw->sent) {
		index_set_remove(&node->sw->sent, port);
		notify_receiver(worker, &node->cables[port]);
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
		for (size_t i = 0; i < MIN(frame_queue_length(&host->inbox), USUAL_BURST); i += 2)
			prefetch(host->inbox.head + i);
	} else if (pass == 2) {
		prefetch(host->cable.out->head);
		for (const struct frame *frame = host->inbox.head;
		     frame < host->inbox.tail && frame->time < until; frame++)
			prefetch_bytes(frame->data, frame->stored);
	}
}

/* Each pass asks for what the next will read, so that the misses of several shards overlap. */
static void prefetch_shards(const struct fabric *fabric, struct node *const *nodes, unsigned count,
                            time_ps until)
{
	for (unsigned pass = 0; pass < PREFETCH_PASSES; pass++) {
		for (unsigned i = 0; i < count; i++) {
			if (nodes[i]->window_end == fabric->until) /* it has just run */
				continue;
			prefetch_host(&fabric->hosts[nodes[i]->first_host], pass, until);
			fabric->prefetch_shard(fabric->context, nodes[i]->shard, pass);
		}
	}
}

/* Run a few shards from `first` on, stopping at a switch or at `end`. Returns where they end. */
static uint32_t run_shards(const struct fabric *fabric, struct worker *worker, uint32_t first,
                           uint32_t end, time_ps now, time_ps until)
{
	time_ps *wake = worker->wake.times[WAKE_NODES];
	struct node *awake[SHARDS_AT_ONCE];
	unsigned count = 0;

	for (; first < end && !worker->nodes[first].sw && count < SHARDS_AT_ONCE; first++)
		if (wake[first] < until)
			awake[count++] = &worker->nodes[first];
	if (fabric->prefetch_shard)
		prefetch_shards(fabric, awake, count, until);
	for (unsigned i = 0; i < count; i++) {
		wake[awake[i] - worker->nodes] = run_shard(fabric, awake[i], now, until);
		awake[i]->window_end = fabric->until;
	}
	worker->nodes_run[fabric->running] += count;
	return first;
}

/* Leave a shard's work for its switch's next turn, and return the end of that switch's shards. */
static uint32_t put_off_shards(struct worker *worker, uint32_t shard, time_ps now)
{
	uint32_t index = shard - worker->nodes[shard].after_switch;

	fabric_wake_slot((struct node_slot){worker, index}, now);
	return index + 1 + worker->nodes[index].own_shard_count;
}

static void catch_up_shards(const struct fabric *fabric, struct worker *worker, uint32_t index)
{
	uint32_t end = index + 1 + worker->nodes[index].own_shard_count;

	for (uint32_t i = index + 1; i < end;)
		i = run_shards(fabric, worker, i, end, fabric->own_from, fabric->now);
}

static void run_group(const struct fabric *fabric, struct worker *worker, uint32_t group)
{
	uint32_t end = wake_tree_end(&worker->wake, WAKE_GROUPS, group);
	time_ps *wake = worker->wake.times[WAKE_NODES];

	for (uint32_t i = group * WAKE_FANOUT; i < end;) {
		const struct node *node = &worker->nodes[i];
		time_ps until = node->is_odd ? fabric->odd_until : fabric->until;

		if (wake[i] >= until) {
			i++;
		} else if (node->sw) {
			if (fabric->own == OWN_CATCH_UP)
				catch_up_shards(fabric, worker, i);
			wake[i++] = run_switch(worker, node, until);
			worker->nodes_run[fabric->running]++;
		} else if (node->after_switch && fabric->own == OWN_WAIT) {
			i = put_off_shards(worker, i, fabric->now);
		} else {
			i = run_shards(fabric, worker, i, end, fabric->now, until);
		}
	}
	/* Only now, since a node may wake one that has had its turn. */
	wake_tree_update(&worker->wake, WAKE_GROUPS, group);
}

void window_run_worker(void *context, unsigned index)
{
	const struct fabric *fabric = context;
	struct worker *worker = &fabric->workers[index];
	struct wake_tree *wake = &worker->wake;
	uint32_t first = fabric->running & EARLY_NODES ? 0 : worker->first_late_group;
	uint32_t end =
		fabric->running & LATE_NODES ? wake->counts[WAKE_GROUPS] : worker->first_late_group;

	worker->nodes_run[fabric->running] = 0;
	for (uint32_t top = first / WAKE_FANOUT; top * WAKE_FANOUT < end; top++) {
		if (wake->times[WAKE_TOP][top] >= fabric->until)
			continue;

		uint32_t top_end = MIN(wake_tree_end(wake, WAKE_TOP, top), end);

		for (uint32_t group = MAX(top * WAKE_FANOUT, first); group < top_end; group++)
			if (wake->times[WAKE_GROUPS][group] < fabric->until)
				run_group(fabric, worker, group);
		wake_tree_update(wake, WAKE_TOP, top);
	}
}

static void flush_outboxes(struct worker *worker)
{
	for (uint32_t i = 0; i < worker->crossing_count; i++) {
		const struct cable *cable = worker->crossing[i];
		size_t count = frame_queue_length(cable->out);

		frame_queue_append(cable->inbox, cable->store, cable->out->head, count);
		frame_queue_clear(cable->out, &worker->store);
		wake_receiver(cable);
	}
	worker->crossing_count = 0;
}

static void run_nodes(struct fabric *fabric, enum node_set set)
{
	unsigned count = fabric->worker_count, busy_nodes = 0;

	fabric->running = set;
	for (unsigned i = 0; i < count; i++)
		busy_nodes += fabric->workers[i].nodes_run[set];
	if (fabric->threads && busy_nodes >= NODES_WORTH_SHARING)
		threads_run(fabric->threads);
	else
		for (unsigned i = 0; i < count; i++)
			window_run_worker(fabric, i);
	for (unsigned i = 0; i < count; i++) {
		flush_outboxes(&fabric->workers[i]);
		if (count > 1)
			pool_even_out(&fabric->workers[i].pool,
			              &fabric->workers[(i + 1) % count].pool);
	}
}

time_ps window_longest(const struct fabric *fabric)
{
	return (fabric->alternates ? 4 : 1) * fabric->shortest_delay;
}

time_ps window_first_work(const struct fabric *fabric)
{
	time_ps first = TIME_NEVER;

	for (unsigned i = 0; i < fabric->worker_count; i++)
		first = time_min(first, wake_tree_first(&fabric->workers[i].wake));
	return first;
}

static void run_window(struct fabric *fabric, time_ps until, enum own_shards own)
{
	fabric->own = own;
	fabric->until = until;
	fabric->odd_until = time_min(fabric->now + fabric->shortest_delay, until);
	/* Unless some work is due more than a link delay before the end, no order matters. */
	if (fabric->worker_count > 1 &&
	    time_min(window_first_work(fabric), until) + fabric->shortest_delay < until) {
		run_nodes(fabric, EARLY_NODES);
		run_nodes(fabric, LATE_NODES);
	} else {
		run_nodes(fabric, ALL_NODES);
	}
	fabric->now = until;
}

void window_run(struct fabric *fabric, time_ps until)
{
	time_ps middle = fabric->now + 2 * fabric->shortest_delay;

	if (until <= middle) {
		run_window(fabric, until, OWN_RUN);
		return;
	}
	fabric->own_from = fabric->now;
	run_window(fabric, middle, OWN_WAIT);
	run_window(fabric, until, OWN_CATCH_UP);
}

void window_catch_up(struct fabric *fabric)
{
	if (window_first_work(fabric) < fabric->now)
		window_run(fabric, fabric->now);
}
