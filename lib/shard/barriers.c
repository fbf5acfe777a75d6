/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/barriers.h"

#include "coll/workload_barriers.h"
#include "shard/state.h"

/*
 * The control thread has the counters of an operation that has ended copied while the next one
 * runs. With more QPs than this, that would hold a poll core up, so the next one waits.
 */
#define MOST_QPS_READ_IN_PASSING 1024

struct member_opening {
	const struct membership *membership;
	struct barrier_opening opening;
};

static void push_opening(struct shard *shard, const struct member_opening *entry)
{
	struct opening_queue *queue = &shard->openings;
	struct shard_waker *waker = shard->set->setup.waker;

	pthread_mutex_lock(&queue->lock);

	bool was_empty = queue->first == queue->entries->len;

	g_array_append_vals(queue->entries, entry, 1);
	if (was_empty)
		atomic_store_explicit(&queue->first_time, entry->opening.time,
		                      memory_order_relaxed);
	pthread_mutex_unlock(&queue->lock);
	if (was_empty)
		waker->wake(waker, shard->index, entry->opening.time);
}

static struct member_opening pop_opening(struct opening_queue *queue)
{
	pthread_mutex_lock(&queue->lock);

	struct member_opening entry =
		g_array_index(queue->entries, struct member_opening, queue->first++);

	if (2 * queue->first >= queue->entries->len) {
		g_array_remove_range(queue->entries, 0, queue->first);
		queue->first = 0;
	}
	atomic_store_explicit(
		&queue->first_time,
		queue->entries->len
			? g_array_index(queue->entries, struct member_opening, queue->first)
				  .opening.time
			: TIME_NEVER,
		memory_order_relaxed);
	pthread_mutex_unlock(&queue->lock);
	return entry;
}

void shard_take_openings(struct shard *shard, time_ps now)
{
	while (atomic_load_explicit(&shard->openings.first_time, memory_order_relaxed) <= now) {
		struct member_opening entry = pop_opening(&shard->openings);

		scheduler_open_barrier(shard->scheduler, entry.membership, &entry.opening, now);
	}
}

void shard_set_open_barrier(struct shard_set *set, const struct barrier_event *event)
{
	struct membership_range waiting =
		barrier_memberships(&set->setup.qp_map->channel_map, event->barrier);

	for (const struct membership *membership = waiting.first; membership < waiting.end;
	     membership++) {
		struct shard *shard = shard_of_rank(set, membership->rank);

		if (shard)
			push_opening(shard, &(struct member_opening){membership, event->opening});
	}
}

static void count_arrival(struct shard_set *set, const struct record *record, bool may_open)
{
	struct barrier_event events[MAX_BARRIER_EVENTS];
	bool wakes_control = false;

	pthread_mutex_lock(&set->barrier_lock);

	unsigned count = barriers_arrive(set->barriers, &record->arrival, record->time, events);

	for (unsigned i = 0; i < count; i++) {
		/* One that no rank waits for is of interest to the control thread alone. */
		struct completed_barrier completed = {
			events[i], may_open && events[i].barrier.communicator_count};

		g_array_append_val(set->completed_barriers, completed);
		if (completed.is_open)
			shard_set_open_barrier(set, &events[i]);
		else
			wakes_control = may_open;
	}
	pthread_mutex_unlock(&set->barrier_lock);
	if (wakes_control)
		set->setup.waker->wake(set->setup.waker, NO_INDEX, record->time);
}

void shard_set_count_arrival(struct shard_set *set, const struct record *record)
{
	count_arrival(set, record, false);
}

void shard_set_take_barriers(struct shard_set *set, GArray *completed)
{
	pthread_mutex_lock(&set->barrier_lock);
	g_array_append_vals(completed, set->completed_barriers->data, set->completed_barriers->len);
	g_array_set_size(set->completed_barriers, 0);
	pthread_mutex_unlock(&set->barrier_lock);
}

static bool waits_for_counters(const struct shard_set *set, const struct barrier_arrival *arrival)
{
	const struct channel_map *map = &set->setup.qp_map->channel_map;
	const uint32_t *channels = &map->first_channel[arrival->barrier.first_communicator];
	bool may_end_size = arrival->last_pass && arrival->final_from != TIME_NEVER;

	return arrival->held ||
	       (may_end_size && 2 * (channels[1] - channels[0]) > MOST_QPS_READ_IN_PASSING);
}

/* An arrival that queues behind a backlog of records slows the ranks down, so that none is lost. */
static void arrive(struct record_sink *sink, const struct record *record)
{
	struct shard *shard = CONTAINER_OF(sink, struct shard, arrivals);
	struct shard_set *set = shard->set;

	if (set->setup.opens_barriers && !shard->records->is_backed_up &&
	    !waits_for_counters(set, &record->arrival))
		count_arrival(set, record, true);
	else
		shard->records->put(shard->records, record);
}

void shard_barriers_init(struct shard *shard)
{
	shard->arrivals.put = arrive;
	shard->openings = (struct opening_queue){
		.first_time = TIME_NEVER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.entries = g_array_new(false, false, sizeof(struct member_opening)),
	};
}

void shard_barriers_clear(struct shard *shard)
{
	g_array_unref(shard->openings.entries);
}
