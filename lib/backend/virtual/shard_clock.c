/* SPDX-License-Identifier: BSD-3-Clause */
/* One shard within one window of the fabric, and the output that it keeps until the window ends. */

#include "backend/virtual/shard_clock.h"

#include "base/compiler.h"

/* An atomic addition waits for all earlier stores, so a lone thread does without it. */
static unsigned take_output_place(struct virtual_backend *backend)
{
	atomic_uint *count = &backend->with_output_count;

	if (backend->request.threads > 1)
		return atomic_fetch_add_explicit(count, 1, memory_order_relaxed);

	unsigned place = atomic_load_explicit(count, memory_order_relaxed);

	atomic_store_explicit(count, place + 1, memory_order_relaxed);
	return place;
}

static void announce(struct shard_clock *clock)
{
	struct virtual_backend *backend = clock->backend;

	if (clock->has_output)
		return;
	clock->has_output = true;
	backend->with_output[take_output_place(backend)] = (uint32_t)(clock - backend->clocks);
}

void shard_clock_keep_record(struct record_sink *sink, const struct record *record)
{
	struct shard_clock *clock = CONTAINER_OF(sink, struct shard_clock, sink);

	g_array_append_vals(clock->records, record, 1);
	announce(clock);
}

static void keep_frames(struct shard_clock *clock, uint32_t port, bool received,
                        const struct frame *frames, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct captured_frame captured = {
			.frame = frames[i], .port = port, .received = received};

		memcpy(captured.data, frames[i].data, frames[i].stored);
		g_array_append_val(clock->frames, captured);
		announce(clock);
	}
}

G_ALWAYS_INLINE static inline void transmit(struct shard_clock *clock, struct edge_port *edge,
                                            time_ps now, time_ps until)
{
	struct fabric *fabric = clock->backend->fabric;

	while (time_max(nic_port_deadline(edge->nic), now) < until) {
		uint8_t *const *buffers;
		struct frame *frames;
		unsigned room = fabric_reserve(fabric, edge->port, &buffers, &frames);
		unsigned count = nic_port_transmit(edge->nic, now, until, buffers, frames, room);

		if (edge->captures_sent)
			keep_frames(clock, edge->port, false, frames, count);
		fabric_send(fabric, edge->port, count);
		if (count < room)
			break;
	}
}

time_ps shard_clock_deadline(const struct shard_clock *clock)
{
	time_ps deadline = shard_deadline(clock->shard);

	for (uint32_t i = 0; i < clock->edge_count; i++)
		deadline = time_min(deadline, nic_port_deadline(clock->edges[i].nic));
	return deadline;
}

/* Sending catches up with each arrival that could change it, so every effect is on time. */
G_ALWAYS_INLINE static inline void run_edges(struct shard_clock *clock, uint32_t edge_count,
                                             time_ps now, time_ps until)
{
	struct virtual_backend *backend = clock->backend;
	struct edge_port *edges = clock->edges, *end = edges + edge_count;

	for (struct edge_port *edge = edges; edge < end; edge++) {
		edge->count = fabric_arrivals(backend->fabric, edge->port, until, &edge->arrivals);
		edge->taken = 0;
		if (edge->captures_received)
			keep_frames(clock, edge->port, true, edge->arrivals, edge->count);
	}
	for (time_ps next; now < until; now = next) {
		next = until;
		for (struct edge_port *edge = edges; edge < end; edge++) {
			if (edge->taken < edge->count)
				edge->taken +=
					nic_port_receive(edge->nic, edge->arrivals + edge->taken,
				                         edge->count - edge->taken, now);
			if (edge->taken < edge->count)
				next = time_min(next, edge->arrivals[edge->taken].time);
		}

		time_ps due = shard_deadline(clock->shard);

		for (; due <= now; due = shard_deadline(clock->shard))
			shard_advance(clock->shard, now);
		next = time_min(next, due);
		for (struct edge_port *edge = edges; edge < end; edge++)
			transmit(clock, edge, now, next);
	}
	for (struct edge_port *edge = edges; edge < end; edge++)
		fabric_consume(backend->fabric, edge->port, edge->count);
}

