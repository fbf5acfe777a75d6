/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/all_ranks.h"

#include "coll/workload_barriers.h"
#include "coll/workload_graph.h"

struct all_ranks {
	const struct channel_map *map;
	uint32_t *ranks;
	struct scheduler *scheduler;
	struct workload_graphs *graphs;
	struct barriers *barriers;
	struct record_sink arrivals;
	GQueue events; /* of barriers that are about to open */
	uint32_t tenants_running;
};

static void queue_event(struct all_ranks *ranks, struct barrier_event event)
{
	g_queue_push_tail(&ranks->events, g_memdup2(&event, sizeof(event)));
}

static void arrive(struct record_sink *sink, const struct record *record)
{
	struct all_ranks *ranks = CONTAINER_OF(sink, struct all_ranks, arrivals);
	struct barrier_event events[MAX_BARRIER_EVENTS];
	unsigned count = barriers_arrive(ranks->barriers, &record->arrival, record->time, events);

	for (unsigned i = 0; i < count; i++)
		queue_event(ranks, events[i]);
}

struct all_ranks *all_ranks_new(const struct channel_map *map, struct qp_access *qps,
                                struct record_sink *records)
{
	const struct workload *workload = map->workload;
	struct all_ranks *ranks = g_new(struct all_ranks, 1);

	*ranks = (struct all_ranks){
		.map = map,
		.ranks = g_new(uint32_t, workload->rank_count),
		.barriers = workload_barriers_new(workload),
		.arrivals = {.put = arrive},
		.tenants_running = workload->tenant_count,
	};
	for (uint32_t rank = 0; rank < workload->rank_count; rank++)
		ranks->ranks[rank] = rank;

	struct scheduler_setup setup = {map, ranks->ranks, workload->rank_count,
	                                qps, records,      &ranks->arrivals};

	ranks->scheduler = scheduler_new(&setup);
	ranks->graphs = workload_graphs_new(ranks->scheduler, &setup);
	for (uint32_t tenant = 0; tenant < workload->tenant_count; tenant++)
		queue_event(ranks, tenant_start(workload, tenant, 0));
	return ranks;
}

void all_ranks_free(struct all_ranks *ranks)
{
	scheduler_free(ranks->scheduler);
	workload_graphs_free(ranks->graphs);
	barriers_free(ranks->barriers);
	g_queue_clear_full(&ranks->events, g_free);
	g_free(ranks->ranks);
	g_free(ranks);
}

static time_ps next_opening(const struct all_ranks *ranks)
{
	return ranks->events.head
	               ? ((const struct barrier_event *)ranks->events.head->data)->opening.time
	               : TIME_NEVER;
}

void all_ranks_advance(struct all_ranks *ranks, time_ps now)
{
	while (next_opening(ranks) <= now) {
		g_autofree struct barrier_event *event = g_queue_pop_head(&ranks->events);
		struct membership_range waiting = barrier_memberships(ranks->map, event->barrier);

		ranks->tenants_running -= barrier_kind_of(event->barrier) == BARRIER_TENANT_END;
		for (const struct membership *membership = waiting.first; membership < waiting.end;
		     membership++)
			scheduler_open_barrier(ranks->scheduler, membership, &event->opening, now);
	}
	scheduler_advance(ranks->scheduler, now);
}

time_ps all_ranks_deadline(const struct all_ranks *ranks)
{
	return time_min(next_opening(ranks), scheduler_deadline(ranks->scheduler));
}

bool all_ranks_finished(const struct all_ranks *ranks)
{
	return !ranks->tenants_running;
}
