/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/window.h"

/* With fewer busy nodes than this, a window takes less time than sharing it out. */
#define NODES_WORTH_SHARING 48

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

	if (G_UNLIKELY(node->sw->ports_in_pfc))
		index_set_add(&worker->in_pfc, (uint32_t)(node - worker->nodes));
	FOR_EACH_INDEX (port, &node->sw->sent)
		prefetch(&node->cables[port]);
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
	const struct node *awake[WAKE_FANOUT];
	unsigned count = 0;

	for (uint32_t i = first; i < end; i++) {
		if (worker->wake.times[WAKE_NODES][i] >= fabric->until)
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
	uint32_t first = group * WAKE_FANOUT,
		 end = wake_tree_end(&worker->wake, WAKE_GROUPS, group);
	time_ps *wake = worker->wake.times[WAKE_NODES];

	if (fabric->prefetch_shard)
		prefetch_nodes(fabric, worker, first, end);
	for (uint32_t i = first; i < end; i++) {
		const struct node *node = &worker->nodes[i];

		if (wake[i] < fabric->until) {
			wake[i] = node->sw ? run_switch(fabric, worker, node)
			                   : run_shard(fabric, node);
			worker->nodes_run++;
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

	worker->nodes_run = 0;
	for (uint32_t top = 0; top < wake->counts[WAKE_TOP]; top++) {
		if (wake->times[WAKE_TOP][top] >= fabric->until)
			continue;

		uint32_t end = wake_tree_end(wake, WAKE_TOP, top);

		for (uint32_t group = top * WAKE_FANOUT; group < end; group++)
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

		frame_queue_append(cable->inbox, cable->out->head, count);
		frame_queue_pop(cable->out, count);
		wake_receiver(cable);
	}
	worker->crossing_count = 0;
}

void window_run(struct fabric *fabric)
{
	unsigned count = fabric->worker_count, busy_nodes = 0;

	for (unsigned i = 0; i < count; i++)
		busy_nodes += fabric->workers[i].nodes_run;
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