time_ps shard_clock_run(void *context, uint32_t index, time_ps now, time_ps until)
{
	struct shard_clock *clock = &((struct virtual_backend *)context)->clocks[index];

	/* Most shards have one port, and then need none of the loops. */
	if (clock->edge_count == 1)
		run_edges(clock, 1, now, until);
	else
		run_edges(clock, clock->edge_count, now, until);
	return shard_clock_deadline(clock);
}

void shard_clock_prefetch(void *context, uint32_t index, unsigned pass)
{
	const struct shard_clock *clock = &((struct virtual_backend *)context)->clocks[index];

	if (pass == 0) {
		prefetch_bytes(clock, sizeof(*clock));
		return;
	}
	if (pass == 1) {
		prefetch_bytes(clock->edges, sizeof(*clock->edges));
		prefetch(clock->shard);
		return;
	}
	if (pass == 2)
		shard_prefetch(clock->shard);
	nic_port_prefetch(clock->edges->nic, pass - 2);
}

static int by_time_and_port(const void *a, const void *b)
{
	const struct captured_frame *left = a, *right = b;

	if (left->frame.time != right->frame.time)
		return left->frame.time > right->frame.time ? 1 : -1;
	return (left->port > right->port) - (left->port < right->port);
}

/* Whoever takes a frame knows of no pattern but zeros. */
static void deliver_frame(const struct virtual_backend *backend,
                          const struct captured_frame *captured)
{
	const struct payload *payload = backend->request.qp_map->plan->payload;
	struct frame frame = captured->frame;
	uint8_t whole[FRAME_PATTERN_BYTES];

	frame.data = (uint8_t *)captured->data;
	if (payload) {
		frame_expand_over(&frame, payload->pattern, whole);
		frame.data = whole;
		frame.stored = frame.length;
	}
	backend->request.frames->put(backend->request.frames, captured->port, captured->received,
	                             &frame);
}

void shard_clocks_deliver_frames(struct virtual_backend *backend, time_ps before)
{
	guint count = 0;

	g_array_sort(backend->frames, by_time_and_port);
	for (; count < backend->frames->len; count++) {
		struct captured_frame *captured =
			&g_array_index(backend->frames, struct captured_frame, count);

		if (captured->frame.time >= before)
			break;
		deliver_frame(backend, captured);
	}
	g_array_remove_range(backend->frames, 0, count);
}

/* The sort is stable, so records of one time stay in the order of their shards. */
static int by_record_time(const void *a, const void *b)
{
	const struct record *left = *(struct record *const *)a, *right = *(struct record *const *)b;

	return (left->time > right->time) - (left->time < right->time);
}

static void deliver_records(struct virtual_backend *backend)
{
	g_ptr_array_sort(backend->records, by_record_time);
	for (guint i = 0; i < backend->records->len; i++) {
		const struct record *record = backend->records->pdata[i];

		backend->must_return |= record_is_urgent(record);
		backend->request.records->put(backend->request.records, record);
	}
	g_ptr_array_set_size(backend->records, 0);
}

void shard_clocks_deliver(struct virtual_backend *backend)
{
	unsigned count = atomic_load_explicit(&backend->with_output_count, memory_order_relaxed);

	if (!count)
		return;
	atomic_store_explicit(&backend->with_output_count, 0, memory_order_relaxed);
	qsort(backend->with_output, count, sizeof(*backend->with_output), compare_indexes);
	for (unsigned i = 0; i < count; i++) {
		const struct shard_clock *clock = &backend->clocks[backend->with_output[i]];

		for (guint k = 0; k < clock->records->len; k++)
			g_ptr_array_add(backend->records,
			                &g_array_index(clock->records, struct record, k));
		g_array_append_vals(backend->frames, clock->frames->data, clock->frames->len);
	}
	deliver_records(backend);
	shard_clocks_deliver_frames(backend, fabric_now(backend->fabric));
	for (unsigned i = 0; i < count; i++) {
		struct shard_clock *clock = &backend->clocks[backend->with_output[i]];

		clock->has_output = false;
		g_array_set_size(clock->records, 0);
		g_array_set_size(clock->frames, 0);
	}
}
